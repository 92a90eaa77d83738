//! One pass over one object: read, decide, record, write, and again while that gets anywhere.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use tokio::time::Instant;
use tracing::{Instrument, Span, field::Empty};

use super::{
    Engine, Job, LedgerStore,
    absence::Deletion,
    assess::{Step, Write},
    decide::{Activity, Decision, decide},
    locks::{Guard, Refusal},
    overwritten,
    planning::{MAX_ROUNDS, PlanFn, plan_and_read},
    readings::{Readings, only_creates},
};
use crate::{
    arm::Accepted,
    model::{
        Change, ErrorClass, Id, Plan, Problem, Reason, Report, Request, Resource, Verb,
        observed::Reading,
    },
    telemetry::metrics::METRICS,
};

/// How soon to look at what is under way without an operation of ours to follow.
const POLL: Duration = Duration::from_secs(5);
/// How soon to see whether someone has cleared a stall in Azure.
const STALL_POLL: Duration = Duration::from_secs(60);

pub(super) struct Pass<'a> {
    engine: &'a Engine,
    readings: Readings<'a>,
    changes: Vec<Change>,
}

/// What one wave leaves to report.
#[derive(Default)]
struct Wave {
    problems: BTreeMap<Id, Problem>,
    retry_after: Option<Duration>,
    /// Whether something ended, so that another wave may get further.
    again: bool,
    /// Whether a write rested on a list that another write has overtaken.
    has_stale_list: bool,
}

/// What has come of one request.
struct Sent {
    /// If Azure has accepted it.
    change: Option<Change>,
    has_ended: bool,
    /// The new resource, if the answer shows it.
    created: Option<Reading>,
}

impl Wave {
    fn retry(&mut self, after: Duration) {
        self.retry_after = Some(self.retry_after.map_or(after, |other| other.min(after)));
    }
}

impl<'a> Pass<'a> {
    pub fn new(engine: &'a Engine, job: Job) -> Self {
        Self {
            engine,
            readings: Readings::new(engine, job),
            changes: Vec::new(),
        }
    }

    pub async fn run<J: LedgerStore>(
        mut self,
        store: &mut J,
        planner: PlanFn<'_>,
    ) -> Result<Report, J::Error> {
        let (mut waves, mut stored_instance) = (0, self.readings.observed.ledger.instance);
        loop {
            waves += 1;
            let readings = &mut self.readings;
            let plan = plan_and_read(readings, planner).await;
            let activity = std::mem::take(&mut readings.activity);
            if let Some(instance) = readings.observed.ledger.instance
                && stored_instance.replace(instance) != Some(instance)
            {
                store.record(&readings.observed.ledger);
                store.commit().await?;
                tracing::info!(%instance, "adopted the resources of another cluster of this name");
            }
            readings.mark_due_deletes(&plan);
            let decision = decide(&plan, &readings.observed, &activity);
            if readings.drop_insufficient(&plan, &decision).await {
                continue;
            }
            let is_creating = only_creates(&plan, &readings.observed, &decision);
            let Decision {
                steps,
                claims,
                notes,
            } = decision;
            if claims != *readings.observed.claims() {
                readings.observed.ledger.claims = claims;
                store.record(&readings.observed.ledger);
            }
            if steps.values().any(|step| matches!(step, Step::Write(_))) {
                store.commit().await?;
            }
            let mut wave = self.act(&plan, steps, &activity).await;
            if wave.has_stale_list && waves < MAX_ROUNDS {
                self.readings.clear();
            }
            if wave.again && waves < MAX_ROUNDS {
                continue;
            }
            if waves >= MAX_ROUNDS {
                wave.retry(POLL);
            }
            if is_creating && !wave.problems.is_empty() {
                self.readings.carry(&plan);
            }
            return Ok(self.report(plan, notes, wave));
        }
    }

