//! What the gate `InPlaceUpdates` keeps true of the data disks of a machine that exists.

use super::Input;
use crate::{
    model::{Id, Intent, Observation, Observed, Plan, Resource},
    services::vm::{self, Live},
};

/// Adds the data disks that are unread or have to grow, and returns the latter.
pub(super) fn data_disks(
    plan: &mut Plan,
    input: &Input,
    observed: &Observed,
    live: Live,
) -> Vec<Id> {
    let mut growing = Vec::new();
    for (id, spec) in input.names().data_disks() {
        if observed.get(&id) == Observation::Unread {
            // The disk size in the VM's body is missing while it is deallocated.
            plan.replace(Resource::new(id, Intent::ReadOnly));
        } else if let Some(disk) = vm::growing_disk(&id, spec.disk_size_gb, observed) {
            plan.replace(disk.adopt_if(live.has_disk(id.name())));
            growing.push(id);
        }
    }
    growing
}
