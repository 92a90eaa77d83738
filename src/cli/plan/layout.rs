//! What Cluster API would make of the manifests: each Cluster with its infrastructure, its machines
//! and its pools.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ManifestSet, generation};
use crate::{
    api::{
        AzureCluster, AzureMachinePool, AzureManagedControlPlane, AzureManagedMachinePool, GROUP,
        capi,
        json::{items_of, text},
    },
    cli::manifests::Manifest,
    model::ObjectName,
    plan::machine::Machine,
};

const CONTROL_PLANES: &str = "controlplane.cluster.x-k8s.io";
/// Our kinds that write to Azure.
const OWNED: [&str; 5] = [
    "AzureCluster",
    "AzureMachine",
    "AzureMachinePool",
    "AzureManagedControlPlane",
    "AzureManagedMachinePool",
];
/// Stands for the random part of a Machine's name.
pub const GENERATED: &str = "xxxxx";

#[derive(Default)]
pub struct Layouts {
    /// By namespace and name.
    pub clusters: BTreeMap<(String, String), Layout>,
    pub unknown: Vec<String>,
}

#[derive(Default)]
pub struct Layout {
    pub network: capi::ClusterNetwork,
    /// `None` for a Cluster that has been removed.
    pub base: Option<Base>,
    pub members: Vec<Member>,
    /// The kinds and names of members that cannot be planned. What they have stays as it is.
    pub unplanned: Vec<(String, String)>,
}

pub enum Base {
    SelfManaged(Box<AzureCluster>),
    Aks(Box<AzureManagedControlPlane>),
}

/// A control plane, MachineDeployment, MachineSet, Machine or MachinePool.
pub struct Member {
    pub kind: String,
    pub name: String,
    /// Left out where an autoscaler is to decide.
    replicas: Option<usize>,
    /// When this changes, all of its machines are replaced.
    pub generation: Value,
    pub nodes: Nodes,
}

pub enum Nodes {
    /// One AzureMachine, not yet admitted, stands for all.
    Cloned(Value, Machine),
    Single(Value, Machine),
    ScaleSet(Box<AzureMachinePool>, capi::MachinePool),
    AgentPool(Box<AzureManagedMachinePool>, capi::MachinePool),
}

pub fn read(manifest_set: &ManifestSet) -> Layouts {
    let mut found = Layouts::default();
    let of_capi = |kinds: &'static [&str]| {
        (manifest_set.all()).filter(|it| it.group() == capi::GROUP && kinds.contains(&it.kind()))
    };
    for cluster in of_capi(&["Cluster"]) {
        let (key, reference) = (cluster.key(), &cluster.object["spec"]["controlPlaneRef"]);
        let layout = match layout(manifest_set, cluster) {
            Ok(Some(layout)) => layout,
            Ok(None) => continue,
            Err(why) => {
                found.unknown.push(unplanned(&key, &why));
                continue;
            }
        };
        let has_machines =
            matches!(layout.base, Some(Base::SelfManaged(_))) && !reference.is_null();
        (found.clusters).insert((key.namespace, key.name), layout);
        if has_machines {
            let owner = follow(manifest_set, cluster, reference, CONTROL_PLANES);
            let member = owner.and_then(|owner| control_plane_member(manifest_set, owner));
            found.add(cluster.name(), &cluster.target(reference), member);
        }
    }
    let owners = of_capi(&["MachineDeployment", "MachineSet", "Machine", "MachinePool"]);
    for owner in owners.filter(|it| !is_generated(it)) {
        let cluster = owner.text("/spec/clusterName");
        found.add(cluster, &owner.key(), member(manifest_set, owner));
    }
    found.unknown.extend(orphans(manifest_set));
    found
}

/// As in the output of `kubectl get`, where its owner stands for it.
fn is_generated(object: &Manifest) -> bool {
    let mut owners = items_of(&object.object["metadata"]["ownerReferences"]);
    matches!(object.kind(), "Machine" | "MachineSet" | "AzureMachine")
        && owners.any(|it| it["controller"] == true)
}