    async fn act(&mut self, plan: &Plan, steps: BTreeMap<Id, Step>, activity: &Activity) -> Wave {
        let mut wave = Wave::default();
        let mut sends = Vec::new();
        for (id, step) in steps {
            match (step, plan.resources.get(&id)) {
                (Step::Done, _) | (_, None) => {}
                (Step::Settling, _) => wave.retry(POLL * 2),
                (Step::Wait(problem), Some(resource)) => {
                    if let Some(after) = self.retry_delay(&id, &problem, activity) {
                        wave.retry(after);
                    }
                    wave.problems.insert(id, self.with_cause(resource, problem));
                }
                (Step::Write(write), Some(resource)) => {
                    let (change, root) = (write.change(&id), id.root());
                    let mut problem = Problem::in_progress(write.verb, &id);
                    if let Some((why, left)) = self.engine.attempts.hold(
                        &self.readings.owner.key,
                        resource.fingerprint(),
                        &change,
                    ) {
                        wave.retry(if why.reason == Reason::NotConverging {
                            left.min(STALL_POLL)
                        } else {
                            left
                        });
                        problem = why;
                    } else if self.readings.is_provisional(&id) {
                        // Another write is ahead of it under this root, and brings the next pass.
                        if let Some(other) = self.engine.locks.holder(&id, &self.readings.owner) {
                            problem = Problem::waiting(&id, &other);
                        }
                    } else {
                        match self.acquire(resource, write.verb) {
                            Ok(guard) => sends.push(self.send(resource, write, change, guard)),
                            Err(Refusal::Busy(other)) => problem = Problem::waiting(&id, &other),
                            Err(Refusal::Stale) => {
                                wave.again = true;
                                let mut own = self.readings.observed.readings_under(&root);
                                wave.has_stale_list |= own.next().is_none();
                            }
                        }
                    }
                    wave.problems.insert(id, self.with_cause(resource, problem));
                }
            }
        }
        for sent in join_all(sends).await {
            wave.again |= sent.has_ended;
            if let Some((change, reading)) = sent.change.as_ref().zip(sent.created) {
                self.readings.take_created(&change.id, reading);
            }
            self.changes.extend(sent.change);
        }
        wave
    }

    /// How soon a wait needs another look, unless something else will bring one.
    fn retry_delay(&self, id: &Id, problem: &Problem, activity: &Activity) -> Option<Duration> {
        let asked = self
            .readings
            .observed
            .failure(id)
            .and_then(|error| error.retry_after);
        match problem.reason {
            _ if activity.in_flight.contains_key(id) => None,
            Reason::WaitingForDependency | Reason::ClusterDeleting => None,
            Reason::WaitingForOperation => {
                let locks = &self.engine.locks;
                let was_ours = |reading: &Reading| locks.is_stale(id, reading.tick);
                if locks.holder(id, &self.readings.owner).is_some() {
                    None
                } else if self
                    .readings
                    .observed
                    .readings_under(&id.root())
                    .any(was_ours)
                {
                    Some(Duration::ZERO)
                } else {
                    Some(POLL * 2)
                }
            }
            reason if reason.stalls() => Some(STALL_POLL),
            // Azure's wait buys one call, and the next pass repeats every read under this root.
            // They share one bucket, so the last of them would be refused for ever.
            Reason::Throttled => {
                let root = id.root();
                let others = self.readings.observed.readings_under(&root).skip(1);
                Some(others.fold(asked.unwrap_or(POLL), |wait, _| wait + POLL))
            }
            _ => Some(asked.unwrap_or(POLL)),
        }
    }

    /// A resource that is left failed may not say why, but its operation did. And the next try can
    /// take as long to fail as the last, so the cause stays in sight meanwhile.
    fn with_cause(&self, resource: &Resource, problem: Problem) -> Problem {
        let Resource { id, on_failure, .. } = resource;
        let error = self
            .engine
            .attempts
            .last_error(&self.readings.owner.key, id);
        let Some(error) = error.filter(|error| !problem.message.contains(&error.code)) else {
            return problem;
        };
        let message = match (problem.reason, on_failure) {
            (Reason::Failed, Some(remedy)) if self.readings.observed.present(id).is_some() => {
                format!("The {} failed: {error}. {remedy}", id.label())
            }
            (Reason::Creating | Reason::Updating | Reason::Deleting, _)
                if error.class == ErrorClass::Refused =>
            {
                format!("{} The last try failed: {error}.", problem.message)
            }
            _ => return problem,
        };
        Problem { message, ..problem }
    }

    fn acquire(&self, resource: &Resource, verb: Verb) -> Result<Guard, Refusal> {
        // The plan may rest on any reading under this root, such as the ports of sibling NAT rules.
        let root = resource.id.root();
        let under_root = self
            .readings
            .observed
            .readings_under(&root)
            .map(|it| it.tick)
            .min();
        // An action on a member of a list rests on that list.
        let oldest = || {
            self.readings
                .observed
                .readings
                .values()
                .map(|it| it.tick)
                .min()
        };
        let read_at = under_root.or_else(oldest).unwrap_or_default();
        let needs = resource
            .needs()
            .into_iter()
            .filter(|_| verb != Verb::Delete);
        self.engine
            .locks
            .acquire(&self.readings.owner, (&resource.id, verb), needs, read_at)
    }

