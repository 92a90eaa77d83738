//! Reads a cluster's Azure resources as its own identity, for `capz orphans`, `capz adopt` and `capz logs`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Node, Secret};
use kube::{ResourceExt, api::ListParams};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Reader,
    cluster_infra::ClusterInfra,
    identity,
    orphans::{self, Claimants},
};
use crate::{
    api::{
        AzureMachine, AzureMachinePool, AzureMachinePoolMachine,
        capi::{self, Cluster, Machine},
        namespace,
    },
    arm::Client,
    controllers::workload::WorkloadError,
    model::{Id, Ledger, ObjectName, Observed, instance_tag, kind},
    plan::{Infra, InfraKind, group::orphans::Claims, kubeconfig::Kubeconfig, machine::Names},
    services::{
        ownership_tag,
        quota::{self, Quota},
    },
};

pub struct Inspector(pub(in crate::controllers) Reader);

/// A cluster's resource groups, as Azure has them.
pub struct Inspection {
    pub client: Client,
    pub infra: Infra,
    /// Its AzureCluster or AzureManagedControlPlane.
    pub object: ObjectName,
    /// Whether that object has yet to take over the instance id of the resources.
    pub must_adopt: bool,
    /// The ids of all that the resource groups hold.
    pub listed: BTreeSet<Id>,
    pub orphans: BTreeMap<Id, Value>,
}

/// What a cluster's objects say of it.
struct Described {
    object: ObjectName,
    ledger: Ledger,
    groups: [Id; 2],
    base_resources: Vec<Id>,
}

impl Inspector {
    pub fn clusters(&self) -> Vec<Arc<Cluster>> {
        self.0.caches.filter(|_| true)
    }

    pub fn cluster(&self, namespace: &str, name: &str) -> Result<Arc<Cluster>> {
        self.0.caches.get(namespace, name).with_context(|| {
            format!("there is no Cluster {name} in namespace {namespace}. Pass its namespace with --namespace")
        })
    }

    pub async fn azure_machine(&self, namespace: &str, name: &str) -> Result<Option<AzureMachine>> {
        Ok(self.0.get(namespace, name).await?)
    }

    pub fn pool(&self, namespace: &str, name: &str) -> Option<Arc<AzureMachinePool>> {
        self.0.caches.get(namespace, name)
    }

    /// The instance id in the cluster's ledger.
    pub async fn instance(&self, cluster: &Cluster) -> Option<Uuid> {
        ClusterInfra::of(&self.0, cluster).await.ok()?.instance
    }

    pub async fn subscription(&self, cluster: &Cluster) -> Option<String> {
        let found = ClusterInfra::of(&self.0, cluster).await.ok()?;
        Some(found.infra.subscription)
    }

    pub async fn client(&self, cluster: &Cluster) -> Result<Client> {
        Ok(self.connect(cluster).await?.1)
    }

    /// The cluster's subscription and region, and the quota that it has there.
    pub async fn quota(&self, cluster: &Cluster) -> Result<((String, String), Quota)> {
        let (ClusterInfra { infra, .. }, client) = self.connect(cluster).await?;
        let (subscription, region) = (&infra.subscription, &infra.context.location);
        let id = quota::read(subscription, region).id;
        let usages = client
            .list(id.collection(), kind::USAGE.api_version, &[])
            .await?;
        let catalog = self.0.skus.get(&client, &infra).await?;
        anyhow::ensure!(
            !catalog.is_forbidden,
            "the identity may not list the VM sizes"
        );
        let quota = Quota::new(&Value::Array(usages), catalog);
        Ok(((subscription.to_lowercase(), region.clone()), quota))
    }

    async fn connect(&self, cluster: &Cluster) -> Result<(ClusterInfra, Client)> {
        let (reader, found) = (&self.0, ClusterInfra::of(&self.0, cluster).await?);
        let consents = &reader.settings.assumed_consents;
        let access = identity::resolve(reader, namespace(cluster), &found.origin, consents);
        let client = access.await?.client;
        Ok((found, client))
    }

    async fn describe(&self, cluster: &Cluster, infra: &Infra) -> Result<Described> {
        if cluster.is_aks() {
            let object = self.0.control_plane_of(cluster).await?;
            let aks = self.0.aks(&object, &cluster.name_any())?;
            return Ok(Described {
                object: ObjectName::of(&*object),
                ledger: object.stored_ledger(),
                groups: [aks.group(), aks.vnet_group()],
                base_resources: aks.base_resources(),
            });
        }
        let object = self.0.azure_cluster_of(cluster).await?;
        Ok(Described {
            object: ObjectName::of(&*object),
            ledger: object.stored_ledger(),
            groups: [infra.group(), infra.vnet_group()],
            base_resources: infra.base_resources(),
        })
    }

