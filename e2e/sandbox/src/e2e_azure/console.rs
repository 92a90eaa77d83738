//! The person at the terminal: what they are told, their consent and their signals.

use std::fmt::Display;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Flags;
use super::groups::{EXPIRY_TAG, Groups, RUN_TAG};

/// Unlike `println`, it survives a closed terminal or pipe, which must not stop a cleanup.
pub fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

pub fn ask_for_consent(flags: &Flags, groups: &Groups) -> Result<()> {
    say(plan(flags, groups));
    say("Type yes to go on:");
    let mut answer = String::new();
    (std::io::stdin().read_line(&mut answer)).context("cannot read the answer")?;
    ensure!(
        answer.trim() == "yes",
        "the answer was not yes, so nothing was sent to Azure"
    );
    Ok(())
}

/// Keep it in step with the manifests of `steps` and with `probes`.
fn plan(flags: &Flags, groups: &Groups) -> String {
    let Flags {
        subscription,
        client_id,
        resource_manager,
        authority,
        location,
        vm_size,
        ..
    } = flags;
    let Groups {
        cluster,
        aks,
        aks_nodes,
        probes,
        run_id,
        expires,
        ..
    } = groups;
    format!(
        "This run creates resources that cost money, and then deletes them.

  Subscription      {subscription}
  Region            {location}
  Resource Manager  {resource_manager}
  Sign-in           {authority}, as client {client_id}

Resource group {cluster}
  1 virtual network, 2 security groups, 1 route table
  1 NAT gateway, 1 Standard load balancer without backends, 2 Standard public IPs
  1 VM of {vm_size}, with Standard SSDs of 32 GB and of up to 8 GB
  2 scale sets, each of up to 2 VMs of {vm_size}, with a Standard SSD of up to 40 GB each
Resource groups {aks} and {aks_nodes}
  1 AKS cluster in the Free tier, with a public API server, and 1 virtual network
  1 agent pool of up to 2 nodes of {vm_size}, with a disk of 64 GB each
  what AKS adds: 1 Standard load balancer, 1 public IP, 1 security group, 1 managed identity
Resource group {probes}
  3 virtual networks with a peering, 2 security groups, 1 route table, 2 managed identities
  1 NAT gateway, 1 internal Standard load balancer
  1 VM of {vm_size} in an availability set, with Standard SSDs of 32 GB and of up to 8 GB
  1 gallery with an image of 32 GB, and 3 scale sets without VMs

That is at most 8 VMs at once. Allow about an hour. One sign-in is tried with a wrong secret.
Each resource group gets the tags {RUN_TAG}={run_id} and {EXPIRY_TAG}={expires}.
Azure does not act on those tags. If this command is killed outright, delete the groups yourself.
"
    )
}

/// SIGINT, SIGTERM and SIGHUP. The first ends the run, and only a second ends the cleanup.
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
    has_come: bool,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
            has_come: false,
        })
    }

    pub async fn first(&mut self) {
        if self.has_come {
            return;
        }
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            _ = self.hangup.recv() => {}
        }
        self.has_come = true;
        say("Stopping after the cleanup. Another signal stops at once, and leaves resources.");
    }

    /// A closing terminal sends SIGHUP more than once, so that does not count.
    pub async fn second(&mut self) {
        self.first().await;
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}
