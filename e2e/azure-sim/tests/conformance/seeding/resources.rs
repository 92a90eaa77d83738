//! Makes a resource just before the exchange that first needs it. One that the scenario has named
//! before is never made, so seeding cannot cover for a simulator that lost it.

use azure_sim::replay::{Exchange, Scenario};
use azure_sim::{Fault, Phase, Simulator};
use serde_json::{Value, json};

use crate::support::with;

const PASSWORD: &str = "/properties/osProfile/adminPassword";

#[track_caller]
pub fn call(sim: &Simulator, method: &str, id: &str, body: Value) {
    let (status, answer) = sim.admin(method, id, body);
    assert!(status < 300, "{method} {id}: {answer}");
    sim.settle();
}

fn path(exchange: &Exchange) -> &str {
    exchange.url.split('?').next().unwrap()
}

/// Makes what the exchange `n` needs.
pub fn seed(sim: &Simulator, scenario: &Scenario, n: u64) {
    let at = scenario.exchanges.iter().position(|it| it.n == n).unwrap();
    let (earlier, rest) = scenario.exchanges.split_at(at);
    let (next, id) = (&rest[0], path(&rest[0]));
    let located = [&next.request, &next.response].map(|body| body["location"].as_str());
    let seeder = Seeder {
        sim,
        location: located[0].or(located[1]).unwrap_or("westus"),
        earlier,
    };
    if next.method == "GET" && next.response["location"].is_string() {
        seeder.adopt(with_user_data(next.response.clone(), rest));
    } else if next.method == "PATCH" {
        seeder.make_references(&next.request);
    } else if next.method == "PUT" {
        seeder.make_references(&next.request);
        for child in ["/extensions/", "/providers/Microsoft.Authorization/"] {
            if let Some((parent, _)) = id.split_once(child) {
                seeder.make(parent);
            }
        }
        if next.status == 200 && seeder.is_missing(id) {
            // It existed, and the recorded write of a public IP had something to change.
            let mut body = next.request.clone();
            if id.contains("/publicIPAddresses/") {
                body = with(body, "/properties/idleTimeoutInMinutes", 5);
            }
            call(sim, "PUT", id, body);
        }
        arrange_failure(sim, next, rest.get(1));
    }
}

/// A VM shows its user data only when asked.
fn with_user_data(shown: Value, rest: &[Exchange]) -> Value {
    let mut reads = rest.iter().take_while(|it| it.method == "GET");
    match reads.find_map(|it| it.response["properties"]["userData"].as_str()) {
        Some(data) => with(shown, "/properties/userData", data),
        None => shown,
    }
}

/// Brings about the cause of a write's failure. Where that lies inside Azure, a fault stands in.
fn arrange_failure(sim: &Simulator, write: &Exchange, poll: Option<&Exchange>) {
    if write.code() == "RoleAssignmentExists" {
        let (assignments, _) = path(write).rsplit_once('/').unwrap();
        let other = format!("{assignments}/99999999-9999-9999-9999-999999999999");
        let body = with(write.request.clone(), "/properties/principalType", "User");
        call(sim, "PUT", &other, body);
    } else if write.status == 429 {
        sim.add_fault(Fault {
            status: 429,
            code: write.code().into(),
            ..Fault::default()
        });
    } else if let Some(poll) = poll.filter(|it| it.response["status"] == "Failed") {
        sim.add_fault(Fault {
            phase: Phase::Operation,
            code: poll.code().into(),
            ..Fault::default()
        });
    }
}

pub struct Seeder<'a> {
    pub sim: &'a Simulator,
    pub location: &'a str,
    pub earlier: &'a [Exchange],
}

