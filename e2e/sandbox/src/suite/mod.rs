//! The harness of the end-to-end tests.
//!
//! A lifecycle is slow in time but not in CPU, so a suite starts one sandbox and runs all of its
//! scenarios side by side, each on a [`Cluster`] of its own. When they have ended, the sandbox must
//! have refused no name, hold what it held at first, and stop without leaving a process.
//!
//! A suite is the `main` of a test binary with `harness = false`, and takes libtest's arguments.

pub mod expect;
mod instance;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use libtest_mimic::{Arguments, Failed, Trial};
use nix::sys::signal::Signal;
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

pub use self::instance::{Instance, Launcher, processes_in};
use crate::azure::Resource;
use crate::client::{Cluster, Sandbox};
use crate::host::tail;

/// The manager's `--sync-period` in a suite: short, so that resyncs can be watched.
pub const SYNC_PERIOD: Duration = Duration::from_secs(10);

type Body = Box<dyn FnOnce(Arc<Shared>) -> LocalBoxFuture<'static, Result<()>> + Send>;

pub struct Suite {
    program: PathBuf,
    dir: PathBuf,
    tests: Vec<(&'static str, Body)>,
    ignored: bool,
}

/// The suite's sandbox, which the first scenario to run starts.
struct Shared {
    launcher: Launcher,
    started: OnceCell<Result<Started>>,
}

struct Started {
    instance: Mutex<Instance>,
    sandbox: Arc<Sandbox>,
    resources_at_first: Vec<Value>,
}

impl Suite {
    /// `program` is the `sandbox` binary. Logs stay under `dir` until the next run.
    pub fn new(program: impl AsRef<Path>, dir: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().into(),
            dir: dir.as_ref().into(),
            tests: Vec::new(),
            ignored: false,
        }
    }

    /// Makes every test run only under `--ignored`, as `#[ignore]` would.
    pub fn ignored(self) -> Self {
        Self {
            ignored: true,
            ..self
        }
    }

    /// Adds a test in the shared sandbox. No other may use the name `cluster`, and the test must
    /// delete what it creates.
    pub fn scenario<F>(
        mut self,
        name: &'static str,
        cluster: &'static str,
        body: fn(Cluster) -> F,
    ) -> Self
    where
        F: Future<Output = Result<()>> + 'static,
    {
        let run = move |shared: Arc<Shared>| async move {
            let cluster = Cluster::new(shared.start().await?.sandbox.clone(), cluster).await?;
            match body(cluster.clone()).await {
                Ok(()) => Ok(()),
                Err(error) => Err(anyhow!("{error:#}\n\n{}", post_mortem(&cluster).await)),
            }
        };
        self.tests
            .push((name, Box::new(move |shared| run(shared).boxed_local())));
        self
    }

    /// Adds a test that starts a sandbox of its own.
    pub fn standalone<F>(mut self, name: &'static str, body: fn(Launcher) -> F) -> Self
    where
        F: Future<Output = Result<()>> + 'static,
    {
        let launcher = Launcher {
            program: self.program.clone(),
            dir: self.dir.join(name),
        };
        self.tests
            .push((name, Box::new(move |_| body(launcher).boxed_local())));
        self
    }

    pub fn run(self) -> Result<ExitCode> {
        let runtime = Arc::new(tokio::runtime::Runtime::new()?);
        let launcher = Launcher {
            program: self.program,
            dir: self.dir.join("sandbox"),
        };
        let shared = Arc::new(Shared {
            launcher,
            started: OnceCell::new(),
        });
        let trial = |name: &str, body: Body| {
            let (runtime, shared) = (runtime.clone(), shared.clone());
            Trial::test(name, move || {
                runtime
                    .block_on(body(shared))
                    .map_err(|error| Failed::from(format!("{error:#}")))
            })
        };

        let mut arguments = Arguments::from_args();
        arguments.test_threads.get_or_insert(self.tests.len());
        let trials = self
            .tests
            .into_iter()
            .map(|(name, body)| trial(name, body).with_ignored_flag(self.ignored));
        let mut failed = libtest_mimic::run(&arguments, trials.collect()).has_failed();
        if matches!(shared.started.get(), Some(Ok(_))) {
            // A scenario that failed leaves its resources, which is no second failure.
            let finish: Body = Box::new(move |shared| {
                async move { shared.start().await?.finish(!failed).await }.boxed_local()
            });
            failed |= libtest_mimic::run(
                &Arguments::default(),
                vec![trial("the_sandbox_is_left_as_it_was_found", finish)],
            )
            .has_failed();
        }
        Ok(if failed {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}

impl Shared {
    async fn start(&self) -> Result<&Started> {
        let start = || async {
            let mut instance = self.launcher.spawn(
                "up",
                &[&format!("--sync-period={}s", SYNC_PERIOD.as_secs())],
            )?;
            let sandbox = Arc::new(instance.ready().await?);
            Ok(Started {
                resources_at_first: sandbox.azure.resources().await?,
                instance: Mutex::new(instance),
                sandbox,
            })
        };
        self.started
            .get_or_init(start)
            .await
            .as_ref()
            .map_err(|error| anyhow!("{error:#}"))
    }
}

impl Started {
    async fn finish(&self, expect_clean: bool) -> Result<()> {
        let resources = self.sandbox.azure.resources().await?;
        let status = self.instance.lock().await.stop(Signal::SIGTERM).await?;
        ensure!(status.success(), "the sandbox ended with {status}");
        let left = processes_in(&self.sandbox.dir)?;
        ensure!(left.is_empty(), "the sandbox left {left:?} running");
        self.sandbox.check_nothing_was_refused()?;

        let missing_from = |these: &[Value], those: &[Value]| -> Vec<String> {
            those
                .iter()
                .filter(|resource| !these.contains(resource))
                .map(|resource| Resource(resource).id().to_owned())
                .collect()
        };
        let (new, lost) = (
            missing_from(&self.resources_at_first, &resources),
            missing_from(&resources, &self.resources_at_first),
        );
        ensure!(
            !expect_clean || (new.is_empty() && lost.is_empty()),
            "Azure has gained {new:?} and lost {lost:?}"
        );
        Ok(())
    }
}

async fn post_mortem(cluster: &Cluster) -> String {
    let conditions = cluster
        .describe()
        .await
        .unwrap_or_else(|error| format!("cannot read the conditions: {error:#}"));
    let logs = ["sandbox", "manager"].map(|log| tail(&cluster.sandbox.log(log), &cluster.name, 15));
    format!("{conditions}\n{}", logs.join("\n"))
}