/// Objects that may have Azure resources, through an owner that is not in the input.
fn orphans(manifest_set: &ManifestSet) -> impl Iterator<Item = String> {
    let mut named = BTreeSet::new();
    for object in manifest_set.all() {
        let spec = &object.object["spec"];
        let references = [
            &spec["infrastructureRef"],
            &spec["controlPlaneRef"],
            &spec["template"]["spec"]["infrastructureRef"],
        ];
        named.extend(references.map(|it| object.target(it)));
    }
    manifest_set.all().filter_map(move |object| {
        let why = match (object.group(), object.kind()) {
            (capi::GROUP, "ClusterClass") => "only Cluster API can expand it",
            (GROUP, kind) if !OWNED.contains(&kind) || is_generated(object) => return None,
            (GROUP, _) if !named.contains(&object.key()) => "its owner is not in the input",
            _ => return None,
        };
        Some(unplanned(&object.key(), why))
    })
}

impl Layouts {
    fn add(&mut self, cluster: &str, owner: &ObjectName, member: Result<Option<Member>, String>) {
        let layout = self
            .clusters
            .get_mut(&(owner.namespace.clone(), cluster.into()));
        let why = match (member, layout) {
            (Ok(None), _) => return,
            (Ok(Some(member)), Some(layout)) => return layout.members.push(member),
            (_, None) => format!("its Cluster {cluster} is not in the plan"),
            (Err(why), Some(layout)) => {
                layout
                    .unplanned
                    .push((owner.kind.clone(), owner.name.clone()));
                why
            }
        };
        self.unknown.push(unplanned(owner, &why));
    }
}

fn unplanned(object: &ObjectName, why: &str) -> String {
    format!("{object} is not planned: {why}.")
}

/// `None` for another provider's Cluster.
fn layout(manifest_set: &ManifestSet, cluster: &Manifest) -> Result<Option<Layout>, String> {
    let spec = &cluster.object["spec"];
    if !spec["topology"].is_null() {
        return Err("only Cluster API can expand its ClusterClass".into());
    }
    let ours = |reference| follow(manifest_set, cluster, &spec[reference], GROUP);
    let base = match spec["infrastructureRef"]["kind"].as_str() {
        Some("AzureCluster") => Base::SelfManaged(typed(ours("infrastructureRef")?)?),
        Some("AzureManagedCluster") => Base::Aks(typed(ours("controlPlaneRef")?)?),
        _ => return Ok(None),
    };
    Ok(Some(Layout {
        network: typed::<capi::Cluster>(cluster)?.spec.cluster_network,
        base: Some(base),
        ..Layout::default()
    }))
}

/// `None` for a hosted control plane.
fn control_plane_member(
    manifest_set: &ManifestSet,
    owner: &Manifest,
) -> Result<Option<Member>, String> {
    let spec = &owner.object["spec"];
    let template = &spec["machineTemplate"];
    let places = [&template["spec"], template, spec];
    let mut references = places.into_iter().map(|it| &it["infrastructureRef"]);
    let Some(reference) = references.find(|it| it["kind"] == "AzureMachineTemplate") else {
        return Ok(None);
    };
    let machine = Machine {
        labels: [("cluster.x-k8s.io/control-plane".into(), String::new())].into(),
        version: owner.text("/spec/version").into(),
        ..Machine::default()
    };
    let object = clone_of(
        follow(manifest_set, owner, reference, GROUP)?,
        (owner, ""),
        template,
    );
    let generation = generation::of_control_plane(spec, reference);
    Ok(Some(Member::new(
        owner,
        generation,
        Nodes::Cloned(object, machine),
    )))
}

