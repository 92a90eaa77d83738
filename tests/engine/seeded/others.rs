//! Other parties who write to the cluster's resources, and what they expect to find again.

use azure_sim::Simulator;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::{cloud_provider::at_rest, manifest::foreign_rule, snapshot::FOREIGN};

struct Addition {
    id: String,
    /// Tells the resource from a later one of the same name.
    guid: Value,
    /// A list under `properties`, or `tags`.
    list: &'static str,
    name: String,
}

pub struct Others {
    pub rng: Rng,
    additions: Vec<Addition>,
}

impl Others {
    pub fn new(rng: Rng) -> Self {
        Self {
            rng,
            additions: Vec::new(),
        }
    }

    /// One of the cluster's network resources.
    pub fn pick(&mut self, sim: &Simulator) -> Option<String> {
        let is_clusters = |it: &Value| {
            it["tags"][capz::services::ownership_tag("demo")] == "owned"
                && it["properties"]["resourceGuid"].is_string()
        };
        let resources: Vec<_> = sim.resources().into_iter().filter(is_clusters).collect();
        Some(self.rng.choice(resources)?["id"].as_str()?.into())
    }

    /// Adds an entry of their own, as the cloud provider or a policy would.
    pub fn add_to(&mut self, sim: &Simulator, id: &str) {
        let Some(mut body) =
            at_rest(sim, id).filter(|body| body["properties"]["resourceGuid"].is_string())
        else {
            return;
        };
        let n = self.additions.len() as u32;
        let (name, guid) = (
            format!("{FOREIGN}{n}"),
            body["properties"]["resourceGuid"].clone(),
        );
        let (list, entry) = match body["type"].as_str().unwrap().rsplit('/').next().unwrap() {
            "networkSecurityGroups" => ("securityRules", foreign_rule(&name, 500 + n)),
            "loadBalancers" => (
                "probes",
                json!({ "name": name, "properties": { "protocol": "Tcp", "port": 30000 + n } }),
            ),
            "routeTables" => (
                "routes",
                json!({ "name": name, "properties": { "addressPrefix": format!("192.168.{n}.0/24"), "nextHopType": "None" } }),
            ),
            _ => ("tags", Value::Null),
        };
        let (status, _) = match body["properties"][list].as_array_mut() {
            Some(entries) => {
                entries.push(entry);
                sim.admin("PUT", id, body)
            }
            None => set_tag(sim, id, &name),
        };
        if status < 300 {
            self.additions.push(Addition {
                id: id.into(),
                guid,
                list,
                name,
            });
        }
    }

    /// Undoes something of ours, which the provider has to repair.
    pub fn damage(&mut self, sim: &Simulator, id: &str) {
        let Some(mut body) = at_rest(sim, id) else {
            return;
        };
        let list = ["securityRules", "loadBalancingRules"]
            .into_iter()
            .find(|list| body["properties"][list].is_array());
        let is_named = body["tags"]["Name"].is_string();
        match list.and_then(|list| body["properties"][list].as_array_mut()) {
            Some(entries) => {
                entries.retain(|entry| entry["name"].as_str().unwrap().starts_with(FOREIGN));
                sim.admin("PUT", id, body);
            }
            None if is_named => drop(set_tag(sim, id, "Name")),
            None => {}
        }
    }

    pub fn check(&self, sim: &Simulator) -> Result<(), String> {
        for Addition {
            id,
            guid,
            list,
            name,
        } in &self.additions
        {
            let (_, body) = sim.admin("GET", id, None);
            let mut entries = body["properties"][list].as_array().into_iter().flatten();
            let is_there = body["tags"][name].is_string()
                || entries.any(|entry| entry["name"] == name.as_str());
            if body["properties"]["resourceGuid"] == *guid && !is_there {
                return Err(format!("{name} is gone from the {list} of {id}"));
            }
        }
        Ok(())
    }
}

fn set_tag(sim: &Simulator, id: &str, key: &str) -> (u16, Value) {
    let body = json!({ "operation": "Merge", "properties": { "tags": { key: "theirs" } } });
    sim.admin(
        "PATCH",
        format!("{id}/providers/Microsoft.Resources/tags/default"),
        body,
    )
}
