//! When an object is reconciled without a change, and with which others it shares its workers.
//!
//! Each cluster resyncs at its own moment of the period. That spreads a fleet's reads, and lets the
//! objects of one cluster share their lists of Azure resources.

use std::{sync::Arc, time::Duration};

use aws_lc_rs::digest::{SHA256, digest};

use super::{
    cache::Summary,
    gather::{Gather, Reader},
};
use crate::{
    api::{AzureCluster, AzureManagedControlPlane, capi::Cluster},
    plan::{InfraKind, identity::reference_of},
};

pub fn next_resync(reader: &Reader, object: &Summary) -> Duration {
    let now = reader.clock.now().as_duration().unsigned_abs();
    time_to_resync(&cluster_key(object), reader.settings.sync_period, now)
}

/// After a start, the clusters that need nothing take turns: a second for each other cluster, up to
/// the period. An object that may have changed while no manager was running is reconciled at once.
pub fn startup_delay<K: Gather>(reader: &Reader, object: &Summary) -> Duration {
    let caches = &reader.caches;
    let can_wait = Owners::of(reader, object).is_some_and(|owners| {
        K::CALLS_AZURE
            && owners.are_up_to_date()
            && !owners.cluster.spec.paused
            && object.is_up_to_date
            && object.has_finalizer == object.finalizer_of_kind.is_some()
            && !object.is_marked_paused
            && !K::needs_reconcile_at_startup(caches, &object.name)
    });
    if !can_wait {
        return Duration::ZERO;
    }
    let aks = caches.control_planes.len() + caches.aso_control_planes.len();
    let others = (caches.azure_clusters.len() + aks).saturating_sub(1);
    let span = Duration::from_secs(others as u64).min(reader.settings.sync_period);
    phase(&cluster_key(object), span)
}

/// The name of an object's pool of workers: its cluster's identity and subscription.
pub fn worker_pool<K: Gather>(reader: &Reader, object: &Summary) -> String {
    if !K::CALLS_AZURE {
        return String::new();
    }
    let access = Owners::of(reader, object).and_then(|owners| owners.identity_and_subscription());
    access.unwrap_or_else(|| cluster_key(object))
}

/// An object's Cluster, and what that refers to.
struct Owners {
    cluster: Arc<Cluster>,
    azure_cluster: Option<Arc<AzureCluster>>,
    control_plane: Option<Arc<AzureManagedControlPlane>>,
}

impl Owners {
    fn of(reader: &Reader, object: &Summary) -> Option<Self> {
        let (caches, namespace) = (&reader.caches, &object.name.namespace);
        let cluster: Arc<Cluster> = caches.get(namespace, object.cluster.as_deref()?)?;
        Some(Self {
            azure_cluster: (cluster.azure_cluster()).and_then(|name| caches.get(namespace, name)),
            control_plane: (cluster.managed_control_plane())
                .and_then(|name| caches.get(namespace, name)),
            cluster,
        })
    }

    fn are_up_to_date(&self) -> bool {
        let needs_no_reconcile = |it: &Arc<AzureCluster>| it.is_up_to_date() || it.is_ignored(None);
        self.azure_cluster.as_ref().is_none_or(needs_no_reconcile)
            && (self.control_plane.as_ref()).is_none_or(|it| it.is_up_to_date())
    }

    fn identity_and_subscription(&self) -> Option<String> {
        let ((namespace, name), subscription) = match (&self.azure_cluster, &self.control_plane) {
            (Some(it), _) => (
                reference_of(&it.spec.identity_ref, &**it),
                &it.spec.subscription_id,
            ),
            (None, Some(it)) => (
                reference_of(&it.spec.class.identity_ref, &**it),
                &it.spec.class.subscription_id,
            ),
            (None, None) => return None,
        };
        Some(format!(
            "{namespace}/{name} {}",
            subscription.to_lowercase()
        ))
    }
}

fn cluster_key(object: &Summary) -> String {
    let cluster = object.cluster.as_deref().unwrap_or_default();
    format!("{}/{cluster}", object.name.namespace)
}

/// A fixed point in `span` for this cluster.
fn phase(cluster: &str, span: Duration) -> Duration {
    let digest = digest(&SHA256, cluster.as_bytes());
    let share = (digest.as_ref().first_chunk()).map_or(0, |bytes| u32::from_be_bytes(*bytes));
    span.mul_f64(f64::from(share) / (f64::from(u32::MAX) + 1.0))
}

/// The time from `now`, counted from any fixed epoch, to the cluster's next resync.
fn time_to_resync(cluster: &str, period: Duration, now: Duration) -> Duration {
    let millis = period.as_millis().max(1);
    let past = (now.as_millis() + millis - phase(cluster, period).as_millis()) % millis;
    Duration::from_millis(u64::try_from(millis - past).unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_secs(600);

    #[test]
    fn a_clusters_objects_meet_whenever_they_last_ran() {
        let due =
            |now| (now + time_to_resync("ns/a", PERIOD, now)).as_millis() % PERIOD.as_millis();
        assert_eq!(
            due(Duration::from_secs(5)),
            due(Duration::from_secs(100_417))
        );
    }

    #[test]
    fn a_fleet_fills_the_period() {
        let mut minutes = [0; 10];
        for n in 0..1000 {
            let wait = time_to_resync(&format!("ns/c{n}"), PERIOD, Duration::ZERO);
            minutes[wait.as_secs() as usize / 60] += 1;
        }
        assert!(
            minutes.iter().all(|count| (70..130).contains(count)),
            "{minutes:?}"
        );
    }
}
