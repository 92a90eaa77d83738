//! When objects resync. Pure.
//!
//! Each cluster has its own moment in the period. That spreads a fleet's reads, and lets one
//! cluster's objects share their lists.

use std::time::Duration;

/// A fixed point in `span` for this cluster.
fn phase(cluster: &str, span: Duration) -> Duration {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, cluster.as_bytes());
    let share = digest
        .as_ref()
        .first_chunk()
        .map_or(0, |bytes| u32::from_be_bytes(*bytes));
    span.mul_f64(f64::from(share) / (f64::from(u32::MAX) + 1.0))
}

/// The time from `now`, counted from any fixed epoch, to the cluster's next resync.
pub fn next_resync(cluster: &str, period: Duration, now: Duration) -> Duration {
    let millis = period.as_millis().max(1);
    let past = (now.as_millis() + millis - phase(cluster, period).as_millis()) % millis;
    Duration::from_millis(u64::try_from(millis - past).unwrap_or(u64::MAX))
}

/// How long after a start a settled cluster is first looked at: a second for each other cluster,
/// up to the period.
pub fn first_resync(cluster: &str, period: Duration, clusters: usize) -> Duration {
    phase(
        cluster,
        period.min(Duration::from_secs(clusters.saturating_sub(1) as u64)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_secs(600);

    #[test]
    fn a_clusters_objects_meet_whenever_they_last_ran() {
        let due = |now| (now + next_resync("ns/a", PERIOD, now)).as_millis() % PERIOD.as_millis();
        assert_eq!(
            due(Duration::from_secs(5)),
            due(Duration::from_secs(100_417))
        );
    }

    #[test]
    fn a_fleet_fills_the_period() {
        let mut minutes = [0; 10];
        for n in 0..1000 {
            minutes[next_resync(&format!("ns/c{n}"), PERIOD, Duration::ZERO).as_secs() as usize
                / 60] += 1;
        }
        assert!(
            minutes.iter().all(|count| (70..130).contains(count)),
            "{minutes:?}"
        );
    }

    #[test]
    fn a_lone_cluster_is_looked_at_on_start() {
        assert_eq!(first_resync("ns/a", PERIOD, 1), Duration::ZERO);
    }
}
