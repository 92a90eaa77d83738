//! Read access to the management cluster, and the other things that `gather` needs.

use std::{fmt::Debug, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Api, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
    core::{NamespaceResourceScope, PartialObjectMeta},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    DryRunAuth, Result, findings::Findings, shortages::ShortageMemory, sku_cache::SkuCache,
};
use crate::{
    api::{
        AzureCluster, AzureManagedControlPlane, Object,
        admission::Entropy,
        aso::{self, ObjectKey},
        capi::{self, Cluster},
        namespace,
    },
    arm::Azure,
    controllers::{
        Clock, Connector, Dependencies, Settings,
        cache::{Cached, Caches},
        error::ReconcileError,
        workload::{WorkloadCluster, WorkloadError},
    },
    model::{ObjectName, Problem, Reason},
    plan::{Infra, aks::Aks, kubeconfig::Kubeconfig},
};

#[derive(Clone)]
pub struct Reader {
    kube: kube::Client,
    workload_clusters: Connector,
    pub caches: Caches,
    pub settings: Settings,
    pub clock: Arc<dyn Clock>,
    pub(super) entropy: Arc<dyn Entropy>,
    pub(super) azure: Arc<Azure>,
    pub(super) skus: Arc<SkuCache>,
    pub(super) shortages: Arc<ShortageMemory>,
    pub findings: Arc<Findings>,
    /// For a dry run: how to sign in from a user's machine.
    pub auth: Option<DryRunAuth>,
    /// For a dry run: objects that take the place of the stored ones.
    pub edits: Arc<[Value]>,
}

impl Reader {
    pub fn new(dependencies: Dependencies, settings: Settings, caches: Caches) -> Self {
        Self {
            kube: dependencies.kube,
            workload_clusters: dependencies.workload_clusters,
            caches,
            settings,
            clock: dependencies.clock,
            entropy: dependencies.entropy,
            azure: Arc::new(dependencies.azure),
            skus: Arc::default(),
            shortages: Arc::default(),
            findings: Arc::default(),
            auth: None,
            edits: Arc::default(),
        }
    }

    /// From the API server, for where the lag of a cache would do harm.
    pub async fn get<K>(&self, namespace: &str, name: &str) -> Result<Option<K>>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + Debug + DeserializeOwned,
    {
        // No object has such a name, and it would become part of a URL.
        if !is_object_name(namespace) || !is_object_name(name) {
            return Ok(None);
        }
        let is_it = |it: &&Value| {
            it["metadata"]["namespace"] == namespace && it["metadata"]["name"] == name
        };
        let edit = self.edits_of::<K>().find(is_it);
        let object = match edit {
            Some(edit) => serde_json::from_value(edit.clone()).map_err(kube::Error::SerdeError),
            None => {
                Api::namespaced(self.kube.clone(), namespace)
                    .get_opt(name)
                    .await
            }
        };
        object.map_err(ReconcileError::kube(
            "read",
            ObjectName::new::<K>(namespace, name),
        ))
    }

