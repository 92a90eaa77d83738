//! What comes of the AKS kinds.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{
    audit::{Effects, Kind},
    kinds::{admit, specimens, templates},
};
use crate::{manifests::object, support::World};

pub const CLUSTER: Kind = Kind {
    name: "AzureManagedCluster",
    specimens: || vec![json!({ "controlPlaneEndpoint": { "host": "a.test", "port": 6443 } })],
    effects: |object| {
        let mut world = BUILT.clone();
        let effects = admit(&mut world, object)?;
        world.plan_managed_cluster();
        Some(effects.and(Ok(world.stored("AzureManagedCluster"))))
    },
    single_valued: &[],
    forbidden: &[],
};

pub const CLUSTER_TEMPLATE: Kind = Kind {
    name: "AzureManagedClusterTemplate",
    specimens: || vec![json!({ "template": { "spec": {} } })],
    effects: |object| admit(&mut World::default(), object),
    single_valued: &["template.spec"],
    forbidden: &[],
};

/// The types of a scope and of an identity, and a vault's access, go with other fields and cannot be
/// varied alone. `golden/aks.yaml` shows that they reach Azure.
pub const CONTROL_PLANE: Kind = Kind {
    name: "AzureManagedControlPlane",
    specimens: || specimens("control_plane"),
    effects: |object| {
        let mut world = World::default();
        Some(admit(&mut world, object)?.and_control_plane(&mut world))
    },
    single_valued: &[
        "extensions.scope.scopeType",
        "extensions.identity",
        "identity.type",
        "networkPluginMode",
        "securityProfile.azureKeyVaultKms.keyVaultNetworkAccess",
    ],
    forbidden: &[],
};

pub const CONTROL_PLANE_TEMPLATE: Kind = Kind {
    name: "AzureManagedControlPlaneTemplate",
    specimens: || templates("control_plane").collect(),
    effects: |object| {
        let mut world = World::default();
        let effects = admit_template(&mut world, object)?;
        Some(effects.and_control_plane(&mut world))
    },
    single_valued: &[
        "template.spec.extensions.scope.scopeType",
        "template.spec.extensions.identity",
        "template.spec.identity.type",
        "template.spec.networkPluginMode",
        "template.spec.securityProfile.azureKeyVaultKms.keyVaultNetworkAccess",
    ],
    forbidden: &[],
};

pub const POOL: Kind = Kind {
    name: "AzureManagedMachinePool",
    specimens: || specimens("agent_pool"),
    effects: |object| {
        let mut world = BUILT.clone();
        Some(admit(&mut world, object)?.and_plan(world.plan_agent_pool()))
    },
    single_valued: &[],
    forbidden: &[],
};

pub const POOL_TEMPLATE: Kind = Kind {
    name: "AzureManagedMachinePoolTemplate",
    specimens: || templates("agent_pool").collect(),
    effects: |object| {
        let mut world = BUILT.clone();
        Some(admit_template(&mut world, object)?.and_plan(world.plan_agent_pool()))
    },
    single_valued: &[],
    forbidden: &[],
};

/// A cluster that is up, with two more subnets.
pub static BUILT: LazyLock<World> = LazyLock::new(|| {
    let mut world = World::default();
    world.apply(&object("AzureManagedControlPlane", ""));
    assert!(world.plan_control_plane().is_converged());
    for name in ["nodes-1", "nodes-2"] {
        let subnet = world.aks().unwrap().subnet(name);
        world.azure.patch(subnet, &json!({}));
    }
    world
});

/// Admits a template, and the object that is made from it.
fn admit_template(world: &mut World, template: &Value) -> Option<Effects> {
    let effects = admit(world, template)?;
    let made = world.instance_of(template["kind"].as_str().unwrap());
    admit(world, &made).map(|_| effects)
}

impl Effects {
    fn and_control_plane(self, world: &mut World) -> Self {
        let access = world
            .aks()
            .map(|aks| (aks.preview_version().map(str::to_owned), aks.origin));
        self.and_plan(world.plan_control_plane()).and(access)
    }
}
