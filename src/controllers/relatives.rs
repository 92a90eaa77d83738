//! The other objects that a cluster must wait for, before it begins and before it is deleted.

use std::collections::BTreeSet;

use kube::{ResourceExt, runtime::reflector::Store};

use super::{
    context::namespace,
    lifecycle::{Managed, has_finalizer},
    subject::ledger_of,
};
use crate::{
    arm::Id,
    engine::{Problem, Reason},
    plan::Namesake,
};

/// Refuses to start what would take another cluster's resources. `stake` tells an object's
/// foundations, and whether it is ready.
pub fn may_begin<K: Managed>(
    store: &Store<K>,
    object: &K,
    stake: impl Fn(&K) -> (Vec<Id>, bool),
) -> Result<(), Problem> {
    let namesake = |it: &K| {
        let (foundations, is_ready) = stake(it);
        Namesake {
            foundations,
            seniority: (it.creation_timestamp().map(|it| it.0), it.uid()),
            is_ready,
            ledger: ledger_of(it).unwrap_or_default(),
        }
    };
    let others = store.state_filter(|other| {
        other.cluster_name() == object.cluster_name() && namespace(other) != namespace(object)
    });
    let mut others = others.iter();
    let objection = others.find_map(|other| namesake(other).objection(&namesake(object)));
    objection.map_or(Ok(()), Err)
}

/// Deleting the network or the group would take running machines with it.
pub fn all_gone<K: Managed>(
    store: &Store<K>,
    object: &impl kube::Resource,
    cluster: &str,
) -> Result<(), Problem> {
    let holds_out = |member: &K| {
        namespace(member) == namespace(object)
            && member.cluster_name() == Some(cluster)
            && has_finalizer(member)
    };
    let members = store.state_filter(holds_out);
    let names: BTreeSet<_> = members.iter().map(|member| member.name_any()).collect();
    match names.first() {
        None => Ok(()),
        Some(first) => Err(Problem::new(
            Reason::WaitingForMachines,
            format!(
                "Nothing is deleted while the cluster has {}s ({}, such as {first}). Delete the Cluster to remove them.",
                K::kind(&()),
                names.len()
            ),
        )),
    }
}