impl Seeder<'_> {
    fn is_missing(&self, id: &str) -> bool {
        let named = |it: &Exchange| {
            (it.status < 300 && path(it).eq_ignore_ascii_case(id))
                || it.response["properties"]["networkInterfaces"][0]["id"] == id
        };
        self.sim.peek(id).is_none() && !self.earlier.iter().any(named)
    }

    /// Makes a resource as an answer shows it, and a VM's extensions too.
    fn adopt(&self, mut shown: Value) {
        let id = shown["id"].as_str().unwrap().to_owned();
        let extensions = shown["resources"].as_array().cloned().unwrap_or_default();
        if self.is_missing(&id) {
            if shown["properties"]["osProfile"].is_object() {
                shown = with(shown, PASSWORD, "Recorded-1234");
                let disk = shown["properties"]["storageProfile"]["osDisk"].as_object_mut();
                disk.unwrap().remove("vhd");
            }
            self.make_references(&shown);
            call(self.sim, "PUT", &id, shown);
        }
        extensions.into_iter().for_each(|it| self.adopt(it));
    }

    /// Makes all that a body refers to outside its own resource.
    pub fn make_references(&self, body: &Value) {
        let mut ids = Vec::new();
        collect_ids(body, &mut ids);
        let own = body["id"].as_str();
        let outside =
            |id: &&str| own.is_none_or(|own| !format!("{id}/").starts_with(&format!("{own}/")));
        ids.into_iter().filter(outside).for_each(|id| self.make(id));
    }

    /// Makes the plainest resource of an id's type, if it is one that must exist.
    fn make(&self, id: &str) {
        if !self.is_missing(id) {
            return;
        }
        let parts: Vec<&str> = id.split('/').collect();
        let [.., collection, name] = parts[..] else {
            return;
        };
        let parent = parts[..parts.len() - 2].join("/");
        let network = |rest: String| {
            let group = parts[..5].join("/");
            json!({ "id": format!("{group}/providers/Microsoft.Network/{rest}") })
        };
        let properties = match collection {
            "networkSecurityGroups" | "userAssignedIdentities" | "backendAddressPools" => json!({}),
            "virtualNetworks" => json!({ "addressSpace": { "addressPrefixes": ["10.0.0.0/16"] } }),
            "subnets" => json!({ "addressPrefix": "10.0.0.0/24" }),
            "publicIPAddresses" => json!({ "publicIPAllocationMethod": "Static" }),
            "snapshots" => {
                json!({ "creationData": { "createOption": "Empty" }, "diskSizeGB": 10, "hyperVGeneration": "V2" })
            }
            "loadBalancers" => json!({ "frontendIPConfigurations": [{
                "name": "front",
                "properties": { "publicIPAddress": network(format!("publicIPAddresses/{name}-ip")) },
            }] }),
            "inboundNatRules" => json!({
                "frontendIPConfiguration": { "id": format!("{parent}/frontendIPConfigurations/front") },
                "frontendPort": 1000 + self.sim.request_count(), "backendPort": 22,
            }),
            "networkInterfaces" => json!({ "ipConfigurations": [{
                "name": "first",
                "properties": { "subnet": network("virtualNetworks/seeded/subnets/seeded".into()) },
            }] }),
            "virtualMachines" => json!({
                "hardwareProfile": { "vmSize": "Standard_D2s_v3" },
                "networkProfile": { "networkInterfaces": [network(format!("networkInterfaces/{name}"))] },
                "osProfile": { "computerName": name, "adminUsername": "capi", "adminPassword": "Recorded-1234" },
                "storageProfile": { "imageReference": { "publisher": "p", "offer": "o", "sku": "s", "version": "latest" } },
            }),
            _ => return,
        };
        let mut body = json!({ "location": self.location, "properties": properties });
        if matches!(collection, "publicIPAddresses" | "loadBalancers") {
            body["sku"] = json!({ "name": "Standard" });
        }
        self.make(&parent);
        self.make_references(&body);
        call(self.sim, "PUT", id, body);
    }
}

/// The resource ids among a value's strings and keys.
fn collect_ids<'a>(value: &'a Value, ids: &mut Vec<&'a str>) {
    let is_id = |text: &&str| text.starts_with("/subscriptions/") && text.contains("/providers/");
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_ids(item, ids)),
        Value::Object(members) => {
            ids.extend(members.keys().map(String::as_str).filter(is_id));
            members.values().for_each(|member| collect_ids(member, ids));
        }
        _ => ids.extend(value.as_str().filter(is_id)),
    }
}