/// `None` where the machines are another provider's.
fn member(manifest_set: &ManifestSet, owner: &Manifest) -> Result<Option<Member>, String> {
    let spec = &owner.object["spec"];
    let template = match owner.kind() {
        "Machine" => &owner.object,
        _ => &spec["template"],
    };
    let reference = &template["spec"]["infrastructureRef"];
    let named = || follow(manifest_set, owner, reference, GROUP);
    let machine = Machine {
        is_node_ready: false,
        labels: serde_json::from_value(template["metadata"]["labels"].clone()).unwrap_or_default(),
        version: text(&template["spec"]["version"]).into(),
        failure_domain: text(&template["spec"]["failureDomain"]).into(),
    };
    let mut generation = reference["name"].clone();
    let nodes = match (owner.kind(), text(&reference["kind"])) {
        ("Machine", "AzureMachine") => Nodes::Single(named()?.object.clone(), machine),
        ("MachinePool", "AzureMachinePool") => Nodes::ScaleSet(typed(named()?)?, typed(owner)?),
        ("MachinePool", "AzureManagedMachinePool") => {
            Nodes::AgentPool(typed(named()?)?, typed(owner)?)
        }
        ("MachineSet", "AzureMachineTemplate") => {
            generation = Value::Null;
            Nodes::Cloned(clone_of(named()?, (owner, ""), template), machine)
        }
        ("MachineDeployment", "AzureMachineTemplate") => {
            generation = generation::of_deployment(spec);
            let of_set = format!("{GENERATED}-");
            Nodes::Cloned(clone_of(named()?, (owner, &of_set), template), machine)
        }
        _ => return Ok(None),
    };
    Ok(Some(Member::new(owner, generation, nodes)))
}

impl Member {
    /// The kind and name of the one object of ours that has its resources, if there is one.
    pub fn infra_object(&self) -> Option<(String, String)> {
        let (kind, name) = match &self.nodes {
            Nodes::Cloned(..) => return None,
            Nodes::Single(object, _) => {
                ("AzureMachine", object["metadata"]["name"].as_str()?.into())
            }
            Nodes::ScaleSet(object, _) => ("AzureMachinePool", object.name_any()),
            Nodes::AgentPool(object, _) => ("AzureManagedMachinePool", object.name_any()),
        };
        Some((kind.into(), name))
    }

    /// How many machines it has, if it `had` so many.
    pub fn size(&self, had: Option<usize>) -> usize {
        let is_autoscaled = match &self.nodes {
            Nodes::ScaleSet(_, owner) => {
                crate::plan::pool::MachinePool::from(owner).externally_scaled
            }
            Nodes::AgentPool(object, _) => object.spec.class.scaling.is_some(),
            Nodes::Cloned(..) | Nodes::Single(..) => false,
        };
        let kept = had.filter(|_| is_autoscaled);
        kept.or(self.replicas).or(had).unwrap_or(1)
    }

    fn new(owner: &Manifest, generation: Value, nodes: Nodes) -> Self {
        let replicas = owner.object["spec"]["replicas"].as_u64();
        let replicas = replicas.and_then(|it| u32::try_from(it).ok()?.try_into().ok());
        Self {
            kind: owner.kind().into(),
            name: owner.name().into(),
            replicas,
            generation,
            nodes,
        }
    }
}

/// The AzureMachine that Cluster API creates from `template`, for a Machine cloned from `of_machine`.
fn clone_of(template: &Manifest, (owner, infix): (&Manifest, &str), of_machine: &Value) -> Value {
    let inner = &template.object["spec"]["template"];
    let mut annotations = serde_json::Map::new();
    for source in [inner, of_machine] {
        let given = source["metadata"]["annotations"].as_object();
        annotations.extend(given.cloned().unwrap_or_default());
    }
    let prefix = format!("{}-{infix}", owner.name());
    json!({
        "apiVersion": template.object["apiVersion"],
        "kind": "AzureMachine",
        "metadata": {
            "name": format!("{prefix:.58}{GENERATED}"),
            "namespace": owner.key().namespace,
            "annotations": annotations,
        },
        "spec": inner["spec"],
    })
}

fn follow<'a>(
    manifest_set: &'a ManifestSet,
    from: &Manifest,
    reference: &Value,
    group: &str,
) -> Result<&'a Manifest, String> {
    let key = from.target(reference);
    let missing = format!("the input has no valid {} {}", key.kind, key.name);
    manifest_set.find(key, group).ok_or(missing)
}

fn typed<K: DeserializeOwned>(manifest: &Manifest) -> Result<K, String> {
    // Serde's own message would quote the value.
    serde_path_to_error::deserialize(&manifest.object).map_err(|error| {
        let (field, kind, name) = (error.path(), manifest.kind(), manifest.name());
        format!("{field} of {kind} {name} has the wrong type")
    })
}
