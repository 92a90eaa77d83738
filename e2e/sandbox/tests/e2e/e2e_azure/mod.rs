//! `sandbox e2e-azure`, for which a simulator that the test starts plays the remote Azure.

pub mod cleanup;
pub mod refusals;
pub mod whole;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sandbox::host::{Process, Supervisor};
use sandbox::json::text;
use sandbox::simulator::Simulator;
use sandbox::suite::{Launcher, processes_in};
use serde_json::{Value, json};

const SANDBOX: &str = env!("CARGO_BIN_EXE_sandbox");
// Unlike the simulator's own, these cannot be in a file by chance.
const SUBSCRIPTION: &str = "5ab5c01b-7e57-4a11-9e55-0123456789ab";
const TENANT: &str = "7e4a47aa-7e57-4b22-8f66-ba9876543210";
const CLIENT: &str = "c11e47bb-7e57-4c33-a077-02468ace1357";
const SECRET: &str = "x8Q~only+the&authority=gets.this";

/// The command as a user has it.
struct Command {
    dir: PathBuf,
    flags: BTreeMap<&'static str, String>,
    variables: Vec<(&'static str, String)>,
    supervisor: Supervisor,
}

/// A simulator that knows our subscription and client.
struct Azure {
    simulator: Simulator,
    at_first: Vec<Value>,
    _process: Process,
}

impl Command {
    /// Its endpoints have yet to be given.
    fn new(launcher: Launcher) -> Result<Self> {
        let dir = launcher.dir;
        let _ = fs::remove_dir_all(&dir);
        fs::create_dir_all(&dir)?;
        fs::write(dir.join("secret"), format!("{SECRET}\n"))?;
        let path = |name| dir.join(name).display().to_string();
        let flags = [
            ("--dir", &*path("run")),
            ("--client-secret-file", &path("secret")),
            ("--subscription", SUBSCRIPTION),
            ("--tenant", TENANT),
            ("--client-id", CLIENT),
            ("--location", "westeurope"),
            ("--kubernetes-version", "v1.34.3"),
            ("--name", "trial"),
            ("--sync-period", "3"),
            ("--patience", "5"),
        ]
        .map(|(flag, value)| (flag, value.to_owned()));
        let inherited = ["PATH", "HOME", "XDG_CACHE_HOME"].into_iter();
        let variables = inherited.filter_map(|name| Some((name, std::env::var(name).ok()?)));
        Ok(Self {
            flags: flags.into(),
            variables: variables.collect(),
            supervisor: Supervisor::new(Vec::new())?,
            dir,
        })
    }

    fn point_at(&mut self, url: &str) {
        for flag in ["--resource-manager", "--authority"] {
            self.flags.insert(flag, url.into());
        }
    }

    /// Starts a simulator, and points the command at it.
    async fn azure(&mut self, time_scale: &str) -> Result<Azure> {
        let dir = self.dir.join("azure");
        let mut serve = self.supervisor.command(azure_sim());
        serve.args(["serve", "--time-scale", time_scale, "--dir"]);
        let log = self.dir.join("azure.log");
        let mut process = Process::spawn("azure-sim", log, serve.arg(&dir))?;
        let announced = || async { read_json(&dir.join("sim.json")) };
        let found = process.ready(announced).await?;
        let [url, ca, token] = ["url", "ca", "token"].map(|key| text(&found[key]));
        let simulator = Simulator::new(url, ca.as_ref(), token)?;
        let subscription = json!({ "id": SUBSCRIPTION, "tenant": TENANT });
        let grant =
            json!({ "scope": format!("/subscriptions/{SUBSCRIPTION}"), "role": "Contributor" });
        let client =
            json!({ "clientId": CLIENT, "tenant": TENANT, "secret": SECRET, "grants": [grant] });
        (simulator.arm.post("/_sim/subscriptions", &subscription)).await?;
        simulator.arm.post("/_sim/principals", &client).await?;
        self.point_at(url);
        self.flags.insert("--ca-file", ca.into());
        Ok(Azure {
            at_first: simulator.resources().await?,
            simulator,
            _process: process,
        })
    }

    /// `answer` is what the user types.
    fn spawn(&self, answer: &str) -> Result<Process> {
        let (input, output) = (self.dir.join("input"), self.dir.join("output"));
        fs::write(&input, answer)?;
        fs::write(&output, "")?;
        let mut command = self.supervisor.command(SANDBOX);
        command
            .arg("e2e-azure")
            .args(self.flags.iter().flat_map(|(flag, value)| [*flag, value]))
            .envs(self.variables.clone())
            .stdin(File::open(input)?);
        Process::spawn("the command", output, &mut command)
    }

    fn read(&self, file: &str) -> Result<String> {
        Ok(fs::read_to_string(self.dir.join(file))?)
    }

    async fn has_said(&self, phrase: &str) -> Result<()> {
        contains(&self.read("output")?, &[phrase])
    }

    /// Waits for the command's end, after which no process of it may be left.
    async fn ends(&self, mut process: Process, status: i32, phrases: &[&str]) -> Result<()> {
        let (found, output) = (process.wait().await?, self.read("output")?);
        ensure!(found.code() == Some(status), "{found} after:\n{output}");
        let left = processes_in(&self.dir.join("run")).unwrap_or_default();
        ensure!(left.is_empty(), "the command left {left:?} running");
        contains(&output, phrases)
    }
}

impl Azure {
    fn url_of(group: &str) -> String {
        format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/{group}?api-version=2021-04-01")
    }

    async fn group(&self, name: &str) -> Result<Value> {
        self.simulator.arm.get(&Self::url_of(name)).await
    }

    /// As another user.
    async fn create_group(&mut self, name: &str) -> Result<()> {
        let body = json!({ "location": "westeurope" });
        self.simulator.arm.put(&Self::url_of(name), &body).await?;
        self.at_first.push(self.group(name).await?);
        Ok(())
    }

    /// Fails unless Azure has what it had at first and what other users created, and no more.
    async fn is_as_it_was(&self) -> Result<()> {
        let now = self.simulator.resources().await?;
        let ids = Vec::from_iter(now.iter().map(|it| text(&it["id"])));
        ensure!(
            now.len() == self.at_first.len() && now.iter().all(|it| self.at_first.contains(it)),
            "Azure has {ids:#?}"
        );
        Ok(())
    }
}

fn azure_sim() -> PathBuf {
    Path::new(SANDBOX).with_file_name("azure-sim")
}

fn read_json(file: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

fn contains(text: &str, phrases: &[&str]) -> Result<()> {
    for phrase in phrases {
        ensure!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
    Ok(())
}
