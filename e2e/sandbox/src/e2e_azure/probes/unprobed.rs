//! The open questions about Azure that this command cannot answer.

use super::{UNRECORDED, UPDATES};

/// Each as its topic, the question, and why it is not probed.
pub const UNPROBED: &[[&str; 3]] = &[
    [
        UNRECORDED,
        "How Azure answers when a token bucket is empty",
        "Emptying one would throttle the subscription's other users. A 429 that the run met is in the recording",
    ],
    [
        UNRECORDED,
        "Quota and allocation failures",
        "They take more VMs than the quota, or a region that is out of capacity",
    ],
    [
        UNRECORDED,
        "Sign-in with a certificate or a federated token",
        "The command has only a client secret",
    ],
    [
        UPDATES,
        "Whether each identity in a body is checked for `assign/action`",
        "It takes an identity that the principal may not assign. The probes show whether a PUT can leave identities out",
    ],
    [
        UPDATES,
        "The certificate chain of a `UserAssignedIdentityCredential`",
        "Only Microsoft's own services are issued such credentials",
    ],
    [
        "Tags",
        "Whether a new tag runs an extension again, and whether the NICs and disks of a new Flexible instance get the scale set's tags",
        "The steps edit tags, and the recording shows what Azure then holds. No extension of the run does anything that can be seen",
    ],
    [
        "What AKS keeps and clears",
        "Whether an update of an autoscaled pool keeps the count that it omits",
        "The run's pools have no autoscaler, which only pending pods would make act",
    ],
    [
        "Things that are only named",
        "Disk encryption sets, capacity reservations, storage accounts and private link services",
        "The run creates none: each needs further resources, and a key vault outlives its resource group. The steps do use two images and run an extension",
    ],
    [
        "What AKS keeps and clears",
        "The other profiles, which properties are immutable, fleets, cluster extensions and Resource Health",
        "Each update of a cluster takes minutes, so one profile and a pool's labels stand for the rest",
    ],
    [
        "What AKS keeps and clears",
        "Whether an API server takes the kubeconfig, and which Entra tokens it takes",
        "The command connects to nothing but its two endpoints",
    ],
    [
        "Image caching",
        "The part of the script that needs systemd and containerd, whether a cached image boots and joins, and how long all that takes",
        "A run needs a pool with two ready Nodes",
    ],
    [
        "In-place updates",
        "Whether a disk grows under every VM size",
        "One run tries one size. Choose another with `--vm-size`",
    ],
    [
        "Roles",
        "Whether the role from `capz role` is enough",
        "Creating and assigning a role takes more than Contributor, and changes the subscription outside the run's resource groups",
    ],
    [
        "The list of a resource group",
        "Whether it leaves out what the caller may not read",
        "It takes a second principal with fewer rights",
    ],
    [
        "The list of a resource group",
        "What the cloud provider's load balancers and public IPs look like",
        "No cloud provider runs in the cluster",
    ],
    [
        "Real nodes",
        "Whether a pool's scale-down drains a Node first",
        "Cluster API gives a pool no Machines while it cannot reach the cluster, so the command deletes the AzureMachinePoolMachine itself",
    ],
    [
        "Real nodes",
        "Whether a CNI, the cloud provider and Windows accept what they are given, and whether IPv6 and routes carry traffic",
        "The VMs boot with empty bootstrap data, and join no cluster",
    ],
    [
        "The sovereign clouds and edge zones",
        "Whether the provider works there",
        "A run shows only the cloud of its endpoints, and uses no edge zone",
    ],
    [
        "Managed identities",
        "Sign-in through the metadata service",
        "It takes a management cluster on an Azure VM",
    ],
    [
        "The first steps",
        "Whether they work with `az`, kind and the add-on charts",
        "They take a container engine and a cluster with Nodes",
    ],
];
