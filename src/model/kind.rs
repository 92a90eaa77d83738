//! The Azure resource types that we read or write, and what sets each apart.

/// One Azure resource type.
#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    pub name: &'static str,
    /// What messages call it.
    pub noun: &'static str,
    pub api_version: &'static str,
    /// Whether a cluster that asks for preview features uses another API version for it.
    pub has_preview: bool,
    /// Azure shows a reference from both ends. The end with the higher rank is the user, and
    /// must let go before the other can be deleted.
    pub rank: u8,
    /// Whether ownership shows in its tags.
    pub tagged: bool,
    /// Whether `If-None-Match: *` makes a PUT create-only.
    pub create_only: bool,
    /// Whether a creation that is done at once answers with what a read would show.
    pub put_returns_resource: bool,
    /// For a child: whether deleting the parent removes it.
    pub deleted_with_parent: bool,
    /// Whether only an entry of an AzureASOManaged kind can write one. A role for the other kinds need
    /// only read it.
    pub read_only: bool,
    /// Whether the list of a resource group's resources of this type may stand in for a read.
    pub listed: bool,
    /// For a child: the JSON pointer of the list in its parent's body that shows it whole.
    pub in_parent: Option<&'static str>,
    /// Whether it is read from its parent's body even when no list is used, to spare Azure's limit.
    pub read_with_parent: bool,
    /// Whether every read asks for the instance view.
    pub read_with_instance_view: bool,
    /// Whether a DELETE skips the orderly shutdown.
    pub force_deletion: bool,
    /// Whether a write that repairs a failed one is disruptive, and so is repeated only slowly.
    pub disruptive_repair: bool,
    /// The properties that Azure must store as we send them, or the cluster is broken or exposed.
    pub essential: &'static str,
    /// The type of the condition that covers it, as CAPZ names that.
    pub condition_type: Option<&'static str>,
}

const NETWORK: &str = "2024-03-01";
const COMPUTE: &str = "2024-07-01";
const GALLERIES: &str = "2023-07-03";
const DNS: &str = "2024-06-01";
const AKS: &str = "2025-08-01";

const RULES: &str = "securityRules access direction priority protocol \
    sourceAddressPrefix sourceAddressPrefixes sourcePortRange sourcePortRanges \
    destinationAddressPrefix destinationAddressPrefixes destinationPortRange destinationPortRanges \
    sourceApplicationSecurityGroups destinationApplicationSecurityGroups";
const LOAD_BALANCING: &str = "frontendIPConfigurations backendAddressPools loadBalancingRules outboundRules probes \
    frontendIPConfiguration backendAddressPool probe frontendPort backendPort port protocol \
    publicIPAddress privateIPAddress subnet";

impl Kind {
    const fn top(name: &'static str, noun: &'static str, version: &'static str, rank: u8) -> Self {
        Self {
            name,
            noun,
            api_version: version,
            has_preview: false,
            rank,
            tagged: true,
            create_only: true,
            put_returns_resource: false,
            deleted_with_parent: false,
            read_only: false,
            listed: true,
            in_parent: None,
            read_with_parent: false,
            read_with_instance_view: false,
            force_deletion: false,
            disruptive_repair: false,
            essential: "",
            condition_type: None,
        }
    }

    const fn child(
        name: &'static str,
        noun: &'static str,
        version: &'static str,
        rank: u8,
    ) -> Self {
        Self {
            deleted_with_parent: true,
            ..Self::top(name, noun, version, rank)
                .untagged()
                .without_create_only()
        }
    }

    const fn untagged(mut self) -> Self {
        self.tagged = false;
        self
    }

    const fn without_create_only(mut self) -> Self {
        self.create_only = false;
        self
    }

    const fn with_create_only(mut self) -> Self {
        self.create_only = true;
        self
    }

    const fn returned_by_put(mut self) -> Self {
        self.put_returns_resource = true;
        self
    }

    const fn with_preview(mut self) -> Self {
        self.has_preview = true;
        self
    }

    const fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    const fn never_listed(mut self) -> Self {
        self.listed = false;
        self
    }

    const fn shown_at(mut self, pointer: &'static str) -> Self {
        self.in_parent = Some(pointer);
        self
    }

    const fn reported_as(mut self, condition_type: &'static str) -> Self {
        self.condition_type = Some(condition_type);
        self
    }

    const fn needs(mut self, properties: &'static str) -> Self {
        self.essential = properties;
        self
    }

