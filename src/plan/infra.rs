//! An AzureCluster as planners see it: defaulted, and with the ids of what it names.
//!
//! To the self-managed scale sets that join it, an AKS cluster looks like one too.

use super::{aks::Aks, azure_target::AzureTarget, invalid};
use crate::{
    api::{
        AzureCluster, AzureClusterSpec, BackendPool, FeatureGates, LoadBalancer, LoadBalancerSku,
        NetworkSpec, OutboundType, Subnet, SubnetRole, Tags, Vnet, VnetPeering,
    },
    model::{Cloud, Id, Problem, kind},
    services::ResourceContext,
};

#[derive(Clone, Debug)]
pub struct Infra {
    /// The AzureCluster's own name, from which default names are derived.
    pub name: String,
    pub spec: AzureClusterSpec,
    pub context: ResourceContext,
    pub cloud: Cloud,
    pub subscription: String,
    pub gates: FeatureGates,
    /// Whether `spec` stands for an AKS cluster, whose resource group is that of its nodes.
    pub is_aks: bool,
}

impl Infra {
    /// `cluster` is the name of the owning Cluster.
    pub fn new(
        object: &AzureCluster,
        cluster: &str,
        gates: &FeatureGates,
        fallback_subscription: Option<&str>,
    ) -> Result<Self, Problem> {
        // An old release may have stored it without today's defaults.
        let name = object.metadata.name.clone().unwrap_or_default();
        let mut object = AzureCluster::new(&name, object.spec.clone());
        object.apply_defaults(gates);
        let spec = object.spec;
        let target = AzureTarget::new(
            "AzureCluster",
            &spec.azure_environment,
            (&spec.subscription_id, fallback_subscription),
            &spec.location,
        )?;
        let context = ResourceContext {
            cluster: cluster.into(),
            location: target.location,
            edge_zone: spec.extended_location.clone(),
            tags: spec.additional_tags.clone(),
        };
        Ok(Self {
            name,
            context,
            cloud: target.cloud,
            subscription: target.subscription,
            gates: *gates,
            is_aks: false,
            spec,
        })
    }

    /// What a self-managed scale set shares with the nodes of an AKS cluster.
    pub fn for_aks(aks: &Aks, gates: &FeatureGates) -> Self {
        let class = &aks.spec.class;
        // Only then does AKS create this load balancer and pool.
        let has_outbound_lb = class.load_balancer_sku == LoadBalancerSku::Standard
            && matches!(class.outbound_type, None | Some(OutboundType::LoadBalancer));
        let network_spec = NetworkSpec {
            vnet: Vnet {
                name: aks.vnet().name().into(),
                resource_group: aks.vnet_group().name().into(),
                ..Vnet::default()
            },
            subnets: vec![Subnet {
                name: aks.subnet("").name().into(),
                role: SubnetRole::Node,
                ..Subnet::default()
            }],
            node_outbound_lb: has_outbound_lb.then(|| LoadBalancer {
                name: "kubernetes".into(),
                backend_pool: BackendPool {
                    name: "aksOutboundBackendPool".into(),
                },
                ..LoadBalancer::default()
            }),
            ..NetworkSpec::default()
        };
        Self {
            name: aks.id.name().into(),
            spec: AzureClusterSpec {
                resource_group: aks.spec.node_resource_group_name.clone(),
                network_spec,
                ..AzureClusterSpec::default()
            },
            context: aks.context.clone(),
            cloud: aks.cloud,
            subscription: aks.subscription.clone(),
            gates: *gates,
            is_aks: true,
        }
    }

    pub fn network(&self) -> &NetworkSpec {
        &self.spec.network_spec
    }

    pub fn group(&self) -> Id {
        Id::of_group(&self.subscription, &self.spec.resource_group)
    }

    /// The resource group of this name, or the cluster's if the name is empty.
    pub fn group_or_own(&self, name: &str) -> Id {
        if name.is_empty() {
            self.group()
        } else {
            Id::of_group(&self.subscription, name)
        }
    }

    pub fn vnet_group(&self) -> Id {
        self.group_or_own(&self.network().vnet.resource_group)
    }

