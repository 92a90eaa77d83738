//! One cluster with one machine, timed against the floor.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::time::Instant;

use super::floor::floor;
use super::objects::{Site, Team};
use super::report::{Report, Row};
use super::rig::{Mark, Rig};
use crate::client::{Kind, poll};

const LIMIT: f64 = 1.2;
const POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Timing {
    seconds: f64,
    floor: f64,
}

/// Azure draws each duration anew, so times are compared as multiples of their floors.
#[derive(Clone, Copy)]
pub struct Slowness([f64; 2]);

impl Slowness {
    fn of(timings: [Timing; 2]) -> Self {
        Self(timings.map(|it| it.seconds / it.floor))
    }
}

struct Probe<'a> {
    rig: &'a Rig,
    site: Site,
    begun: Mark,
}

pub async fn alone(dir: &Path, report: &Report) -> Result<Slowness> {
    let rig = Rig::start(dir, "alone", 1).await?;
    Team(0).found(&rig).await?;
    let probe = Probe::new(&rig, Team(0), "alone").await?;
    let made = probe.make().await?;
    let machine = probe
        .remove(Kind::AZURE_MACHINE, &probe.site.machine_name(0))
        .await?;
    let cluster = probe.remove(Kind::AZURE_CLUSTER, &probe.site.name).await?;
    for (what, Timing { seconds, floor }) in [
        ("AzureCluster provisioned", made[0]),
        ("AzureMachine provisioned", made[1]),
        ("AzureMachine deleted", machine),
        ("AzureCluster deleted", cluster),
    ] {
        let measure = format!("Alone: {what} in {seconds:.1} s, against a floor of {floor:.1} s");
        report.add(Row::at_most(measure, seconds / floor, LIMIT, "times"));
    }
    Ok(Slowness::of(made))
}

/// Makes a cluster named `probe-<name>`, while whatever `circumstance` says goes on.
pub async fn meanwhile(
    rig: &Rig,
    (team, name): (Team, &str),
    alone: Slowness,
    circumstance: &str,
) -> Result<[Row; 2]> {
    let made = Slowness::of(Probe::new(rig, team, name).await?.make().await?);
    Ok(
        [(0, "AzureCluster"), (1, "AzureMachine")].map(|(at, kind)| {
            let measure = format!("A new {kind} {circumstance}, against its time alone");
            Row::at_most(measure, made.0[at] / alone.0[at], LIMIT, "times")
        }),
    )
}

pub fn is_of_probe(path: &str) -> bool {
    path.contains("/probe-")
}

impl<'a> Probe<'a> {
    async fn new(rig: &'a Rig, team: Team, name: &str) -> Result<Self> {
        let site = Site {
            team,
            name: format!("probe-{name}"),
            share: "probe",
        };
        Ok(Self {
            rig,
            site,
            begun: rig.mark().await?,
        })
    }

    async fn make(&self) -> Result<[Timing; 2]> {
        let (rig, site) = (self.rig, &self.site);
        let is_provisioned = |it: &Value| it["status"]["initialization"]["provisioned"] == true;
        let paths = [
            site.path(Kind::AZURE_CLUSTER, &site.name),
            site.path(Kind::AZURE_MACHINE, &site.machine_name(0)),
        ];
        Ok([
            self.time(site.cluster(rig), &paths[0], is_provisioned)
                .await?,
            self.time(site.machine(rig, 0), &paths[1], is_provisioned)
                .await?,
        ])
    }

    async fn remove(&self, kind: Kind, name: &str) -> Result<Timing> {
        let path = self.site.path(kind, name);
        self.time(self.rig.kube.delete(&path), &path, Value::is_null)
            .await
    }

    /// From before the benchmark's own writes until the object at `path` is `done`.
    async fn time(
        &self,
        act: impl Future<Output = Result<()>>,
        path: &str,
        done: fn(&Value) -> bool,
    ) -> Result<Timing> {
        let (first, start) = (self.rig.azure.request_count().await?, Instant::now());
        act.await?;
        poll(POLL, &format!("{path} is done"), || async {
            let object = self.rig.kube.find(path).await?;
            ensure!(done(&object), "{}", object["status"]["conditions"]);
            Ok(())
        })
        .await?;
        let seconds = start.elapsed().as_secs_f64();
        let calls = self.rig.calls_since(self.begun).await?;
        let (before, since) = calls.split_at(calls.partition_point(|it| it.n <= first));
        Ok(Timing {
            seconds,
            floor: floor(&self.site.name, before, since),
        })
    }
}
