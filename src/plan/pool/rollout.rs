//! Which instances go, and how many are added: the whole of scaling and rolling.
//!
//! A step rests on nothing but what exists now, so it holds across restarts and may be repeated.
//! It never takes the instances, counting those that are being drained, above `replicas + surge`,
//! and never removes a ready one that `replicas - unavailable` needs, unless someone marked it.

use crate::api::{DeletePolicy, RollingUpdate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub replicas: usize,
    pub surge: usize,
    pub unavailable: usize,
    pub policy: DeletePolicy,
}

impl Limits {
    /// A limit that cannot be read allows nothing.
    pub fn new(replicas: usize, given: &RollingUpdate) -> Self {
        Self {
            replicas,
            surge: given.max_surge.rounded_up(replicas).unwrap_or_default(),
            unavailable: given
                .max_unavailable
                .rounded_down(replicas)
                .unwrap_or_default(),
            policy: given.delete_policy,
        }
    }

    pub fn allow_replacing(&self) -> bool {
        self.surge > 0 || self.unavailable > 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Candidate {
    /// Its Node is ready.
    pub ready: bool,
    pub outdated: bool,
    /// It is being drained or deleted.
    pub leaving: bool,
    /// It goes whatever the limits say: someone marked it, it was evicted, or it failed without
    /// ever running.
    pub to_delete: bool,
    /// It is out of service for a while, and is the last to go.
    pub shielded: bool,
    /// A fixed random number, for that policy.
    pub random_key: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// Positions among the candidates.
    pub remove: Vec<usize>,
    pub add: usize,
}

/// `candidates` are the instances from the oldest to the newest. `coming` more have been asked
/// for, and are not to be seen yet.
pub fn step(limits: &Limits, candidates: &[Candidate], coming: usize) -> Step {
    let mut present: Vec<_> = candidates
        .iter()
        .enumerate()
        .filter(|(_, it)| !it.leaving)
        .collect();
    match limits.policy {
        DeletePolicy::Oldest => {}
        DeletePolicy::Newest => present.reverse(),
        DeletePolicy::Random => present.sort_by_key(|(_, it)| it.random_key),
    }
    present.sort_by_key(|(_, it)| (it.shielded, it.ready));
    let (to_delete, staying): (Vec<_>, Vec<_>) =
        present.into_iter().partition(|(_, it)| it.to_delete);
    let (old, current): (Vec<_>, Vec<_>) = staying.into_iter().partition(|(_, it)| it.outdated);
    let ready = current.iter().filter(|(_, it)| it.ready).count();

    // An outdated instance counts even if it is not ready: if the Nodes merely cannot be seen,
    // they must not all go at once.
    let floor = limits.replicas.saturating_sub(limits.unavailable);
    let old_kept = old.len().min(floor.saturating_sub(ready));
    let ceiling = limits.replicas.saturating_add(limits.surge);
    let current_kept = current.len().min(limits.replicas).min(ceiling - old_kept);

    // Whoever marks an instance is about to lower the replicas, so its successor waits until it
    // is gone.
    let vacating = candidates.iter().filter(|it| it.to_delete).count();
    let missing = limits
        .replicas
        .saturating_sub(current.len() + vacating + coming);
    let room = ceiling.saturating_sub(candidates.len() + coming);

    let removed = to_delete
        .iter()
        .chain(old.iter().take(old.len() - old_kept))
        .chain(current.iter().take(current.len() - current_kept));
    // The ready ones stand in for one that is shielded. So none is replaced meanwhile, and only
    // those go that the replicas can do without.
    let is_short = candidates.iter().any(|it| it.shielded && !it.leaving);
    let serving = current.iter().filter(|(_, it)| it.ready && !it.shielded);
    let spare = serving.count().saturating_sub(limits.replicas.max(1));
    let mut spare = 0..spare;
    let removed = removed.filter(|(_, it)| match () {
        _ if it.to_delete || !is_short => true,
        _ if it.shielded => false,
        _ => !it.ready || (!it.outdated && spare.next().is_some()),
    });
    Step {
        remove: removed.map(|(at, _)| *at).collect(),
        add: missing.min(room),
    }
}
