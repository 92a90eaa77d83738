//! `sandbox e2e-azure`: the provider on an Azure that the user names.
//!
//! ```text
//! capz manager ── gateway ──┐
//!                           ├── remote ── ARM and the token service
//! steps, probes, groups ────┘     └── recording
//! ```
//!
//! Nothing is sent before the user's consent. Once a resource group may exist, every way out of
//! [`run`] removes it, or says that it may be left.

mod arm;
mod console;
mod flags;
mod gateway;
mod groups;
mod pace;
mod probes;
mod recording;
mod remote;
mod report;
mod scrub;
mod steps;
#[cfg(test)]
mod tests;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use futures::FutureExt;

use self::arm::Arm;
use self::console::{Signals, say};
pub use self::flags::Flags;
use self::gateway::Gateway;
use self::groups::Groups;
use self::pace::Pace;
use self::remote::Remote;
use self::report::Report;
use self::scrub::Scrubber;
use crate::host::{Tools, write_atomically};
use crate::plane;

const REPORT: &str = "report.md";
const RECORDING: &str = "recording.json";

/// What all parts of a run share.
struct Run {
    flags: Flags,
    groups: Groups,
    pace: Pace,
    remote: Arc<Remote>,
    arm: Arm,
    report: Report,
}

/// Fails if a step does, if it is interrupted, or if anything may be left in Azure.
pub async fn run(flags: Flags) -> Result<()> {
    Tools::find()?;
    let dir = flags.dir.display().to_string();
    std::fs::create_dir_all(&flags.dir).with_context(|| format!("cannot create {dir}"))?;
    let (groups, pace) = (Groups::new(&flags)?, Pace::new(&flags));
    let remote = Arc::new(Remote::new(&flags, groups.ids())?);
    console::ask_for_consent(&flags, &groups)?;

    let run = Run {
        arm: Arm::new(remote.clone(), pace),
        report: Report::new(),
        flags,
        groups,
        pace,
        remote,
    };
    run.groups.check_fresh(&run.arm).await?;
    let mut signals = Signals::listen()?;
    let outcome = AssertUnwindSafe(run.exercise(&mut signals)).catch_unwind();
    let outcome = (outcome.await).unwrap_or_else(|_| Err(anyhow!("the command has a bug")));
    if let Err(error) = &outcome {
        run.report.ended_early(error);
    }
    // Deleting takes minutes, and the process may be killed meanwhile. A failure shows below.
    let _ = run.save();

    say("Removing what the run has left in Azure. This can take many minutes.");
    let sweep = async {
        run.remote.shut_out_the_provider().await;
        run.groups.sweep(&run).await;
    };
    tokio::select! {
        () = sweep => {}
        () = signals.second() => say("The cleanup was interrupted."),
    }
    let left = run.groups.leftovers();
    say(left
        .as_deref()
        .unwrap_or("Nothing of the run is left in Azure."));
    run.save()?;
    say(run.report.summary());
    say(format!("See {dir}/{REPORT} and {dir}/{RECORDING}."));

    outcome?;
    ensure!(left.is_none(), "resource groups may be left in Azure");
    ensure!(run.report.has_passed(), "a step has failed");
    Ok(())
}

impl Run {
    async fn exercise(&self, signals: &mut Signals) -> Result<()> {
        const INTERRUPTED: &str = "the run was interrupted";
        // It comes first, so that a principal without the rights is told at once.
        tokio::select! {
            created = self.groups.create_for_probes(self) => created?,
            () = signals.first() => return Err(anyhow!(INTERRUPTED)),
        }
        let gateway = Gateway::start(self.remote.clone())?;
        let options = plane::Options {
            dir: self.flags.dir.clone(),
            azure: gateway.as_azure(),
            bare: false,
            manager_flags: vec![
                format!("--sync-period={}s", self.flags.sync_period),
                "--feature-gates=InPlaceUpdates=true".into(),
                "--leader-elect=false".into(),
            ],
            echo: false,
        };
        say("Starting etcd, Kubernetes, Cluster API and the provider.");
        let body = async {
            let steps = steps::run(self, &gateway.client_secret);
            tokio::try_join!(steps, probes::run(self).map(Ok)).map(drop)
        };
        let ended = plane::run(&options, signals.first(), body).await?;
        ended.context(INTERRUPTED)
    }

    fn save(&self) -> Result<()> {
        let mut scrubber = Scrubber::new(&self.flags, self.remote.client_secret())?;
        let recording =
            recording::render(&self.remote.journal(), &self.groups.ids(), &mut scrubber);
        write_atomically(&self.flags.dir.join(RECORDING), &recording)?;
        let report = self.report.render(&self.flags, &self.groups);
        write_atomically(&self.flags.dir.join(REPORT), &scrubber.text(&report))
    }
}
