//! One process of the provider's manager: how it was started, and another like it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::{Context, Result};
use nix::sys::signal::Signal;

use super::{Sandbox, eventually};
use crate::host::{Port, Process, Supervisor};

#[derive(Clone)]
pub struct Pod {
    pub pid: u32,
    /// The program, and its arguments.
    command: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

/// A second pod, which ends with this value.
pub struct Twin {
    process: Process,
    _ports: [Port; 3],
    _supervisor: Supervisor,
}

impl Pod {
    /// The sandbox's own, once it is ready.
    pub async fn of(sandbox: &Sandbox) -> Result<Self> {
        eventually("the manager runs", || async {
            let pid = super::manager_pid(&sandbox.dir)?.as_raw().try_into()?;
            let words = |file: &str| -> Result<Vec<String>> {
                let all = fs::read_to_string(format!("/proc/{pid}/{file}"))?;
                Ok(all.split_terminator('\0').map(str::to_owned).collect())
            };
            let variables = words("environ")?;
            let variables = variables.iter().filter_map(|it| it.split_once('='));
            let pod = Self {
                pid,
                command: words("cmdline")?,
                environment: variables
                    .map(|(name, value)| (name.into(), value.into()))
                    .collect(),
            };
            pod.answers().await.map(|()| pod)
        })
        .await
    }

    /// Starts another with more flags, and waits until it is ready.
    pub async fn twin(mut self, log: PathBuf, flags: &[&str]) -> Result<(Self, Twin)> {
        let ports = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
        let [webhook, health, metrics] = &ports;
        self.command.extend([
            format!("--webhook-port={webhook}"),
            format!("--health-addr=127.0.0.1:{health}"),
            format!("--diagnostics-address=127.0.0.1:{metrics}"),
        ]);
        self.command.extend(flags.iter().map(|&it| it.into()));
        self.environment.insert("POD_NAME".into(), "second".into());
        let supervisor = Supervisor::new(self.environment.clone().into_iter().collect())?;
        let mut command = supervisor.command(&self.command[0]);
        let mut process =
            Process::spawn("the second manager", log, command.args(&self.command[1..]))?;
        process.ready(|| self.answers()).await?;
        self.pid = process.id()?;
        let twin = Twin {
            process,
            _ports: ports,
            _supervisor: supervisor,
        };
        Ok((self, twin))
    }

    pub fn flag(&self, name: &str) -> Result<&str> {
        let mut arguments = self.command.iter().rev();
        let value = arguments.find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        value.with_context(|| format!("the manager has no {name}"))
    }

    pub async fn answers(&self) -> Result<()> {
        crate::kubernetes::answers(format!("http://{}/readyz", self.flag("--health-addr")?)).await
    }
}

impl Twin {
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        self.process.stop(Signal::SIGTERM).await
    }
}
