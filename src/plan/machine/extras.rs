//! What follows once a VM exists: its identity's roles and its extensions.

use uuid::Uuid;

use super::Input;
use crate::{
    api::{AzureMachineSpec, VmIdentity},
    arm::{Cloud, Id, kind},
    engine::{Observed, Plan, Problem, Reason, provisioning_state},
    plan::{Infra, invalid},
    services::{
        extension::{self, extension},
        role_assignment::{self, CONTRIBUTOR, role_assignment},
        sizes::Size,
        vm::{self, Live},
    },
};

pub(super) fn plan(plan: &mut Plan, input: &Input, seen: &Observed, live: Live, roles: Vec<Id>) {
    let spec = input.spec();
    let definition = match spec
        .system_assigned_identity_role
        .as_ref()
        .filter(|role| !role.definition_id.is_empty())
    {
        Some(role) => role.definition_id.clone(),
        None => format!(
            "/subscriptions/{}/providers/Microsoft.Authorization/roleDefinitions/{CONTRIBUTOR}",
            input.infra.subscription
        ),
    };
    let vm = input.names().vm();
    if let Some(principal) = live.principal() {
        for id in roles {
            let is_ours = seen
                .body(&id)
                .is_some_and(|live| role_assignment::is_for(live, principal));
            plan.add(
                role_assignment(id, &definition, principal)
                    .after([vm.clone()])
                    .adopt_if(is_ours),
            );
        }
    }
    if provisioning_state(live.0) == "Succeeded" {
        let system = (spec.identity == VmIdentity::SystemAssigned && live.principal().is_none())
            .then(|| "its system-assigned identity".into());
        let missing = vm::wanted_identities(spec)
            .filter(|id| !live.has_identity(id))
            .map(|id| format!("the {}", id.label()));
        plan.problems.extend(missing.chain(system).map(|what| {
            let message = format!("The {} lacks {what}. Assign it again, or delete the Machine so that it is replaced.", vm.label());
            Problem::new(Reason::UserAssignedIdentityMissing, message)
        }));
    }
    if spec.disable_extension_operations != Some(true) {
        extensions(plan, input, seen, &vm);
    }
}

fn extensions(plan: &mut Plan, input: &Input, seen: &Observed, vm: &Id) {
    let (spec, site) = (input.spec(), &input.infra.site);
    let custom: Vec<_> = spec
        .vm_extensions
        .iter()
        .map(|each| plan.add(extension(site, vm, each).adopt_if(true)))
        .collect();
    if spec.disable_vm_bootstrap_extension != Some(false) {
        return;
    }
    if input.infra.cloud != Cloud::Public {
        return plan.notes.push("spec.disableVMBootstrapExtension is false, but the extension exists only in AzurePublicCloud.".into());
    }
    // It holds the VM for up to five minutes, and the node may need the others to bootstrap.
    let before = custom.into_iter().filter(|id| {
        seen.body(id)
            .is_none_or(|live| provisioning_state(live) != "Failed")
    });
    let bootstrap = extension::bootstrap(
        spec.os_disk.is_windows(),
        input.size().is_some_and(Size::is_arm64),
    );
    // Its version follows from the size, which is not looked up for a running VM.
    plan.add(
        extension(site, vm, &bootstrap)
            .unwatched()
            .after(before)
            .adopt_if(true),
    );
}

/// Without a scope the role is given on the groups that the cloud provider works in, and not, as
/// CAPZ does, on the whole subscription.
pub(super) fn role_assignments(spec: &AzureMachineSpec, infra: &Infra) -> Result<Vec<Id>, Problem> {
    let Some(role) = spec
        .system_assigned_identity_role
        .as_ref()
        .filter(|_| spec.identity == VmIdentity::SystemAssigned)
    else {
        return Ok(Vec::new());
    };
    let at = |scope: Id, name: &str| scope.child(&kind::ROLE_ASSIGNMENT, name);
    if !role.scope.is_empty() {
        let scope = role
            .scope
            .parse()
            .map_err(|why| invalid(format!("spec.systemAssignedIdentityRole.scope {why}.")))?;
        return Ok(vec![at(scope, &role.name)]);
    }
    // A name is unique in the tenant, so the second assignment derives its own.
    let second = Uuid::new_v5(&Uuid::NAMESPACE_OID, role.name.as_bytes()).to_string();
    let network = (infra.vnet_group() != infra.group()).then(|| at(infra.vnet_group(), &second));
    Ok(std::iter::once(at(infra.group(), &role.name))
        .chain(network)
        .collect())
}
