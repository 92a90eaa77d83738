//! Counts the cached objects by what their conditions say, for the metric `capz_objects`.

use std::sync::Arc;

use kube::runtime::reflector::Store;

use super::{
    conditions::{PAUSED, READY},
    context::Context,
    lifecycle::Managed,
};
use crate::{
    api::ConditionStatus,
    engine::Reason,
    metrics::{Census, METRICS, Value},
};

/// For as long as the controllers run.
pub fn serve(cx: &Arc<Context>) {
    let cx = Arc::downgrade(cx);
    METRICS.count_objects_by(move || {
        let mut census = Census::new();
        if let Some(cx) = cx.upgrade() {
            count(&mut census, &cx.stores.azure_clusters);
            count(&mut census, &cx.stores.azure_machines);
            count(&mut census, &cx.stores.templates);
            count(&mut census, &cx.stores.pools);
            count(&mut census, &cx.stores.pool_machines);
            count(&mut census, &cx.stores.managed_clusters);
            count(&mut census, &cx.stores.control_planes);
            count(&mut census, &cx.stores.managed_pools);
        }
        census
    });
}

fn count<K: Managed>(census: &mut Census, store: &Store<K>) {
    for object in store.state() {
        if let Some((state, reason)) = state(&*object) {
            let labels = [K::kind(&()), state.into(), reason];
            *census.entry(labels).or_default() += 1;
        }
    }
}

/// None for an object that nobody has reported on.
fn state<K: Managed>(object: &K) -> Option<(&'static str, Value)> {
    let find = |name: &str| object.conditions().iter().find(|it| it.type_ == name);
    if find(PAUSED).is_some_and(|it| it.status == ConditionStatus::True) {
        return Some(("paused", PAUSED.into()));
    }
    let ready = find(READY)?;
    if ready.status == ConditionStatus::True {
        return Some(("ready", READY.into()));
    }
    // Anyone may write a status, so only reasons of our own become labels.
    let ours = Reason::ALL.iter().find(|it| it.to_string() == ready.reason);
    Some(match ours {
        Some(reason) if reason.stalls() => ("stalled", reason.to_string().into()),
        Some(reason) => ("waiting", reason.to_string().into()),
        None => ("waiting", "Other".into()),
    })
}
