//! Our writes to a spec never drop or alter a value that a user wrote, empty ones included.
//!
//! Each specimen gets an empty value for every property of its CRD that it lacks, or for a random half
//! of them. Those are the values that a typed object forgets.

use capz::api::{
    AzureClusterSpec, AzureMachinePoolSpec, AzureMachineSpec, AzureManagedClusterSpec,
    AzureManagedControlPlaneSpec, AzureManagedMachinePoolSpec,
};
use fastrand::Rng;
use rstest::rstest;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{aks, fields, kinds, pools};
use crate::{
    manifests::{object, yaml},
    support::World,
};

/// An empty value here asks the provider to fill it in.
const FILLED_IN: &[&str] = &[
    "/providerID",
    "/providerIDList",
    "/subnetName",
    "/controlPlaneEndpoint/host",
    "/controlPlaneEndpoint/port",
    "/id",
    "/dnsName",
    "/vnet/tags",
    "/securityRules",
];
/// These report what Azure has, so the provider also replaces a value that is not empty.
const REPORTS: &[(&str, &str)] = &[
    ("AzureMachinePool", "/providerID"),
    ("AzureManagedMachinePool", "/providerID"),
    ("AzureManagedControlPlane", "/controlPlaneEndpoint"),
    ("AzureManagedCluster", "/controlPlaneEndpoint"),
];

/// A JSON pointer into a spec, and a value for it.
type Leaf = (String, Value);

fn typed<S: Serialize + DeserializeOwned>(spec: &Value) -> Option<Value> {
    S::deserialize(spec).ok().map(|it| json!(it))
}

#[rstest]
#[case("AzureCluster", typed::<AzureClusterSpec>)]
#[case("AzureMachine", typed::<AzureMachineSpec>)]
#[case("AzureMachinePool", typed::<AzureMachinePoolSpec>)]
#[case("AzureManagedCluster", typed::<AzureManagedClusterSpec>)]
#[case("AzureManagedControlPlane", typed::<AzureManagedControlPlaneSpec>)]
#[case("AzureManagedMachinePool", typed::<AzureManagedMachinePoolSpec>)]
fn no_write_loses_a_value(#[case] kind: &str, #[case] typed: fn(&Value) -> Option<Value>) {
    let (schema, rng) = (fields::schema(kind), &mut Rng::with_seed(0));
    let audited = kinds::ALL.iter().find(|it| it.name == kind).unwrap();
    let mut specs = (audited.specimens)();
    specs.extend((kind == "AzureCluster").then(beside_the_default_rules));
    let (mut written, mut lost) = (0, Vec::new());
    for (spec, is_whole) in specs.iter().flat_map(|it| [(it, true), (it, false)]) {
        let mut object = object(kind, "");
        json_patch::merge(&mut object["spec"], spec);
        let meaning = typed(&object["spec"]);
        let mut empties = empty_values(&schema, &object["spec"], "");
        empties.retain(|it| {
            (is_whole || rng.bool())
                && typed(&with(&object, std::slice::from_ref(it))["spec"]) == meaning
        });
        let mut world = world_for(&object);
        let object = with_admitted(&world, object, &empties);
        if !world.apply(&object).allows() {
            continue;
        }
        let key = if kind == "AzureMachine" { "demo" } else { kind };
        let before = world.stored(key).unwrap()["spec"].clone();
        reconcile(&mut world, kind);
        let after = &world.stored(key).unwrap()["spec"];
        written += usize::from(*after != before);
        lost.extend(
            leaves(&before, "")
                .into_iter()
                .filter(|it| !survives(it, kind, after)),
        );
    }
    assert!(written > 0, "no spec was written");
    assert_eq!(lost, []);
}