    #[tracing::instrument(name = "write", skip_all, fields(correlation_id = Empty))]
    async fn send(&self, resource: &Resource, write: Write, change: Change, guard: Guard) -> Sent {
        let begun = Instant::now();
        let kind = resource.target().kind().map_or("other", |kind| kind.name);
        let client = self.readings.client.route(resource.target());
        let answer = client.write(resource.target(), &write.request).await;
        let creation = answer.as_ref().ok().filter(|_| write.verb == Verb::Create);
        let created = creation.and_then(|it| it.created(&resource.id));
        let answer = answer.map(Accepted::into_operation);
        let absences = self.engine.absences.clone();
        let failure = answer.as_ref().err().map(|error| error.class);
        if write.verb == Verb::Create && failure != Some(ErrorClass::Refused) {
            absences.may_exist(&self.readings.owner.key, &resource.id);
        }
        let is_delete = write.request == Request::Delete;
        let (answer, deletion) = match failure {
            Some(ErrorClass::Absent) if is_delete => (Ok(None), Deletion::NotFound),
            _ => (answer, Deletion::Succeeded),
        };
        let had_no_effect =
            self.readings.observed.undeleted.contains(&resource.id) && matches!(answer, Ok(None));
        let accepted = (answer.is_ok() && !had_no_effect).then(|| change.clone());
        if accepted.is_some() {
            tracing::info!(resource = %change.id, fields = change.fields.join(", "), "sent {}", change.verb.plain());
            if self
                .engine
                .last_applied
                .is_repair(&self.readings.owner.key, resource)
            {
                METRICS.drift_repairs.with([kind.into()]).inc();
            }
        }
        let (attempts, key) = (
            self.engine.attempts.clone(),
            self.readings.owner.key.clone(),
        );
        let desired = (resource.fingerprint(), resource.recurs());
        let overwritten = self.engine.overwritten.clone();
        let former = self
            .readings
            .observed
            .body(&resource.id)
            .ok()
            .map(overwritten::digest);
        // The result is on record before the lock opens and wakes anyone.
        let finish = move |result: Result<(), crate::model::Error>| {
            if let Err(error) = &result {
                tracing::warn!(resource = %change.id, %error, "cannot {}", change.verb.plain());
            }
            if let Some(former) = former.filter(|_| result.is_ok()) {
                overwritten.note(&change, former);
            }
            if is_delete && result.is_ok() {
                absences.deleted(&key, &change.id, deletion);
            }
            let outcome = if result.is_ok() {
                "succeeded"
            } else {
                "failed"
            };
            let labels = [kind.into(), change.verb.plain().into(), outcome.into()];
            METRICS
                .arm_operation_duration_seconds
                .observe(labels, begun.elapsed());
            attempts.record(&key, desired, change, result);
            drop(guard);
        };
        let has_ended = match answer {
            Ok(Some(operation)) => {
                self.engine
                    .locks
                    .in_flight(&resource.id, &self.readings.owner);
                let mut operations = self.engine.operations.lock();
                while operations.try_join_next().is_some() {}
                let follow = async move { finish(operation.end().await) };
                operations.spawn(follow.instrument(Span::current()));
                false
            }
            ended => {
                finish(ended.map(drop));
                true
            }
        };
        Sent {
            change: accepted,
            has_ended,
            created: created.map(|body| Reading {
                tick: self.engine.locks.now(),
                result: Ok(Some(body.into())),
            }),
        }
    }

    fn report(self, plan: Plan, notes: Vec<String>, mut wave: Wave) -> Report {
        // A write that recurs stays in back-off while it is not needed, as between two tries at an
        // instance that keeps failing.
        self.engine
            .attempts
            .retain(&self.readings.owner.key, |id, keeps_failing| {
                wave.problems.contains_key(id) || (keeps_failing && plan.resources.contains_key(id))
            });
        // Of what is not read, such as the disk that a VM's request creates, an old 404 says
        // nothing.
        let is_watched = |id: &Id| {
            plan.resources
                .get(id)
                .is_some_and(|it| !it.is_only_claimed())
        };
        self.engine
            .absences
            .retain(&self.readings.owner.key, is_watched);
        let (last_applied, key) = (&self.engine.last_applied, &self.readings.owner.key);
        last_applied.note(key, &plan, &self.readings.observed, &wave.problems);
        if let Some(poll) = plan.poll {
            wave.retry(poll);
        }
        let resources = plan.resources.into_iter().map(|(id, resource)| {
            let problem = wave.problems.remove(&id);
            (id, (resource.intent, problem))
        });
        Report {
            resources: resources.collect(),
            problems: plan.problems,
            notes,
            kept: plan.kept,
            changes: self.changes,
            observed: self.readings.observed,
            retry_after: wave.retry_after,
            ..Report::default()
        }
    }
}
