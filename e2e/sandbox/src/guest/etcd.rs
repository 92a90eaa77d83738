//! A real etcd member for each control-plane VM.
//!
//! It holds no data. It is there because Cluster API lists, checks and removes the members, and
//! neither grows nor upgrades a control plane until it can.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use serde_json::Value;

use super::lock;
use crate::host::{Host, Port, Process, output};
use crate::json::{items, text};
use crate::pki::Authority;

/// The client ports of one cluster's running members.
#[derive(Default)]
pub struct Members(Mutex<BTreeSet<u16>>);

pub struct Member {
    name: String,
    dir: PathBuf,
    pub client: Port,
    peer: Port,
    process: Option<Process>,
}

impl Member {
    /// Prepares the member `name`, with its files in the state folder `folder`.
    pub fn new(host: &Host, folder: &str, name: &str, ca: &Authority) -> Result<Self> {
        let dir = host.dir.state(folder)?;
        ca.issue_into(&dir, name, &["127.0.0.1", "localhost", name])?;
        Ok(Self {
            name: name.to_owned(),
            dir,
            client: Port::reserve()?,
            peer: Port::reserve()?,
            process: None,
        })
    }

    /// Founds a cluster or joins `members`; a member that ran before just resumes. Safe to repeat.
    pub async fn start(&mut self, host: &Host, members: &Members, founder: bool) -> Result<()> {
        let (client, peer) = (
            format!("https://127.0.0.1:{}", self.client),
            format!("http://127.0.0.1:{}", self.peer),
        );
        let mut peers = vec![format!("{}={peer}", self.name)];
        if !founder && !self.dir.join("data").exists() {
            peers.extend(self.enrol(host, members, &peer).await?);
        }
        let mut command = host.supervisor.command(&host.tools.etcd);
        command
            .current_dir(&self.dir)
            .args([
                format!("--name={}", self.name),
                format!("--listen-client-urls={client}"),
                format!("--advertise-client-urls={client}"),
                format!("--listen-peer-urls={peer}"),
                format!("--initial-advertise-peer-urls={peer}"),
                format!("--initial-cluster={}", peers.join(",")),
                format!(
                    "--initial-cluster-state={}",
                    if founder { "new" } else { "existing" }
                ),
            ])
            .args([
                "--data-dir=data",
                "--unsafe-no-fsync",
                "--pre-vote",
                "--client-cert-auth",
            ])
            .args([
                "--cert-file=tls.crt",
                "--key-file=tls.key",
                "--trusted-ca-file=ca.crt",
            ]);
        let mut process = host.spawn(&format!("etcd-{}", self.name), &mut command)?;
        process
            .ready(|| self.etcdctl(host, &client, &["endpoint", "status"]))
            .await?;
        self.process = Some(process);
        lock(&members.0).insert(self.client.number());
        Ok(())
    }

    pub fn stop(&mut self, members: &Members) {
        lock(&members.0).remove(&self.client.number());
        self.process = None;
    }

    /// Has the cluster expect this member, and returns the others as `name=URL`.
    async fn enrol(&self, host: &Host, members: &Members, peer: &str) -> Result<Vec<String>> {
        let urls: Vec<String> = lock(&members.0)
            .iter()
            .map(|port| format!("https://127.0.0.1:{port}"))
            .collect();
        let urls = urls.join(",");
        anyhow::ensure!(!urls.is_empty(), "no etcd member is running");
        let listed = self.etcdctl(host, &urls, &["member", "list"]).await?;
        let (this, others): (Vec<_>, Vec<_>) = items(&listed["members"])
            .iter()
            .partition(|member| member["peerURLs"][0] == peer);
        if this.is_empty() {
            self.etcdctl(
                host,
                &urls,
                &["member", "add", &self.name, "--peer-urls", peer],
            )
            .await?;
        }
        Ok(others
            .iter()
            .map(|member| format!("{}={}", text(&member["name"]), text(&member["peerURLs"][0])))
            .collect())
    }

    async fn etcdctl(&self, host: &Host, urls: &str, arguments: &[&str]) -> Result<Value> {
        let mut command = host.supervisor.command(&host.tools.etcdctl);
        command
            .current_dir(&self.dir)
            .args([
                "--cacert=ca.crt",
                "--cert=tls.crt",
                "--key=tls.key",
                "--write-out=json",
                "--endpoints",
                urls,
            ])
            .args(arguments);
        let printed = output(&mut command, "").await?;
        Ok(serde_json::from_str(
            printed.lines().next().unwrap_or_default(),
        )?)
    }
}
