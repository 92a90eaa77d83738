//! What follows once a VM exists: its identity's roles and its extensions.

use super::Input;
use crate::{
    api::VmIdentity,
    arm::{Cloud, Id},
    engine::{Observed, Plan, Problem, Reason, provisioning_state},
    plan::roles,
    services::{
        extension::{self, extension},
        sizes::Size,
        vm::Live,
        vm_profile,
    },
};

pub(super) fn plan(plan: &mut Plan, input: &Input, seen: &Observed, live: Live, roles: Vec<Id>) {
    let spec = input.spec();
    let vm = input.names().vm();
    if let Some(principal) = live.principal() {
        for id in roles {
            plan.add(roles::assignment(id, spec, input.infra, principal, seen).after([vm.clone()]));
        }
    }
    if provisioning_state(live.0) == "Succeeded" {
        let system = (spec.identity == VmIdentity::SystemAssigned && live.principal().is_none())
            .then(|| "its system-assigned identity".into());
        let missing = vm_profile::wanted_identities(spec)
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
