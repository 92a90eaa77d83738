//! An AzureManagedControlPlane as planners see it, with the ids of what it names.

use kube::ResourceExt;

use crate::{
    api::{
        AzureManagedControlPlane, AzureManagedControlPlaneSpec, ManagedVirtualNetwork, OutboundType,
    },
    model::{Cloud, Id, Origin, Problem, kind},
    plan::{adopts, azure_target::AzureTarget, identity::reference_of},
    services::{
        ResourceContext,
        aks::{fleet_member, patches::Texts},
    },
};

const DEFAULT_PREVIEW_VERSION: &str = "2025-10-02-preview";

#[derive(Clone, Debug)]
pub struct Aks {
    pub spec: AzureManagedControlPlaneSpec,
    pub context: ResourceContext,
    pub cloud: Cloud,
    pub subscription: String,
    /// The managed cluster.
    pub id: Id,
    pub origin: Origin,
    /// Whether the control plane asks for a cluster that someone else created.
    pub adopts: bool,
}

impl Aks {
    /// The API version at which it and its pools are read and written, if it has preview features.
    pub fn preview_version(&self) -> Option<&str> {
        let spec = &self.spec.class;
        let given = Some(spec.preview_api_version.as_str()).filter(|it| !it.is_empty());
        (spec.enable_preview_features).then(|| given.unwrap_or(DEFAULT_PREVIEW_VERSION))
    }

    /// `cluster` is the name of the owning Cluster.
    pub fn new(
        object: &AzureManagedControlPlane,
        cluster: &str,
        fallback_subscription: Option<&str>,
    ) -> Result<Self, Problem> {
        let spec = &object.spec.class;
        let target = AzureTarget::new(
            "AzureManagedControlPlane",
            &spec.azure_environment,
            (&spec.subscription_id, fallback_subscription),
            &spec.location,
        )?;
        let name = Texts::of_cluster(spec).azure_name();
        let group = Id::of_group(&target.subscription, &spec.resource_group_name);
        let (identity_namespace, identity_name) = reference_of(&spec.identity_ref, object);
        Ok(Self {
            spec: object.spec.clone(),
            context: ResourceContext {
                cluster: cluster.into(),
                location: target.location,
                edge_zone: None,
                tags: spec.additional_tags.clone(),
            },
            cloud: target.cloud,
            id: group.child(&kind::MANAGED_CLUSTER, &name.unwrap_or(object.name_any())),
            subscription: target.subscription,
            adopts: adopts(object),
            origin: Origin {
                cluster: cluster.into(),
                cloud: target.cloud.name().into(),
                identity_namespace,
                identity_name,
            },
        })
    }

    /// AKS refuses a managed NAT gateway in any virtual network but one that it creates itself.
    pub(super) fn needs_managed_vnet(&self) -> bool {
        self.spec.class.outbound_type == Some(OutboundType::ManagedNatGateway)
    }

    pub(super) fn network(&self) -> &ManagedVirtualNetwork {
        &self.spec.class.virtual_network
    }

    /// The resource group of this name, or the cluster's if the name is empty.
    pub(super) fn group_or_own(&self, name: &str) -> Id {
        let own = &self.spec.class.resource_group_name;
        Id::of_group(&self.subscription, if name.is_empty() { own } else { name })
    }

    pub fn group(&self) -> Id {
        self.group_or_own("")
    }

    pub fn vnet_group(&self) -> Id {
        self.group_or_own(&self.network().resource_group)
    }

    pub fn vnet(&self) -> Id {
        self.vnet_group().child(&kind::VNET, &self.network().name)
    }

    pub fn fleet_member(&self) -> Option<Id> {
        let spec = self.spec.fleets_member.as_ref()?;
        let name = Some(&spec.name).filter(|it| !it.is_empty());
        Some(fleet_member::id(
            &self.group_or_own(&spec.class.manager_resource_group),
            &spec.class.manager_name,
            name.unwrap_or(&self.context.cluster),
        ))
    }

    /// The subnet of this name, or the cluster's if the name is empty.
    pub fn subnet(&self, name: &str) -> Id {
        let own = &self.network().subnet.name;
        let name = if name.is_empty() { own } else { name };
        self.vnet().child(&kind::SUBNET, name)
    }
}
