//! What each of the three kinds reads beside its entries.

use std::time::Duration;

use kube::{Resource, ResourceExt};

use super::{
    Embedding,
    credentials::Credentials,
    deletion, exports,
    members::{self, Siblings},
};
use crate::{
    api::{
        aso::{
            AzureASOManagedCluster, AzureASOManagedControlPlane, AzureASOManagedMachinePool, Role,
        },
        capi::{self, Cluster, MachinePool, Reference, is_deleting},
        namespace,
    },
    controllers::{
        cache::Caches,
        gather::{
            Deletion, Gather, Gathered, Reader, Result, Scope,
            aks::credentials::{self, is_daily_refresh},
        },
    },
    engine::Engine,
    model::{ObjectName, Problem, Reason, Report},
    plan::{
        InfraKind,
        aso::{Member, Values, control_plane, infrastructure, pool},
    },
    services::aks::cluster::Ranges,
};

/// Whether a reference of its Cluster names the object. Without a Cluster, nothing says otherwise.
fn is_named<K: Gather>(scope: &Scope<K>, reference: fn(&Cluster) -> &Reference) -> bool {
    let name = scope.object.name_any();
    (scope.cluster.as_deref()).is_none_or(|it| reference(it).to(&K::kind(&())) == Some(&name))
}

fn infrastructure_ref(cluster: &Cluster) -> &Reference {
    &cluster.spec.infrastructure_ref
}

fn control_plane_ref(cluster: &Cluster) -> &Reference {
    &cluster.spec.control_plane_ref
}

/// These kinds work only with each other.
fn check_pairing<K: Resource<DynamicType = ()>>(
    field: &str,
    it: &Reference,
) -> Result<(), Problem> {
    let kind = K::kind(&());
    let message = format!("The Cluster's spec.{field} must name an {kind}.");
    (it.to(&kind).map(drop)).ok_or_else(|| Problem::new(Reason::InvalidSpec, message))
}

impl Gather for AzureASOManagedCluster {
    type Input = infrastructure::Input;

    async fn gather(
        scope: &mut Scope<'_, Self>,
        cluster: &Cluster,
    ) -> Result<Gathered<Self::Input>> {
        if !is_named(scope, infrastructure_ref) {
            return Err(Self::without_owner().into());
        }
        check_pairing::<AzureASOManagedControlPlane>(
            "controlPlaneRef",
            control_plane_ref(cluster),
        )?;
        let siblings = Siblings::of(scope);
        let embedding = Embedding::read(scope, &siblings, None).await?;
        let (entries, azure) = embedding.entries(scope, is_deleting(cluster)).await?;
        let status = (siblings.control_plane.as_ref()).and_then(|it| it.status.as_ref());
        let input = infrastructure::Input {
            object: scope.object.clone(),
            entries,
            endpoint: (status.map(|it| it.control_plane_endpoint.clone())).unwrap_or_default(),
        };
        Ok(Gathered { input, azure })
    }

    async fn gather_deletion(scope: &mut Scope<'_, Self>) -> Result<Deletion<Self>> {
        deletion::gather(scope, is_named(scope, infrastructure_ref)).await
    }

    async fn gather_outputs(
        scope: &mut Scope<'_, Self>,
        input: &mut Self::Input,
        report: &Report,
        manager_uptime: Duration,
    ) -> Result<()> {
        let is_due = is_daily_refresh(scope.reader, manager_uptime);
        exports::gather(scope, &mut input.entries, &report.observed, is_due).await
    }

    async fn is_referenced_by_owner(&self, reader: &Reader) -> Result<bool> {
        let (owner, name) = (reader.owner::<Cluster>(self).await?, self.name_any());
        Ok(owner.is_some_and(|it| infrastructure_ref(&it).to(&Self::kind(&())) == Some(&name)))
    }
}

impl Gather for AzureASOManagedControlPlane {
    type Input = control_plane::Input;

    async fn gather(
        scope: &mut Scope<'_, Self>,
        cluster: &Cluster,
    ) -> Result<Gathered<Self::Input>> {
        if !is_named(scope, control_plane_ref) {
            return Err(Self::without_owner().into());
        }
        check_pairing::<AzureASOManagedCluster>("infrastructureRef", infrastructure_ref(cluster))?;
        let embedding = Embedding::read(scope, &Siblings::of(scope), None).await?;
        let members = embedding.members.iter().enumerate();
        let pools = members.filter(|(_, it)| it.role == Role::Pool && !it.is_deleting);
        // No field of an agent pool takes its value from a Secret or a ConfigMap.
        let pools = pools.map(|(at, it)| (it.clone(), embedding.resolve(at, &Values::new())));
        let (pools, network) = (pools.collect(), &cluster.spec.cluster_network);
        let (entries, azure) = embedding.entries(scope, is_deleting(cluster)).await?;
        let input = control_plane::Input {
            entries,
            version: scope.object.spec.version.clone(),
            ranges: Ranges {
                pods: network.pods.cidr_blocks.clone(),
                services: network.services.cidr_blocks.clone(),
            },
            pools,
            credentials: None,
        };
        Ok(Gathered { input, azure })
    }