/// The provider adds its rules to the list that holds this one.
fn beside_the_default_rules() -> Value {
    let rule = "{name: mine, description: '', protocol: Tcp, direction: Inbound, priority: 300, \
        source: '*', sourcePorts: '*', destination: '*', destinationPorts: '80'}";
    yaml(&format!(
        "networkSpec: {{subnets: [{{name: cp, role: control-plane, securityGroup: {{name: cp, securityRules: [{rule}]}}}}]}}"
    ))
}

fn world_for(object: &Value) -> World {
    match object["kind"].as_str().unwrap() {
        "AzureCluster" | "AzureManagedControlPlane" => kinds::with_gates(),
        "AzureMachine" => kinds::BUILT.clone(),
        "AzureMachinePool" => pools::built(&object["spec"]),
        _ => aks::BUILT.clone(),
    }
}

fn reconcile(world: &mut World, kind: &str) {
    match kind {
        "AzureCluster" => drop(world.plan_cluster()),
        "AzureMachine" => drop(world.plan_machine("demo")),
        "AzureMachinePool" => drop(world.plan_pool()),
        "AzureManagedCluster" => world.plan_managed_cluster(),
        "AzureManagedControlPlane" => {
            world.apply(&object("AzureManagedMachinePool", "mode: System"));
            world.plan_control_plane();
        }
        _ => drop(world.plan_agent_pool()),
    }
}

fn survives((pointer, value): &Leaf, kind: &str, after: &Value) -> bool {
    let now = after.pointer(pointer).unwrap_or(&Value::Null);
    let is_empty = [json!(""), json!(0), json!([]), json!({})].contains(value);
    let is_parent = *value == json!({}) && now.is_object();
    let is_filled_in =
        is_empty && !now.is_null() && FILLED_IN.iter().any(|it| pointer.ends_with(it));
    let is_report = (REPORTS.iter()).any(|it| it.0 == kind && pointer.starts_with(it.1));
    now == value || is_parent || is_filled_in || is_report
}

fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Array(items) => (0..).map(|i: usize| i.to_string()).zip(items).collect(),
        Value::Object(fields) => {
            (fields.iter().map(|(key, it)| (key.replace('/', "~1"), it))).collect()
        }
        _ => Vec::new(),
    }
}

fn leaves(value: &Value, at: &str) -> Vec<Leaf> {
    match &children(value)[..] {
        [] => vec![(at.into(), value.clone())],
        all => (all
            .iter()
            .flat_map(|(key, it)| leaves(it, &format!("{at}/{key}"))))
        .collect(),
    }
}

/// One for each property that the schema allows and `value` lacks, at any depth.
fn empty_values(schema: &Value, value: &Value, at: &str) -> Vec<Leaf> {
    let below = children(value).into_iter().flat_map(|(key, child)| {
        let inner = schema.get("items").unwrap_or(&schema["properties"][&key]);
        empty_values(inner, child, &format!("{at}/{key}"))
    });
    let lacking = children(&schema["properties"]).into_iter();
    let own = lacking
        .filter(|(key, _)| value.get(key).is_none())
        .map(|(key, schema)| {
            let empty = match schema["type"].as_str() {
                Some("object") => json!({}),
                Some("array") => json!([]),
                Some("boolean") => json!(false),
                Some("integer") => json!(0),
                _ => json!(""),
            };
            (format!("{at}/{key}"), empty)
        });
    below.chain(own).collect()
}

fn with(object: &Value, leaves: &[Leaf]) -> Value {
    let mut object = object.clone();
    for (pointer, value) in leaves {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        object["spec"].pointer_mut(parent).unwrap()[key] = value.clone();
    }
    object
}

/// The object with those of the leaves that admission takes.
fn with_admitted(world: &World, object: Value, leaves: &[Leaf]) -> Value {
    let whole = with(&object, leaves);
    if world.clone().apply(&whole).allows() {
        return whole;
    }
    match leaves.split_at(leaves.len() / 2) {
        ([], _) => object,
        (first, rest) => with_admitted(world, with_admitted(world, object, first), rest),
    }
}
