//! Reads all that a recovery depends on, from the management cluster, Azure and the workload cluster.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, ResourceExt, api::ListParams};
use serde_json::{Value, json};

use crate::{
    api::{
        AzureMachineTemplate,
        json::{text, text_at},
    },
    cli::status::Objects,
    controllers::{Inspection, Inspector},
    model::{Id, ObjectName, kind},
    plan::{
        InfraKind, deletion::KEY_SECRETS, group::orphans::Claims, machine::Names,
        pool::new_scale_set,
    },
    services::{
        load_balancer::{self, pool_id},
        vm,
    },
};

#[derive(Default)]
pub struct State {
    pub objects: Objects,
    /// The object that has yet to take over the cluster's instance id.
    pub must_adopt: Option<ObjectName>,
    pub orphans: BTreeMap<Id, Value>,
    /// The NICs and data disks of the orphaned VMs.
    pub parts: BTreeMap<Id, Value>,
    /// The members of the API load balancer that no object claims.
    pub unclaimed_backends: BTreeSet<Id>,
    /// The names of the Machines that have no VM.
    pub without_vm: BTreeSet<String>,
    /// The scale sets that exist and have a pool, by the name of their MachinePool.
    pub pools: BTreeMap<String, ExistingPool>,
    /// The size of each AzureMachineTemplate.
    pub template_sizes: BTreeMap<String, String>,
    pub missing_secrets: Vec<String>,
    /// The version of each Node, by its VM.
    pub nodes: BTreeMap<Id, String>,
    /// Why the Nodes are unknown, if they are.
    pub nodes_failure: Option<String>,
}

pub struct ExistingPool {
    /// Of the AzureMachinePool.
    pub name: String,
    pub has_claims: bool,
    pub scale_set: Value,
}

pub async fn state(
    kube: &kube::Client,
    inspector: &Inspector,
    namespace: &str,
    name: &str,
) -> Result<State> {
    let cluster = inspector.cluster(namespace, name)?;
    let found = inspector.inspect(&cluster).await?;
    let mut state = State {
        objects: Objects::of_cluster(kube, namespace, name).await?,
        must_adopt: found.must_adopt.then(|| found.object.clone()),
        orphans: found.orphans.clone(),
        ..State::default()
    };
    state.read_parts(&found).await?;
    let claims = inspector.claims(&cluster, &found.infra).await?;
    state.read_backends(&found, &claims).await?;
    state.read_members(inspector, namespace, &found).await?;
    let templates = Api::<AzureMachineTemplate>::namespaced(kube.clone(), namespace);
    let templates = templates.list(&ListParams::default()).await;
    for it in templates.context("cannot list the AzureMachineTemplates")? {
        let size = text_at(&json!(it), "/spec/template/spec/vmSize").into();
        state.template_sizes.insert(it.name_any(), size);
    }
    if cluster.is_aks() {
        return Ok(state);
    }
    if state.kubeadm_control_plane().is_some() {
        let secrets = Api::<Secret>::namespaced(kube.clone(), namespace);
        for secret in KEY_SECRETS.map(|it| format!("{name}-{it}")) {
            let found = secrets.get_metadata_opt(&secret).await;
            let found = found.with_context(|| format!("cannot read Secret {secret}"))?;
            (state.missing_secrets).extend(found.is_none().then_some(secret));
        }
    }
    let version = |node: &Value| {
        let vm = text_at(node, "/spec/providerID").parse().ok()?;
        Some((vm, text_at(node, "/status/nodeInfo/kubeletVersion").into()))
    };
    match inspector.nodes(&cluster).await {
        Ok(nodes) => state.nodes = nodes.iter().filter_map(version).collect(),
        Err(why) => state.nodes_failure = Some(format!("{why:#}")),
    }
    Ok(state)
}

async fn get(found: &Inspection, id: &Id) -> Result<Option<Value>> {
    let body = found.client.get(id).await;
    body.with_context(|| format!("cannot read {}", id.label()))
}

impl State {
    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        (self.objects.members.iter()).filter(move |it| it["kind"] == kind)
    }

    pub fn kubeadm_control_plane(&self) -> Option<&Value> {
        let name = &self.objects.cluster["spec"]["controlPlaneRef"]["name"];
        (self.of_kind("KubeadmControlPlane")).find(|it| it["metadata"]["name"] == *name)
    }

    async fn read_parts(&mut self, found: &Inspection) -> Result<()> {
        for (_, body) in found.orphans.iter().filter(|it| it.0.is(&kind::VM)) {
            // The body of a deallocated VM lacks the sizes of its disks.
            let disks = vm::Live(body).own_disks();
            let disks = disks.filter(|_| !crate::services::power::is_running(body));
            for id in vm::Live(body).nics().into_iter().chain(disks) {
                let part = match found.orphans.get(&id) {
                    Some(known) => Some(known.clone()),
                    None => get(found, &id).await?,
                };
                self.parts.extend(part.map(|it| (id, it)));
            }
        }
        Ok(())
    }

    async fn read_backends(&mut self, found: &Inspection, claims: &Claims) -> Result<()> {
        let Some(spec) = found.infra.api_load_balancer() else {
            return Ok(());
        };
        let id = found.infra.load_balancer(&spec.name);
        if let Some(body) = get(found, &id).await? {
            let pool = pool_id(&id, &spec.backend_pool.name);
            self.unclaimed_backends = load_balancer::Live(&body).members_of(&pool);
            (self.unclaimed_backends).retain(|it| !claims.contains(it));
        }
        Ok(())
    }

    async fn read_members(
        &mut self,
        inspector: &Inspector,
        namespace: &str,
        found: &Inspection,
    ) -> Result<()> {
        for member in &self.objects.members {
            let (name, spec) = (text(&member["metadata"]["name"]).into(), &member["spec"]);
            let spec = spec.pointer("/template/spec").unwrap_or(spec);
            let ours = text(&spec["infrastructureRef"]["name"]);
            match (
                text(&member["kind"]),
                text(&spec["infrastructureRef"]["kind"]),
            ) {
                ("Machine", "AzureMachine") => {
                    let Some(object) = inspector.azure_machine(namespace, ours).await? else {
                        continue;
                    };
                    // Its deletion is advised, so the list and a read must agree.
                    let vm = Names::new(&object, found.infra.group()).vm();
                    if !found.listed.contains(&vm) && get(found, &vm).await?.is_none() {
                        self.without_vm.insert(name);
                    }
                }
                ("MachinePool", "AzureMachinePool") => {
                    let Some(object) = inspector.pool(namespace, ours) else {
                        continue;
                    };
                    let body = get(found, &new_scale_set(&object, &found.infra)).await?;
                    let pool = body.map(|scale_set| ExistingPool {
                        name: ours.into(),
                        has_claims: !object.stored_ledger().claims.is_empty(),
                        scale_set,
                    });
                    self.pools.extend(pool.map(|it| (name, it)));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
