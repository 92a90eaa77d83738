//! What the real CAPZ and Azure Service Operator (ASO) had stored just before a takeover, read from
//! `EVIDENCE`. Keys and the data of Secrets were not recorded, and are filled in here.

use std::{env, fs, path::PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use sandbox::{
    json::{items, text},
    simulator::CLIENT_SECRET,
};
use serde_json::{Value, json};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n";
const BOOTSTRAP_DATA: &str = "#cloud-config\n";

/// What Azure works out at each read, mostly from the references of other resources. Each row has a
/// type's last part, the list in `properties` whose entries are meant, if any, and their properties.
#[rustfmt::skip]
const DERIVED: [(&str, &str, &[&str]); 12] = [
    ("loadBalancers", "backendAddressPools", &["backendIPConfigurations", "loadBalancerBackendAddresses", "loadBalancingRules", "outboundRules"]),
    ("loadBalancers", "frontendIPConfigurations", &["inboundNatRules", "loadBalancingRules", "outboundRules"]),
    ("loadBalancers", "inboundNatRules", &["backendIPConfiguration"]),
    ("loadBalancers", "probes", &["loadBalancingRules"]),
    ("managedClusters", "", &["agentPoolProfiles"]),
    ("natGateways", "", &["subnets"]),
    ("networkInterfaces", "", &["virtualMachine"]),
    ("networkSecurityGroups", "", &["defaultSecurityRules", "networkInterfaces", "subnets"]),
    ("publicIPAddresses", "", &["ipConfiguration", "natGateway"]),
    ("routeTables", "", &["subnets"]),
    ("virtualMachines", "", &["networkProfileConfiguration"]),
    ("virtualNetworks", "subnets", &["ipConfigurations"]),
];

/// One cluster. It has a namespace and a resource group of its own name.
pub struct State {
    pub name: String,
    /// Those of CAPZ, Cluster API and ASO, the Secrets and the ConfigMaps.
    pub objects: Vec<Value>,
    /// As ARM returned them.
    pub azure: Vec<Value>,
}

pub fn evidence(path: &str) -> PathBuf {
    PathBuf::from(env::var_os("EVIDENCE").expect("EVIDENCE is not set")).join(path)
}

/// The names of the JSON files in a directory of the evidence, without the extension.
pub fn recordings(directory: &str) -> Vec<String> {
    let files = fs::read_dir(evidence(directory)).unwrap();
    let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = files
        .filter_map(|file| Some(file.strip_suffix(".json")?.to_owned()))
        .collect();
    assert!(!names.is_empty(), "{directory} has no recording");
    names.sort();
    names
}

pub fn take(object: &mut Value, key: &str) -> Value {
    let taken = object.as_object_mut().and_then(|it| it.remove(key));
    taken.unwrap_or_default()
}

pub fn is_asos(object: &Value) -> bool {
    text(&object["apiVersion"]).contains(".azure.com/")
}

impl State {
    pub fn all() -> Vec<Self> {
        let names = recordings("upstream/stored");
        names.iter().map(|name| Self::read(name)).collect()
    }

    pub fn read(name: &str) -> Self {
        let file = fs::read_to_string(evidence(&format!("upstream/stored/{name}.json"))).unwrap();
        let mut state: Value = serde_json::from_str(&file).unwrap();
        fill_in_keys(&mut state);
        let of = |list: &str| items(&state[list]).iter().cloned();
        let core = |kind: &str, mut object: Value| {
            (object["apiVersion"], object["kind"]) = ("v1".into(), kind.into());
            object
        };
        let objects = (of("clusterApi").chain(of("capz")).chain(of("aso")))
            .chain(of("secretsWithoutData").map(|it| core("Secret", with_data(it))))
            .chain(of("configMaps").map(|it| core("ConfigMap", it)));
        Self {
            name: name.into(),
            objects: objects.collect(),
            azure: of("azure").collect(),
        }
    }

    /// The body for `POST /_sim/snapshot` that puts the Azure resources in place.
    pub fn snapshot(&self) -> Value {
        let (mut groups, mut assignments, mut resources) = (Vec::new(), Vec::new(), Vec::new());
        for body in &self.azure {
            match collection(body) {
                "resourceGroups" => groups.push(body),
                "roleAssignments" => assignments.push(body),
                _ => resources.extend(self.records(body.clone())),
            }
        }
        json!({ "groups": groups, "roleAssignments": assignments, "resources": resources })
    }

    /// The simulator's record of a resource, and those of a VM's extensions.
    fn records(&self, mut body: Value) -> Vec<Value> {
        let hidden = self.hidden(&body);
        let collection = collection(&body).to_owned();
        for (_, list, fields) in DERIVED.iter().filter(|it| it.0 == collection) {
            let holders = match body["properties"].get_mut(list) {
                Some(Value::Array(entries)) => entries.iter_mut().collect(),
                _ if list.is_empty() => vec![&mut body],
                _ => Vec::new(),
            };
            for holder in holders {
                for field in *fields {
                    take(&mut holder["properties"], field);
                }
            }
        }
        take(&mut body, "managedBy");
        let etags = [
            take(&mut body, "eTag"),
            take(&mut body["properties"], "eTag"),
        ];
        if let Some(etag) = etags.into_iter().find(Value::is_string) {
            body["etag"] = etag;
        }
        let extensions = take(&mut body, "resources");
        let extensions = items(&extensions).iter();
        let extensions = extensions.map(|it| record(it, json!({ "modelled": true })));
        extensions.chain([record(&body, hidden)]).collect()
    }

    /// What Azure knows of a resource at rest, and does not return.
    fn hidden(&self, body: &Value) -> Value {
        let (id, properties) = (text(&body["id"]), &body["properties"]);
        let data = BASE64_STANDARD.encode(BOOTSTRAP_DATA);
        match collection(body) {
            "agentPools" => json!({ "running": properties["currentOrchestratorVersion"] }),
            "virtualMachineScaleSets" => json!({
                "made": body["sku"]["capacity"],
                "pool": body["tags"]["aks-managed-poolName"].is_string(),
                "secrets": { "osProfile": { "customData": data } },
            }),
            "virtualMachines" => {
                let is_its_set =
                    |it: &&Value| id.starts_with(&format!("{}/virtualMachines/", text(&it["id"])));
                let set = self.azure.iter().find(is_its_set);
                json!({
                    "booted": true,
                    "power": "running",
                    "customData": data,
                    "image": { "generation": "V1" },
                    "serial": text(&body["instanceId"]).parse::<u32>().ok(),
                    "profile": set.map(|it| &it["properties"]["virtualMachineProfile"]),
                })
            }
            _ => Value::Null,
        }
    }
}

fn record(body: &Value, hidden: Value) -> Value {
    let mut parts = text(&body["id"]).split('/').skip(6);
    let kind: Vec<_> = parts.next().into_iter().chain(parts.step_by(2)).collect();
    json!({ "id": body["id"], "type": kind.join("/"), "body": body, "hidden": hidden })
}

fn collection(resource: &Value) -> &str {
    text(&resource["id"]).rsplit('/').nth(1).unwrap()
}

fn fill_in_keys(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(fill_in_keys),
        Value::Object(fields) => {
            for (key, value) in fields {
                match (key.as_str(), *value == "<withheld>") {
                    ("keyData", true) => *value = KEY.into(),
                    ("sshPublicKey", true) => *value = BASE64_STANDARD.encode(KEY).into(),
                    _ => fill_in_keys(value),
                }
            }
        }
        _ => {}
    }
}

fn with_data(mut secret: Value) -> Value {
    let keys = take(&mut secret, "keys");
    let is_bootstrap_data = items(&keys).contains(&json!("format"));
    for key in items(&keys).iter().map(text) {
        let data = match key {
            "clientSecret" => CLIENT_SECRET,
            "format" => "cloud-config",
            "value" if is_bootstrap_data => BOOTSTRAP_DATA,
            _ => "withheld",
        };
        secret["data"][key] = BASE64_STANDARD.encode(data).into();
    }
    secret
}