    pub fn vnet(&self) -> Id {
        self.vnet_group()
            .child(&kind::VNET, &self.network().vnet.name)
    }

    /// The same in another subscription, or in the cluster's if that is empty.
    pub(super) fn group_in(&self, subscription: &str, name: &str) -> Id {
        let own = self.group_or_own(name);
        match subscription {
            "" => own,
            other => Id::of_group(other, own.name()),
        }
    }

    /// Whether it lies in the cluster's resource group or in that of its virtual network.
    pub(super) fn holds(&self, id: &Id) -> bool {
        self.group().contains(id) || self.vnet_group().contains(id)
    }

    /// The resource group of a security group or route table, which names this one or none.
    pub(super) fn attachment_group(&self, name: &str) -> Id {
        match name {
            "" => self.vnet_group(),
            name => self.group_or_own(name),
        }
    }

    pub fn peer(&self, peering: &VnetPeering) -> Id {
        self.group_in(&peering.subscription_id, &peering.resource_group)
            .child(&kind::VNET, &peering.remote_vnet_name)
    }

    pub fn subnet(&self, name: &str) -> Id {
        self.vnet().child(&kind::SUBNET, name)
    }

    /// The subnet of NIC `i`, which names none. Only the first has a default: the one subnet of the
    /// machine's role. `at` is the path of `networkInterfaces`' parent in the user's object.
    pub(super) fn default_subnet(
        &self,
        role: SubnetRole,
        (at, i): (&str, usize),
    ) -> Result<&str, Problem> {
        let of_role = |role| {
            let subnets = self.network().subnets.iter();
            subnets
                .filter(move |subnet| subnet.role == role)
                .map(|subnet| subnet.name.as_str())
        };
        let why = match (
            &of_role(role).collect::<Vec<_>>()[..],
            of_role(SubnetRole::Cluster).next_back(),
        ) {
            _ if i > 0 => "only the first NIC has a default".into(),
            (&[only], _) | (&[], Some(only)) => return Ok(only),
            ([], None) => format!("the cluster has no subnet of role {role}"),
            (several, _) => format!(
                "the cluster has several subnets of role {role}: {}",
                several.join(", ")
            ),
        };
        Err(invalid(format!(
            "{at}.networkInterfaces[{i}].subnetName is empty, and {why}. Name the subnet."
        )))
    }

    /// The context with a machine's or pool's own tags, and the one that the cloud provider looks
    /// for.
    pub(super) fn machine_context(&self, tags: &Tags) -> ResourceContext {
        let cloud_provider = format!("kubernetes.io_cluster_{}", self.context.cluster);
        let tags = tags.clone().into_iter();
        self.context
            .with_tags(tags.chain([(cloud_provider, "owned".into())]))
    }

    pub fn public_ip(&self, name: &str) -> Id {
        self.group().child(&kind::PUBLIC_IP, name)
    }

    pub(super) fn nat_gateway(&self, name: &str) -> Id {
        self.group().child(&kind::NAT_GATEWAY, name)
    }

    pub fn load_balancer(&self, name: &str) -> Id {
        self.group().child(&kind::LOAD_BALANCER, name)
    }

    pub fn api_load_balancer(&self) -> Option<&LoadBalancer> {
        self.network()
            .api_server_lb
            .as_ref()
            .filter(|_| self.spec.control_plane_enabled)
    }

    /// Only a private control plane needs its own outbound load balancer.
    pub fn control_plane_outbound(&self) -> Option<&LoadBalancer> {
        let private = self
            .api_load_balancer()
            .is_some_and(LoadBalancer::is_internal);
        self.network()
            .control_plane_outbound_lb
            .as_ref()
            .filter(|_| private)
    }

    /// The id and the pool of the internal load balancer that a public API load balancer has under
    /// the `APIServerILB` gate.
    pub fn internal_api_lb(&self) -> Option<(Id, String)> {
        let public = self
            .api_load_balancer()
            .filter(|lb| lb.is_public() && self.gates.api_server_ilb)?;
        Some((
            self.load_balancer(&format!("{}-internal", public.name)),
            format!("{}-internal", public.backend_pool.name),
        ))
    }
}