    pub async fn inspect(&self, cluster: &Cluster) -> Result<Inspection> {
        let (found, client) = self.connect(cluster).await?;
        let mut described = self.describe(cluster, &found.infra).await?;
        let members = orphans::list(&client, described.groups).await?;
        let name = cluster.name_any();
        let (key, stored) = (ownership_tag(&name), described.ledger.instance);
        // An object that has claimed nothing is shown the cluster that it would adopt.
        if described.ledger.claims.is_empty() {
            let is_base = |it: &&Value| {
                crate::model::tag(it, &key) == Some("owned")
                    && Id::in_body(it).is_some_and(|id| described.base_resources.contains(&id))
            };
            let theirs = members.iter().filter(is_base).find_map(instance_tag);
            described.ledger.instance = theirs.or(stored);
        }
        let must_adopt = described.ledger.instance != stored;
        let observed = Observed::new(key, described.ledger);
        let claimants = Claimants {
            reader: &self.0,
            cluster: &name,
            namespace: namespace(cluster),
            infra: Some(&found.infra),
        };
        let known = BTreeSet::new();
        let orphans = claimants.orphans((&client, &observed), &members, &known);
        let mut orphans = orphans.await?;
        if found.is_externally_managed {
            let of_machines = [&kind::VM, &kind::SCALE_SET, &kind::NIC, &kind::DISK];
            orphans.retain(|id, _| of_machines.iter().any(|it| id.is(it)));
        }
        Ok(Inspection {
            listed: members.iter().filter_map(Id::in_body).collect(),
            object: described.object,
            infra: found.infra,
            client,
            must_adopt,
            orphans,
        })
    }

    /// What the objects of every Cluster of this name claim.
    pub async fn claims(&self, cluster: &Cluster, infra: &Infra) -> Result<Claims> {
        let claimants = Claimants {
            reader: &self.0,
            cluster: &cluster.name_any(),
            namespace: namespace(cluster),
            infra: Some(infra),
        };
        Ok(claimants.current_claims().await?)
    }

    /// The Nodes of the workload cluster, or why they cannot be listed.
    pub async fn nodes(&self, cluster: &Cluster) -> Result<Vec<Value>> {
        let name = format!("{}-kubeconfig", cluster.name_any());
        let secret = self.0.get::<Secret>(namespace(cluster), &name).await?;
        let secret = secret.with_context(|| format!("there is no Secret {name}"))?;
        let kubeconfig = secret
            .data
            .and_then(|it| Kubeconfig::parse(&it.get("value")?.0));
        let workload = self.0.workload_cluster(kubeconfig.as_ref()).await?;
        let nodes = workload.api::<Node>(None);
        let nodes = nodes.list(&ListParams::default()).await;
        let nodes = nodes.map_err(WorkloadError::from)?;
        Ok(nodes.iter().map(|it| json!(it)).collect())
    }

    /// The VM or instance of a Machine, and a client that may read it.
    pub async fn vm_of(&self, namespace: &str, name: &str) -> Result<(Id, Client)> {
        let machine = self.0.caches.get::<Machine>(namespace, name);
        let machine = machine.with_context(|| {
            format!("there is no Machine {name} in namespace {namespace}. Pass its namespace with --namespace")
        })?;
        let cluster = machine.labels().get(capi::CLUSTER_NAME);
        let cluster = self.cluster(namespace, cluster.map_or("", String::as_str))?;
        let (found, client) = self.connect(&cluster).await?;
        let reference = &machine.spec.infrastructure_ref;
        // A VM that never finished provisioning has no provider id.
        let id = match machine.azure_machine() {
            Some(name) => (self.azure_machine(namespace, name).await?)
                .map(|it| Names::new(&it, found.infra.group()).vm()),
            None => (self
                .0
                .get::<AzureMachinePoolMachine>(namespace, &reference.name))
            .await?
            .and_then(|it| it.spec.provider_id.parse().ok()),
        };
        let id = id.filter(|it| it.is(&kind::VM) || it.is(&kind::INSTANCE));
        let id = id.with_context(|| {
            format!("Machine {name} has no AzureMachine or AzureMachinePoolMachine that names a VM")
        })?;
        Ok((id, client))
    }
}
