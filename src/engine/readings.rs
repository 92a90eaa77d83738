//! The readings of one pass, and where they come from.
//!
//! A *provisional* reading is not a read of the resource for this pass: it comes from a shared list,
//! from the last pass, from the resource's parent, or from the answer to its creation. Such readings
//! may show that all is well, or that a creation can go on. A resource is itself read before it is
//! claimed or created, and anything else (an update, a deletion, a problem) is decided again on direct
//! reads alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::future::join_all;
use serde_json::Value;
use tokio::time::Instant;

use super::{
    Engine, Job, Owner,
    absence::{self, Verdict},
    assess::{Step, to_read},
    carried::{CarriedReading, CarriedReadings},
    decide::{Activity, Decision},
    planning::Observer,
};
use crate::{
    arm::Client,
    model::{
        Error, ErrorClass, Id, Intent, Listing, Observation, Observed, Plan, Reason, Resource,
        Verb, kind,
        observed::{LastWrite, Reading, child_in},
    },
};

/// What the pass expects, which says where provisional readings may come from.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Nothing has changed: from shared lists.
    Resync,
    /// Resources are being created: from the last pass, from parents and from answers.
    Creation,
    Direct,
}

pub(super) struct Readings<'a> {
    engine: &'a Engine,
    pub owner: Owner,
    pub client: Client,
    pub observed: Observed,
    /// Our own writes, as they were when the last plan was read.
    pub activity: Activity,
    is_up_to_date: bool,
    mode: Mode,
    begun: Instant,
    carried: CarriedReadings,
    provisional: BTreeSet<Id>,
    /// What is about to be claimed or created, and so is read directly.
    due: BTreeSet<Id>,
}

impl Observer for Readings<'_> {
    fn observed(&mut self) -> &mut Observed {
        self.observed.last_writes = self.engine.attempts.last_writes(&self.owner.key);
        &mut self.observed
    }

    async fn read(&mut self, plan: &Plan) -> bool {
        // Taken before stale readings are dropped, so no write can end unseen between the two.
        self.activity = self.activity(plan);
        let resources = || plan.resources.values();
        let is_creation = |it: &LastWrite| it.failure.is_none() && it.fields.is_empty();
        let is_creating = || {
            resources().all(can_be_created) && self.observed.last_writes.values().all(is_creation)
        };
        // What is judged together with a fresh collection must be as fresh itself.
        let needs_direct = resources().any(|it| it.listing.is_some())
            || (self.mode == Mode::Creation && !is_creating());
        (needs_direct && self.read_directly()) || self.drop_stale() || self.read_unread(plan).await
    }
}

fn can_be_created(resource: &Resource) -> bool {
    !matches!(
        resource.intent,
        Intent::Absent | Intent::Released | Intent::Action
    )
}

/// Whether all that is left to do is to create resources and to wait for that.
pub(super) fn only_creates(plan: &Plan, observed: &Observed, decision: &Decision) -> bool {
    let is_of_creation = |step: &Step| match step {
        Step::Done | Step::Settling => true,
        Step::Write(write) => write.verb == Verb::Create,
        Step::Wait(problem) => matches!(
            problem.reason,
            Reason::Creating | Reason::WaitingForDependency
        ),
    };
    plan.problems.is_empty()
        && plan.resources.values().all(can_be_created)
        && decision.steps.values().all(is_of_creation)
        && (observed.claims().keys()).all(|id| decision.claims.contains_key(id))
}

impl<'a> Readings<'a> {
    pub fn new(engine: &'a Engine, job: Job) -> Self {
        let mut carried = engine.carried.take(&job.owner.key, &job.client);
        // A shared list is read by one principal, at the type's own API version.
        let mode = if job.client.has_routes() {
            Mode::Direct
        } else if job.is_up_to_date {
            Mode::Resync
        } else {
            Mode::Creation
        };
        carried.retain(|id, it| mode == Mode::Creation && !engine.locks.is_stale(id, it.tick));
        let mut observed = Observed::new(job.ownership_tag, job.ledger);
        let recent = (carried.iter()).filter_map(|(id, it)| Some((id.clone(), it.reading()?)));
        observed.readings.extend(recent);
        Self {
            engine,
            owner: job.owner,
            client: job.client,
            provisional: observed.readings.keys().cloned().collect(),
            observed,
            activity: Activity::default(),
            is_up_to_date: job.is_up_to_date,
            mode,
            begun: Instant::now(),
            carried,
            due: BTreeSet::new(),
        }
    }

