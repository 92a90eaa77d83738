//! Counts the cached objects by what their conditions say, for the metric `capz_objects`, and their orphans.

use std::{collections::BTreeMap, sync::Arc};

use super::Context;
use crate::{
    api::{Condition, ConditionStatus},
    model::Reason,
    plan::conditions::{PAUSED, READY, says_paused},
    telemetry::metrics::{METRICS, ObjectCounts, Value},
};

/// For as long as the controllers run.
pub fn serve(cx: &Arc<Context>) {
    let cx = Arc::downgrade(cx);
    METRICS.count_objects_by(move || {
        let mut counts = ObjectCounts::new();
        let Some(cx) = cx.upgrade() else {
            return counts;
        };
        let orphans = cx.reader.findings.orphan_count().try_into();
        METRICS.orphans.with([]).set(orphans.unwrap_or(i64::MAX));
        for (kind, summaries) in cx.reader.caches.all_summaries() {
            let mut by_state = BTreeMap::new();
            for state in summaries.state().iter().filter_map(|it| it.state) {
                *by_state.entry(state).or_default() += 1;
            }
            for (state, count) in by_state {
                let (state, reason) = state.labels();
                counts.insert([kind.clone(), state.into(), reason], count);
            }
        }
        counts
    });
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Paused,
    Ready,
    /// Anyone may write a status, so only reasons of our own become labels.
    NotReady(Option<Reason>),
}

impl State {
    /// `None` for an object that has no conditions yet.
    pub fn of(conditions: &[Condition]) -> Option<Self> {
        if says_paused(conditions) {
            return Some(Self::Paused);
        }
        let ready = conditions.iter().find(|it| it.type_ == READY)?;
        if ready.status == ConditionStatus::True {
            return Some(Self::Ready);
        }
        let ours = Reason::ALL.iter().find(|it| it.as_str() == ready.reason);
        Some(Self::NotReady(ours.copied()))
    }

    /// The labels `state` and `reason`.
    fn labels(self) -> (&'static str, Value) {
        match self {
            Self::Paused => ("paused", PAUSED.into()),
            Self::Ready => ("ready", READY.into()),
            Self::NotReady(Some(reason)) if reason.stalls() => ("stalled", reason.as_str().into()),
            Self::NotReady(Some(reason)) => ("waiting", reason.as_str().into()),
            Self::NotReady(None) => ("waiting", "Other".into()),
        }
    }
}
