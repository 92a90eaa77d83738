//! Every resource's next step, with those held back whose turn has not come. Pure.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    assess::{Step, assess},
    removal,
};
use crate::model::{Claim, Id, Intent, Observed, Plan, Problem, Resource, Verb};

/// What the engine remembers of its own writes.
#[derive(Default)]
pub(super) struct Activity {
    pub in_flight: BTreeMap<Id, Verb>,
    pub failing: BTreeSet<Id>,
}

pub(super) struct Decision {
    pub steps: BTreeMap<Id, Step>,
    /// What the ledger must say before any of the steps is taken.
    pub claims: BTreeMap<Id, Claim>,
    pub notes: Vec<String>,
}

pub(super) fn decide(plan: &Plan, observed: &Observed, activity: &Activity) -> Decision {
    let (mut steps, mut claims, mut notes) = (BTreeMap::new(), BTreeMap::new(), plan.notes.clone());
    // A ledger from a backup can claim what another cluster of our name has created since. Tags
    // show that, so a resource without them is deleted only once those with them have been read.
    let is_tagged = |id: &Id| id.kind().is_some_and(|kind| kind.tagged);
    let is_deleting = |it: &&Resource| it.intent == Intent::Absent;
    let deleting = || plan.resources.values().filter(is_deleting).map(|it| &it.id);
    let unread = deleting().find(|id| observed.body(id).is_err() && is_tagged(id));
    let is_stale = deleting().next().is_some()
        && observed
            .conflicting_instance(observed.claims().keys())
            .is_some();
    // A resource group takes with it what may still be in use. And without a complete ledger, a VM
    // may be the only evidence that its disks and role assignments are ours.
    let awaited = deleting().find(|id| observed.awaits_read(id));
    for (id, resource) in &plan.resources {
        // The unread resource may show that the ledger is ours after all, so every claim is kept.
        if let Some(first) = unread.filter(|_| is_stale && observed.body(id).is_ok()) {
            steps.insert(id.clone(), Step::Wait(Problem::waiting(id, first)));
            continue;
        }
        if is_stale && unread.is_none() && is_deleting(&resource) && !is_tagged(id) {
            steps.insert(id.clone(), Step::Done);
            claims.insert(id.clone(), None);
            continue;
        }
        // A read says little while our own write runs: some types are 404 until it ends.
        if let Some(verb) = activity.in_flight.get(id) {
            steps.insert(id.clone(), Step::Wait(Problem::in_progress(*verb, id)));
            continue;
        }
        let mut ancestors = std::iter::successors(id.parent(), Id::parent);
        if is_deleting(&resource)
            && observed.present(id).is_none()
            && let Some(parent) =
                ancestors.find(|it| activity.in_flight.get(it) == Some(&Verb::Delete))
        {
            steps.insert(id.clone(), Step::Wait(Problem::waiting(id, &parent)));
            continue;
        }
        let assessment = assess(resource, observed);
        steps.insert(id.clone(), assessment.step);
        claims.insert(id.clone(), assessment.claim);
        notes.extend(assessment.notes);
    }

    let removal = removal::Order::new(plan, observed, &steps, &activity.failing);
    let held: Vec<_> = steps
        .iter()
        .filter_map(|(id, step)| {
            let Step::Write(write) = step else {
                return None;
            };
            let resource = plan.resources.get(id)?;
            let why = match (write.verb, &plan.no_creation) {
                (Verb::Delete, _) => {
                    let needs_all = id.is_group() || observed.ledger.is_incomplete();
                    let first = unread
                        .filter(|_| !is_tagged(id))
                        .or(awaited.filter(|_| needs_all));
                    let first = first.filter(|_| is_deleting(&resource));
                    (first.map(|it| Problem::waiting(id, it))).or_else(|| removal.hold(id))
                }
                (Verb::Create, Some(why)) => Some(why.clone()),
                _ => unmet(resource, &steps).map(|other| Problem::waiting(id, &other)),
            };
            Some((id.clone(), write.verb, why.or(resource.held.clone())?))
        })
        .collect();
    for (id, verb, why) in held {
        if verb == Verb::Create {
            claims.remove(&id);
        }
        steps.insert(id, Step::Wait(why));
    }

    let mut ledger = observed.claims().clone();
    for (id, claim) in claims {
        match claim {
            Some(claim) => ledger.insert(id, claim),
            None => ledger.remove(&id),
        };
    }
    Decision {
        steps,
        claims: ledger,
        notes,
    }
}

/// The first dependency that is not ready. An id stands for the nearest planned resource that
/// holds it: a backend pool for its load balancer.
fn unmet(resource: &Resource, steps: &BTreeMap<Id, Step>) -> Option<Id> {
    resource.needs().into_iter().find_map(|needed| {
        let mut ancestors = std::iter::successors(Some(needed), Id::parent);
        let (id, step) = ancestors.find_map(|id| steps.get_key_value(&id))?;
        (!step.is_usable()).then(|| id.clone())
    })
}