    pub fn is_provisional(&self, id: &Id) -> bool {
        self.provisional.contains(id)
    }

    /// Drops the provisional readings on which this decision may not rest, and says whether there
    /// were any. The plan is then made again.
    pub async fn drop_insufficient(&mut self, plan: &Plan, decision: &Decision) -> bool {
        let is_quiet = || {
            decision.claims == *self.observed.claims()
                && decision.steps.values().all(|it| matches!(it, Step::Done))
        };
        match self.mode {
            Mode::Resync if is_quiet() => false,
            Mode::Creation if only_creates(plan, &self.observed, decision) => {
                let due = self.due(decision);
                due.iter().for_each(|id| self.forget(id));
                self.due.extend(due.iter().cloned());
                if !due.is_empty() {
                    self.read_unread(plan).await;
                }
                !due.is_empty()
            }
            _ => self.read_directly(),
        }
    }

    /// Of the provisional readings, those of what gets its first claim, or the next write under its root.
    fn due(&self, Decision { steps, claims, .. }: &Decision) -> Vec<Id> {
        let mut next_writes = BTreeMap::new();
        for (id, _) in steps.iter().filter(|it| matches!(it.1, Step::Write(_))) {
            next_writes.entry(id.root()).or_insert(id);
        }
        let is_free = |id: &&Id| self.engine.locks.holder(id, &self.owner).is_none();
        let next_writes = next_writes.into_values();
        let next_writes = next_writes.filter(|id| self.is_provisional(id));
        let is_new = |id: &&Id| self.is_provisional(id) && !self.observed.claims().contains_key(id);
        let new_claims = claims.keys().filter(is_new);
        (new_claims.chain(next_writes.filter(is_free)).cloned()).collect()
    }

    /// Takes no more provisional readings and drops those that it has. Says whether it had any.
    fn read_directly(&mut self) -> bool {
        self.mode = Mode::Direct;
        let dropped = self.provisional.clone();
        dropped.iter().for_each(|id| self.forget(id));
        !dropped.is_empty()
    }

    fn forget(&mut self, id: &Id) {
        self.observed.readings.remove(id);
        self.provisional.remove(id);
        self.carried.remove(id);
    }

    /// Takes the answer to a creation in place of a read.
    pub fn take_created(&mut self, id: &Id, reading: Reading) {
        if self.mode == Mode::Creation {
            self.take_provisional(id, reading);
        }
    }

    /// For a reading that is as new as this pass, and so may be carried to the next.
    fn take_provisional(&mut self, id: &Id, reading: Reading) {
        self.forget(id);
        let carried = CarriedReading::of(id, &reading, self.begun);
        self.carried.extend(carried.map(|it| (id.clone(), it)));
        self.provisional.insert(id.clone());
        self.observed.readings.insert(id.clone(), reading);
    }

    pub fn clear(&mut self) {
        self.read_directly();
        self.observed.readings.clear();
    }

    /// Leaves the readings to the owner's next pass. None becomes younger by that.
    pub fn carry(&mut self, plan: &Plan) {
        let mut carried = CarriedReadings::new();
        // No lock tells when a write to another resource creates or changes one, as a VM's does a disk.
        let keeps = |id: &Id| match plan.resources.get(id).map(|it| it.intent) {
            Some(Intent::Owned | Intent::OwnedOrUnmanaged) => true,
            Some(Intent::Implicit) | None => false,
            Some(_) => self.observed.present(id).is_some(),
        };
        for (id, reading) in self.observed.readings.iter().filter(|it| keeps(it.0)) {
            let reading = match self.provisional.contains(id) {
                true => self.carried.remove(id),
                false => CarriedReading::of(id, reading, self.begun),
            };
            carried.extend(reading.map(|it| (id.clone(), it)));
        }
        (self.engine.carried).keep(&self.owner.key, &self.client, carried);
    }