    /// Whether its name ends so, in any case. That rules out most types quickly.
    pub(super) fn ends_with(&self, end: &str) -> bool {
        let start = self.name.len().saturating_sub(end.len());
        self.name.as_bytes()[start..].eq_ignore_ascii_case(end.as_bytes())
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter()
            .copied()
            .find(|kind| kind.name.eq_ignore_ascii_case(name))
    }
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident = $kind:expr;)*) => {
        $($(#[$doc])* pub const $name: Kind = $kind;)*
        pub const ALL: &[&Kind] = &[$(&$name),*];
    };
}

kinds! {
    GROUP = Kind::top("Microsoft.Resources/resourceGroups", "resource group", "2021-04-01", 0).without_create_only().returned_by_put().reported_as("ResourceGroupReady");
    TAGS = Kind::top("Microsoft.Resources/tags", "tags", "2021-04-01", 0).untagged().without_create_only();
    /// The list of all that a resource group holds and the caller may read.
    GROUP_CONTENTS = Kind::child("Microsoft.Resources/resources", "resources", "2021-04-01", 0).read_only();
    /// The list of what the caller may do.
    PERMISSIONS = Kind::top("Microsoft.Authorization/permissions", "permissions", "2022-04-01", 0).untagged().read_only();
    IDENTITY = Kind::top("Microsoft.ManagedIdentity/userAssignedIdentities", "managed identity", "2023-01-31", 1).without_create_only().read_only();
    FEDERATED_CREDENTIAL = Kind::child("Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials", "federated credential", "2023-01-31", 1).read_only().needs("audiences issuer subject");
    PUBLIC_IP_PREFIX = Kind::top("Microsoft.Network/publicIPPrefixes", "public IP prefix", NETWORK, 0).read_only();
    PUBLIC_IP = Kind::top("Microsoft.Network/publicIPAddresses", "public IP", NETWORK, 1).reported_as("PublicIPsReady").needs("dnsSettings domainNameLabel");
    SECURITY_GROUP = Kind::top("Microsoft.Network/networkSecurityGroups", "security group", NETWORK, 1).reported_as("SecurityGroupsReady").needs(RULES);
    ROUTE_TABLE = Kind::top("Microsoft.Network/routeTables", "route table", NETWORK, 1).reported_as("RouteTablesReady").needs("routes addressPrefix nextHopType nextHopIpAddress");
    SECURITY_RULE = Kind::child("Microsoft.Network/networkSecurityGroups/securityRules", "security rule", NETWORK, 1).read_only().needs(RULES);
    ROUTE = Kind::child("Microsoft.Network/routeTables/routes", "route", NETWORK, 1).read_only().needs("addressPrefix nextHopIpAddress nextHopType");
    NAT_GATEWAY = Kind::top("Microsoft.Network/natGateways", "NAT gateway", NETWORK, 2).reported_as("NATGatewaysReady").needs("publicIpAddresses");
    VNET = Kind::top("Microsoft.Network/virtualNetworks", "virtual network", NETWORK, 3).reported_as("VNetReady").needs("addressSpace addressPrefixes dhcpOptions dnsServers");
    SUBNET = Kind::child("Microsoft.Network/virtualNetworks/subnets", "subnet", NETWORK, 3).reported_as("SubnetsReady").needs("addressPrefix addressPrefixes networkSecurityGroup routeTable natGateway privateLinkServiceNetworkPolicies").shown_at("/properties/subnets");
    PEERING = Kind::child("Microsoft.Network/virtualNetworks/virtualNetworkPeerings", "peering", NETWORK, 4).reported_as("VnetPeeringReady").needs("remoteVirtualNetwork").shown_at("/properties/virtualNetworkPeerings");
    LOAD_BALANCER = Kind::top("Microsoft.Network/loadBalancers", "load balancer", NETWORK, 4).reported_as("LoadBalancersReady").needs(LOAD_BALANCING);
    NAT_RULE = Kind::child("Microsoft.Network/loadBalancers/inboundNatRules", "NAT rule", NETWORK, 4).reported_as("InboundNATRulesReady").needs(LOAD_BALANCING).shown_at("/properties/inboundNatRules");
    BASTION = Kind::top("Microsoft.Network/bastionHosts", "bastion host", NETWORK, 4).reported_as("BastionHostReady");
    PRIVATE_ENDPOINT = Kind::top("Microsoft.Network/privateEndpoints", "private endpoint", NETWORK, 4).reported_as("PrivateEndpointsReady").needs("subnet privateLinkServiceConnections manualPrivateLinkServiceConnections privateLinkServiceId ipConfigurations privateIPAddress");
    PRIVATE_LINK_SERVICE = Kind::top("Microsoft.Network/privateLinkServices", "Private Link service", NETWORK, 5).reported_as("PrivateLinksReady").needs("loadBalancerFrontendIpConfigurations ipConfigurations subnet privateIPAddress visibility autoApproval subscriptions enableProxyProtocol");
    NIC = Kind::top("Microsoft.Network/networkInterfaces", "network interface", NETWORK, 5).returned_by_put().reported_as("NetworkInterfacesReady").needs("ipConfigurations subnet loadBalancerBackendAddressPools");
    DNS_ZONE = Kind::top("Microsoft.Network/privateDnsZones", "private DNS zone", DNS, 1).reported_as("PrivateDNSZoneReady");
    /// A zone cannot be deleted while it has a link.
    DNS_LINK = Kind::top("Microsoft.Network/privateDnsZones/virtualNetworkLinks", "DNS link", DNS, 4).reported_as("PrivateDNSLinkReady");
    DNS_A = Kind::child("Microsoft.Network/privateDnsZones/A", "DNS record", DNS, 2).with_create_only().reported_as("PrivateDNSRecordReady").needs("aRecords aaaaRecords");
    DNS_AAAA = Kind::child("Microsoft.Network/privateDnsZones/AAAA", "DNS record", DNS, 2).with_create_only().reported_as("PrivateDNSRecordReady").needs("aRecords aaaaRecords");
    AVAILABILITY_SET = Kind::top("Microsoft.Compute/availabilitySets", "availability set", COMPUTE, 1).without_create_only().reported_as("AvailabilitySetReady");
    /// A VM's request creates its disks and cannot tag them.
    DISK = Kind::top("Microsoft.Compute/disks", "disk", "2024-03-02", 1).untagged().without_create_only().reported_as("DisksReady");
    /// Only the instance view says why a VM failed. Its Node is drained before it is deleted.
    VM = Kind { read_with_instance_view: true, force_deletion: true, ..Kind::top("Microsoft.Compute/virtualMachines", "virtual machine", COMPUTE, 6).reported_as("VMRunning") };
    /// Compute allows a VM and its extensions twelve reads a minute together.
    EXTENSION = Kind { read_with_parent: true, ..Kind::child("Microsoft.Compute/virtualMachines/extensions", "extension", COMPUTE, 6).reported_as("BootstrapSucceeded").shown_at("/resources") };
    RUN_COMMAND = Kind::child("Microsoft.Compute/virtualMachines/runCommands", "run command", COMPUTE, 6);
    SNAPSHOT = Kind::top("Microsoft.Compute/snapshots", "snapshot", "2024-03-02", 1).without_create_only();
    /// A gallery cannot be deleted while it has a definition, nor that while it has a version.
    /// It is compared with its versions, so it must be as fresh as they are.
    GALLERY = Kind::top("Microsoft.Compute/galleries", "gallery", GALLERIES, 1).without_create_only().never_listed();
    IMAGE_DEFINITION = Kind::top("Microsoft.Compute/galleries/images", "image definition", GALLERIES, 2).without_create_only();
    IMAGE_VERSION = Kind::top("Microsoft.Compute/galleries/images/versions", "image version", GALLERIES, 3).without_create_only();
    /// It is compared with its instances, so it must be as fresh as they are.
    SCALE_SET = Kind::top("Microsoft.Compute/virtualMachineScaleSets", "scale set", COMPUTE, 6).reported_as("ScaleSetRunning").never_listed();
    /// Of a scale set in Uniform mode. In Flexible mode instances are ordinary VMs.
    INSTANCE = Kind::child("Microsoft.Compute/virtualMachineScaleSets/virtualMachines", "instance", COMPUTE, 6).read_only();
    /// The list of a region's quotas, with how much of each is in use.
    USAGE = Kind::child("Microsoft.Compute/locations/usages", "quota", COMPUTE, 0).read_only();
    /// What it shows depends on the API version. Each try at a failed upgrade drains nodes.
    MANAGED_CLUSTER = Kind { disruptive_repair: true, ..Kind::top("Microsoft.ContainerService/managedClusters", "AKS cluster", AKS, 7).with_preview().reported_as("ManagedClusterRunning").never_listed() };
    AGENT_POOL = Kind::child("Microsoft.ContainerService/managedClusters/agentPools", "agent pool", AKS, 7).with_preview().reported_as("AgentPoolsReady");
    MAINTENANCE_CONFIGURATION = Kind::child("Microsoft.ContainerService/managedClusters/maintenanceConfigurations", "maintenance configuration", AKS, 7).read_only();
    TRUSTED_ACCESS = Kind::child("Microsoft.ContainerService/managedClusters/trustedAccessRoleBindings", "trusted access role binding", AKS, 7).read_only().needs("roles sourceResourceId");
    FLEET_MEMBER = Kind::child("Microsoft.ContainerService/fleets/members", "fleet member", "2025-03-01", 8).reported_as("FleetReady");
    CLUSTER_EXTENSION = Kind::child("Microsoft.KubernetesConfiguration/extensions", "cluster extension", "2023-05-01", 8).reported_as("AKSExtensionsReady");
    HEALTH = Kind::child("Microsoft.ResourceHealth/availabilityStatuses", "health report", "2022-10-01", 0).read_only();
    ROLE_ASSIGNMENT = Kind::top("Microsoft.Authorization/roleAssignments", "role assignment", "2022-04-01", 0).untagged().without_create_only().reported_as("RoleAssignmentReady");
}
