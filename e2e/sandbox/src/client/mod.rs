//! A running sandbox as its user has it: the variables of `DIR/env`, kubectl and clusterctl.

mod aks;
mod cluster;
mod group;
mod kind;
mod manifest;
mod pod;
mod pool;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

pub use self::aks::{AgentPool, Aks};
pub use self::cluster::Cluster;
pub(crate) use self::cluster::check_reason;
pub use self::kind::{Kind, condition, name};
pub use self::manifest::Manifest;
pub use self::pod::{Pod, Twin};
pub use self::pool::{Pool, provider_ids};
use crate::host::{Supervisor, output};
use crate::json::{Client, decode, text};
use crate::plane::{Env, REFUSALS};
use crate::simulator::Simulator;

pub struct Sandbox {
    pub dir: PathBuf,
    pub env: Env,
    /// The management cluster, as its admin.
    pub kube: Client,
    pub azure: Simulator,
    supervisor: Supervisor,
    manager: Mutex<()>,
}

impl Sandbox {
    /// Fails until the sandbox in `dir` is ready.
    pub fn connect(dir: &Path) -> Result<Self> {
        let env = Env::read(dir)?;
        let dir = dir.canonicalize()?;
        let home = (
            "HOME".to_owned(),
            dir.join("state/home").display().to_string(),
        );
        Ok(Self {
            kube: management(&env)?,
            azure: Simulator::new(
                env.get("AZURE_SIM_URL")?,
                env.get("AZURE_SIM_CA")?.as_ref(),
                env.get("AZURE_SIM_TOKEN")?,
            )?,
            supervisor: Supervisor::new(env.0.clone().into_iter().chain([home]).collect())?,
            manager: Mutex::new(()),
            env,
            dir,
        })
    }

    /// Runs a command as a shell would after reading `DIR/env`, and returns what it printed.
    pub async fn run(&self, program: &str, arguments: &[&str], input: &str) -> Result<String> {
        output(self.command(program).args(arguments), input).await
    }

    pub fn command(&self, program: &str) -> tokio::process::Command {
        self.supervisor.command(program)
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.dir.join(format!("logs/{name}.log"))
    }

    /// Fails if anything has asked the proxy for a name outside the sandbox.
    pub fn check_nothing_was_refused(&self) -> Result<()> {
        let refused = fs::read_to_string(self.log(REFUSALS))?;
        ensure!(
            refused.is_empty(),
            "something tried to leave the sandbox:\n{refused}"
        );
        Ok(())
    }

    /// Waits for the sole right to restart the manager, which all clusters share. Hold it too while
    /// observing something that a restart would disturb.
    pub async fn manager(&self) -> Manager<'_> {
        Manager {
            sandbox: self,
            _turn: self.manager.lock().await,
        }
    }
}

/// The management cluster of a running sandbox, as its admin.
pub fn management(env: &Env) -> Result<Client> {
    let config: Value = serde_json::from_slice(&fs::read(env.get("KUBECONFIG")?)?)?;
    let cluster = &config["clusters"][0]["cluster"];
    Client::new(
        text(&cluster["server"]),
        &decode(&cluster["certificate-authority-data"])?,
        text(&config["users"][0]["user"]["token"]),
    )
}

/// The provider's process in the sandbox that runs in `dir`.
pub fn manager_pid(dir: &Path) -> Result<Pid> {
    let written = fs::read_to_string(dir.join("manager.pid"))?;
    Ok(Pid::from_raw(written.trim().parse()?))
}

pub struct Manager<'a> {
    sandbox: &'a Sandbox,
    _turn: MutexGuard<'a, ()>,
}

impl Manager<'_> {
    /// Sends `signal`, and waits until the sandbox has started the manager again.
    pub async fn restart(&self, signal: Signal) -> Result<()> {
        let before = self.pid()?;
        kill(before, signal).context("cannot signal the manager")?;
        eventually("the manager is started again", || async {
            ensure!(self.pid()? != before, "manager.pid is unchanged");
            Ok(())
        })
        .await
    }

    fn pid(&self) -> Result<Pid> {
        manager_pid(&self.sandbox.dir)
    }
}

/// Repeats `check` until it succeeds. Gives up, with its last complaint, after `SANDBOX_PATIENCE`
/// seconds (default 600): only a failing run waits that long, and a loaded machine needs the room.
pub async fn eventually<T, F>(what: &str, check: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    poll(Duration::from_secs(1), what, check).await
}

/// The same with a pause of one's choice. Slow checks lengthen it, so as not to add to a load.
pub async fn poll<T, F>(pause: Duration, what: &str, check: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let patience = patience()?;
    let deadline = Instant::now() + patience;
    loop {
        let begun = Instant::now();
        match check().await {
            Ok(value) => return Ok(value),
            Err(error) if Instant::now() > deadline => {
                return Err(error.context(format!("waited {patience:?} until {what}")));
            }
            Err(_) => sleep(pause + (begun.elapsed() * 4).min(pause * 4)).await,
        }
    }
}

pub fn patience() -> Result<Duration> {
    let seconds = std::env::var("SANDBOX_PATIENCE").map_or(Ok(600), |it| it.parse::<u32>());
    let seconds = seconds.context("SANDBOX_PATIENCE is not a number of seconds")?;
    Ok(Duration::from_secs(seconds.into()))
}