    fn activity(&self, plan: &Plan) -> Activity {
        let written = plan
            .resources
            .values()
            .filter(|resource| resource.intent.writes());
        let in_flight = written.filter_map(|Resource { id, .. }| {
            Some((id.clone(), self.engine.locks.in_flight(id, &self.owner)?))
        });
        Activity {
            in_flight: in_flight.collect(),
            failing: self.engine.attempts.failing(&self.owner.key),
        }
    }

    fn drop_stale(&mut self) -> bool {
        let readings = self.observed.readings.iter();
        let stale = readings.filter(|(id, it)| self.engine.locks.is_stale(id, it.tick));
        let stale: Vec<_> = stale.map(|(id, _)| id.clone()).collect();
        stale.iter().for_each(|id| self.forget(id));
        !stale.is_empty()
    }

    /// Reads all that the plan names and that is unread, and says whether there was any.
    async fn read_unread(&mut self, plan: &Plan) -> bool {
        let mut unread = to_read(plan, &self.observed);
        let has_unread = !unread.is_empty();
        if self.mode == Mode::Creation {
            let ids: BTreeSet<_> = unread.iter().map(|it| it.id.clone()).collect();
            unread.retain(|it| {
                let parent = showing_parent(&it.id).or_else(|| self.unclaimed_group_of(it));
                parent.is_none_or(|parent| !ids.contains(&parent))
            });
            unread.retain(|it| !self.infer_absence(it));
        }
        let readings = join_all(unread.iter().map(|resource| self.read_one(resource))).await;
        let mut direct = Vec::new();
        for (resource, (reading, is_provisional)) in unread.iter().zip(readings) {
            match is_provisional {
                true => drop(self.provisional.insert(resource.id.clone())),
                false => direct.push((resource, reading.tick)),
            }
            self.observed.readings.insert(resource.id.clone(), reading);
        }
        let (absences, locks) = (&self.engine.absences, &self.engine.locks);
        for resource in unread.iter().filter(|it| self.is_provisional(&it.id)) {
            if self.observed.present(&resource.id).is_some() {
                absences.may_exist(&self.owner.key, &resource.id);
            }
        }
        for (resource, tick) in direct {
            match self.observed.get(&resource.id) {
                Observation::Absent => self.judge_absence(resource),
                Observation::Present(_) if !locks.is_stale(&resource.id, tick) => {
                    absences.may_exist(&self.owner.key, &resource.id)
                }
                _ => {}
            }
        }
        has_unread
    }

    /// The resource group of a resource that we may create, if we have yet to claim that group.
    fn unclaimed_group_of(&self, resource: &Resource) -> Option<Id> {
        let Resource { id, intent, .. } = resource;
        let group = id.parent().filter(Id::is_group)?;
        let is_new = matches!(intent, Intent::Owned | Intent::OwnedOrUnmanaged)
            && !self.observed.claims().contains_key(&group)
            && !self.due.contains(id)
            && !absence::matters(resource, &self.observed, self.is_up_to_date);
        is_new.then_some(group)
    }

    /// Takes a resource for absent if this pass has found its resource group to be. Says whether it has.
    fn infer_absence(&mut self, resource: &Resource) -> bool {
        let group = self.unclaimed_group_of(resource);
        let group = group.filter(|it| !self.is_provisional(it));
        let reading = group.and_then(|it| self.observed.readings.get(&it));
        let Some(absent) = reading.filter(|it| matches!(it.result, Ok(None))) else {
            return false;
        };
        self.take_provisional(&resource.id, absent.clone());
        true
    }