    async fn gather_deletion(scope: &mut Scope<'_, Self>) -> Result<Deletion<Self>> {
        deletion::gather(scope, is_named(scope, control_plane_ref)).await
    }

    /// The token comes first, so that no trouble with an entry can make it expire.
    async fn gather_secrets(scope: &mut Scope<'_, Self>, _: &Engine) -> Result<()> {
        if scope.cluster.is_none()
            || !is_named(scope, control_plane_ref)
            || !scope.status.initialized
        {
            return Ok(());
        }
        let own = [Member::of(&scope.object)];
        let all = Credentials::read(scope.reader, namespace(&scope.object), &own).await?;
        match own[0].primary().and_then(|it| all.client(&it.credential)) {
            Some(Ok(client)) => credentials::renew_token(scope, client.clone()).await,
            _ => Ok(()),
        }
    }

    async fn gather_outputs(
        scope: &mut Scope<'_, Self>,
        input: &mut Self::Input,
        report: &Report,
        manager_uptime: Duration,
    ) -> Result<()> {
        let mut may_have_changed = is_daily_refresh(scope.reader, manager_uptime);
        let serving = input.serving(&report.observed, &scope.status);
        if let Some(((id, live), client)) = serving.zip(scope.client.clone()) {
            let cluster = (client.route(id), id, live);
            let found = credentials::gather(scope, cluster, report, manager_uptime).await?;
            may_have_changed |= found.has_changed;
            input.credentials = Some(found);
        }
        exports::gather(
            scope,
            &mut input.entries,
            &report.observed,
            may_have_changed,
        )
        .await
    }

    async fn is_referenced_by_owner(&self, reader: &Reader) -> Result<bool> {
        let (owner, name) = (reader.owner::<Cluster>(self).await?, self.name_any());
        Ok(owner.is_some_and(|it| control_plane_ref(&it).to(&Self::kind(&())) == Some(&name)))
    }

    /// Without local accounts, the kubeconfig holds a token that expires.
    fn needs_reconcile_at_startup(caches: &Caches, name: &ObjectName) -> bool {
        let Some(object) = caches.get::<Self>(&name.namespace, &name.name) else {
            return true;
        };
        (object.spec.resources.iter()).any(|it| it["spec"]["disableLocalAccounts"] == true)
    }
}

impl Gather for AzureASOManagedMachinePool {
    type Input = pool::Input;

    async fn gather(
        scope: &mut Scope<'_, Self>,
        cluster: &Cluster,
    ) -> Result<Gathered<Self::Input>> {
        let object = scope.object.clone();
        let owner = capi::owner(&object, "MachinePool").unwrap_or_default();
        let owner = scope.reader.get::<MachinePool>(namespace(&object), owner);
        let owner = owner.await?;
        let owner = owner.filter(|owner| owner.aso_pool() == Some(&object.name_any()));
        let owner = owner.ok_or_else(Self::without_owner)?;
        check_pairing::<AzureASOManagedControlPlane>(
            "controlPlaneRef",
            control_plane_ref(cluster),
        )?;
        let siblings = Siblings::of(scope);
        let embedding = Embedding::read(scope, &siblings, Some(pool::machine_pool(&owner))).await?;
        let is_ending = is_deleting(cluster) || is_deleting(&owner);
        let (entries, azure) = embedding.entries(scope, is_ending).await?;
        let version = siblings.control_plane.map(|it| it.spec.version.clone());
        let input = pool::Input {
            object,
            entries,
            control_plane_version: version.unwrap_or_default(),
        };
        Ok(Gathered { input, azure })
    }

    async fn gather_deletion(scope: &mut Scope<'_, Self>) -> Result<Deletion<Self>> {
        let is_named = scope.object.is_referenced_by_owner(scope.reader).await?;
        deletion::gather(scope, is_named || !scope.ledger.sources.is_empty()).await
    }

    async fn gather_outputs(
        scope: &mut Scope<'_, Self>,
        input: &mut Self::Input,
        report: &Report,
        manager_uptime: Duration,
    ) -> Result<()> {
        let is_due = is_daily_refresh(scope.reader, manager_uptime);
        exports::gather(scope, &mut input.entries, &report.observed, is_due).await
    }

    async fn is_referenced_by_owner(&self, reader: &Reader) -> Result<bool> {
        let owner = reader.owner::<MachinePool>(self).await?;
        Ok(owner.is_some_and(|it| it.aso_pool() == Some(&self.name_any())))
    }

    fn needs_reconcile_at_startup(caches: &Caches, name: &ObjectName) -> bool {
        let Some(object) = caches.get::<Self>(&name.namespace, &name.name) else {
            return true;
        };
        members::machine_pool(caches, &object).is_none_or(|owner| {
            let (desired, status) = (pool::machine_pool(&owner), object.status.as_ref());
            is_deleting(&*owner)
                || desired.replicas != object.spec.provider_id_list.len()
                || status.is_none_or(|it| it.version != desired.version)
        })
    }
}