    /// From the cache, or else from the API server: the cache may lag, or not cover the object.
    pub async fn get_cached<K: Cached>(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Arc<K>>> {
        match self.caches.get(namespace, name) {
            None => Ok(self.get(namespace, name).await?.map(Arc::new)),
            cached => Ok(cached),
        }
    }

    /// The Cluster API object of kind `K` that an owner reference of `object` names.
    pub async fn owner<K: Cached>(&self, object: &impl Object) -> Result<Option<Arc<K>>> {
        let name = capi::owner(object, &K::kind(&())).unwrap_or_default();
        self.get_cached(namespace(object), name).await
    }

    /// From the API server, for an owner of another provider's kind.
    pub(super) async fn owner_metadata(
        &self,
        namespace: &str,
        owner: &OwnerReference,
    ) -> Result<Option<PartialObjectMeta<DynamicObject>>> {
        let (group, version) = owner.api_version.split_once('/').unwrap_or_default();
        let parts = [group, version, &owner.kind, &owner.name];
        if !parts.into_iter().all(is_object_name) {
            return Ok(None);
        }
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, &owner.kind));
        let api = Api::<DynamicObject>::namespaced_with(self.kube.clone(), namespace, &kind);
        let name = format!("{} {namespace}/{}", owner.kind, owner.name);
        (api.get_metadata_opt(&owner.name).await).map_err(ReconcileError::kube("read", name))
    }

    /// From the API server, in one namespace or in all. `labels` is a selector, and may be empty.
    pub async fn list<K>(&self, namespace: Option<&str>, labels: &str) -> Result<Vec<K>>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + Debug + DeserializeOwned,
    {
        let api: Api<K> = match namespace {
            Some(namespace) => Api::namespaced(self.kube.clone(), namespace),
            None => Api::all(self.kube.clone()),
        };
        let list = api.list(&ListParams::default().labels(labels)).await;
        Ok(list
            .map_err(ReconcileError::kube("list", K::plural(&())))?
            .items)
    }

    /// All objects of a kind, undecoded, so that one that does not fit our types need not fail the rest.
    pub async fn list_json<K: Object>(&self, namespace: Option<&str>) -> Result<Vec<Value>> {
        let (kube, kind) = (self.kube.clone(), ApiResource::erase::<K>(&()));
        let api: Api<DynamicObject> = match namespace {
            Some(namespace) => Api::namespaced_with(kube, namespace, &kind),
            None => Api::all_with(kube, &kind),
        };
        match api.list(&ListParams::default()).await {
            Ok(list) => Ok(list.into_iter().map(|it| json!(it)).collect()),
            // An installation of an earlier release lacks these CRDs.
            Err(kube::Error::Api(status)) if status.code == 404 && aso::is_kind(&kind.kind) => {
                Ok(Vec::new())
            }
            Err(error) => Err(ReconcileError::kube("list", kind.plural)(error)),
        }
    }

    /// An object of Azure Service Operator, if its CRD exists and the manager may read it.
    pub(super) async fn get_by_kind(
        &self,
        namespace: &str,
        key: &ObjectKey,
    ) -> Result<Option<DynamicObject>> {
        let read = async {
            let group = kube::discovery::group(&self.kube, &key.group).await?;
            let mut kinds = group.resources_by_stability().into_iter();
            let Some((kind, _)) = kinds.find(|(it, _)| it.kind == key.kind) else {
                return Ok(None);
            };
            let api = Api::namespaced_with(self.kube.clone(), namespace, &kind);
            api.get_opt(&key.name).await
        };
        if !key.group.ends_with(".azure.com") || !is_object_name(&key.name) {
            return Ok(None);
        }
        match read.await {
            Err(kube::Error::Discovery(_)) => Ok(None),
            Err(kube::Error::Api(status)) if matches!(status.code, 403 | 404) => Ok(None),
            object => object.map_err(ReconcileError::kube("read", key)),
        }
    }

    pub(super) async fn namespace(
        &self,
        name: &str,
    ) -> Result<PartialObjectMeta<k8s_openapi::api::core::v1::Namespace>> {
        let namespace = Api::all(self.kube.clone()).get(name).await;
        namespace.map_err(ReconcileError::kube("read Namespace", name))
    }

    /// None of the core group, because a manifest often holds a Secret as a stub or encrypted.
    pub fn edits_of<K: Resource<DynamicType = ()>>(&self) -> impl Iterator<Item = &Value> {
        self.edits.iter().filter(|it| {
            let version = it["apiVersion"].as_str().and_then(|it| it.split_once('/'));
            it["kind"] == *K::kind(&()) && version.is_some_and(|it| it.0 == K::group(&()))
        })
    }

    pub async fn workload_cluster(
        &self,
        kubeconfig: Option<&Kubeconfig>,
    ) -> Result<WorkloadCluster, WorkloadError> {
        WorkloadCluster::connect(&self.workload_clusters, kubeconfig).await
    }

    pub(super) fn infra(&self, object: &AzureCluster, cluster: &str) -> Result<Infra, Problem> {
        let subscription = self.settings.subscription.as_deref();
        Infra::new(object, cluster, &self.settings.gates, subscription)
    }

    pub(super) fn aks(
        &self,
        object: &AzureManagedControlPlane,
        cluster: &str,
    ) -> Result<Aks, Problem> {
        Aks::new(object, cluster, self.settings.subscription.as_deref())
    }

    /// A Cluster's AzureManagedControlPlane, which need not have the same name.
    pub(super) async fn control_plane_of(
        &self,
        cluster: &Cluster,
    ) -> Result<Arc<AzureManagedControlPlane>> {
        let name = cluster.managed_control_plane().unwrap_or_default();
        let found = self.get_cached(namespace(cluster), name).await?;
        found.ok_or_else(|| {
            let message = format!(
                "Waiting for the AzureManagedControlPlane that Cluster {} names in spec.controlPlaneRef.",
                cluster.name_any()
            );
            Problem::new(Reason::WaitingForControlPlane, message).into()
        })
    }

    /// A Cluster's AzureCluster, which need not have the same name.
    pub(super) async fn azure_cluster_of(&self, cluster: &Cluster) -> Result<Arc<AzureCluster>> {
        let name = cluster.azure_cluster().unwrap_or_default();
        let found = self.get_cached(namespace(cluster), name).await?;
        found.ok_or_else(|| {
            let message = format!(
                "Waiting for the AzureCluster that Cluster {} names in spec.infrastructureRef.",
                cluster.name_any()
            );
            Problem::new(Reason::WaitingForClusterInfrastructure, message).into()
        })
    }
}

fn is_object_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && (name.bytes()).all(|c| c.is_ascii_alphanumeric() || b"-.".contains(&c))
}