    /// A 404 that is not believed becomes a read that failed, before any planner sees it.
    fn judge_absence(&mut self, resource: &Resource) {
        let (absences, id) = (&self.engine.absences, &resource.id);
        let owner = &self.owner.key;
        match absences.judge(owner, resource, &self.observed, self.is_up_to_date) {
            Verdict::Believed => {}
            Verdict::DeleteAnyway => drop(self.observed.undeleted.insert(id.clone())),
            Verdict::Doubted(error) => {
                let reading = self.observed.readings.entry(id.clone());
                reading.and_modify(|reading| reading.result = Err(error));
            }
        }
    }

    /// A resource may have been read before the plan said that it is to be deleted.
    pub fn mark_due_deletes(&mut self, plan: &Plan) {
        self.observed.undeleted.clear();
        for resource in plan.resources.values() {
            if resource.intent == Intent::Absent
                && self.observed.get(&resource.id) == Observation::Absent
            {
                self.judge_absence(resource);
            }
        }
    }

    /// Also says whether the reading is provisional.
    async fn read_one(&self, resource: &Resource) -> (Reading, bool) {
        let id = &resource.id;
        let provisional = match self.mode {
            Mode::Resync => self.listed(resource).await,
            Mode::Creation if !self.due.contains(id) => match self.in_parent(resource) {
                None if self.is_worth_a_list(resource) => self.listed(resource).await,
                shown => shown,
            },
            _ => None,
        };
        if let Some(reading) = provisional {
            return (reading, true);
        }
        if let Some(shown) = self.observed.shown_in_parent(id) {
            let is_provisional = id.parent().is_some_and(|it| self.is_provisional(&it));
            if !(is_provisional && self.due.contains(id)) {
                return (shown, is_provisional);
            }
        }
        let tick = self.engine.locks.now();
        let result = fetch(&self.client, resource).await;
        let result = result.and_then(|body| self.engine.overwritten.check(id, body));
        (Reading { tick, result }, false)
    }

    /// One list renews all of a type's carried readings, or shows their subnet to many new machines.
    fn is_worth_a_list(&self, Resource { id, intent, .. }: &Resource) -> bool {
        self.carried.get(id).is_some_and(|it| it.was_present())
            || (id.is(&kind::SUBNET) && !intent.writes())
    }

    async fn listed(&self, Resource { id, viewed, .. }: &Resource) -> Option<Reading> {
        let Engine { lists, locks, .. } = self.engine;
        let listed = lists.find(&self.client, id, locks.now()).await?;
        let is_enough = !locks.is_stale(id, listed.tick)
            && (!viewed || lists.is_running(&self.client, id, locks.now()).await);
        is_enough.then_some(listed)
    }

    /// A child as its parent shows it, or its absence there if believing that can do no harm.
    fn in_parent(&self, resource: &Resource) -> Option<Reading> {
        let parent = showing_parent(&resource.id)?;
        let live = self.observed.body(&parent).ok()?;
        let child = live.and_then(|it| child_in(it, &resource.id));
        let is_enough = match child {
            Some(body) => body["properties"]["provisioningState"].is_string(),
            None => !absence::matters(resource, &self.observed, self.is_up_to_date),
        };
        let tick = self.observed.readings.get(&parent)?.tick;
        let result = Ok(child.cloned().map(Arc::new));
        is_enough.then_some(Reading { tick, result })
    }
}

/// The parent whose body shows this resource, for a type that is otherwise read by itself.
fn showing_parent(id: &Id) -> Option<Id> {
    let kind = id.kind()?;
    (kind.in_parent.is_some() && !kind.read_with_parent).then(|| id.parent())?
}

/// Asks Azure for a resource, or for the collection that it stands for.
pub(super) async fn fetch(
    client: &Client,
    resource: &Resource,
) -> Result<Option<Arc<Value>>, Error> {
    let client = client.route(&resource.id);
    let body = match &resource.listing {
        None if resource.viewed => client.view(&resource.id).await,
        None => client.get(&resource.id).await,
        Some(Listing { path, query }) => {
            let version = resource.id.kind().map_or("", |kind| kind.api_version);
            match client.list(path, version, query).await {
                Err(error) if error.class == ErrorClass::Absent => Ok(None),
                members => members.map(|members| Some(Value::Array(members))),
            }
        }
    };
    body.map(|body| body.map(Arc::new))
}
