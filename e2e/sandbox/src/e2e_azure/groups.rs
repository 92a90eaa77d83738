//! The run's resource groups: their names and tags, and their removal.
//!
//! None of them existed when the run began. One is deleted only if it has this run's random tag, or
//! if Azure answered this run's own PUT with 201 Created.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp, Unit};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use uuid::Uuid;

use super::arm::{Arm, Outcome, Request};
use super::console::say;
use super::pace::Stuck;
use super::{Flags, Run};

pub const RUN_TAG: &str = "capz-e2e-run";
pub const EXPIRY_TAG: &str = "capz-e2e-expires";
/// Far longer than a run, so that whoever removes expired groups never meets a live one.
const LIFE: SignedDuration = SignedDuration::from_hours(12);

pub struct Groups {
    /// The provider creates this one, for the network, the VM and the pools.
    pub cluster: String,
    /// The provider creates this one too.
    pub aks: String,
    /// AKS creates it, with the cluster's tags.
    pub aks_nodes: String,
    pub probes: String,
    pub run_id: String,
    pub expires: Timestamp,
    subscription: Uuid,
    fates: RefCell<BTreeMap<String, Fate>>,
}

#[derive(Clone)]
pub enum Fate {
    Gone,
    /// It has the name, but not the run's tag.
    Foreign,
    /// With the reason.
    MayBeLeft(String),
}

impl Groups {
    pub fn new(flags: &Flags) -> Result<Self> {
        let run_id = Uuid::new_v4().simple().to_string();
        let name = (flags.name.clone()).unwrap_or_else(|| format!("capz-e2e-{run_id:.8}"));
        Ok(Self {
            cluster: format!("{name}-cluster"),
            aks: format!("{name}-aks"),
            aks_nodes: format!("{name}-aks-nodes"),
            probes: format!("{name}-probes"),
            run_id,
            expires: Timestamp::now().checked_add(LIFE)?.round(Unit::Second)?,
            subscription: flags.subscription,
            fates: RefCell::default(),
        })
    }

    fn names(&self) -> [&str; 4] {
        [&self.cluster, &self.aks, &self.aks_nodes, &self.probes]
    }

    pub fn id(&self, group: &str) -> String {
        format!(
            "/subscriptions/{}/resourceGroups/{group}",
            self.subscription
        )
    }

    pub fn ids(&self) -> Vec<String> {
        self.names().map(|name| self.id(name)).into()
    }

    /// The id of a resource that is given as `Network/routeTables/x`.
    pub fn resource(&self, group: &str, resource: &str) -> String {
        format!("{}/providers/Microsoft.{resource}", self.id(group))
    }

    pub fn tags(&self) -> Value {
        json!({ RUN_TAG: self.run_id, EXPIRY_TAG: self.expires })
    }

    pub async fn check_fresh(&self, arm: &Arm) -> Result<()> {
        for name in self.names() {
            let answer = arm.send(&Request::new(Method::GET, &self.id(name))).await?;
            ensure!(
                !answer.status.is_success(),
                "the resource group {name} exists, so nothing was created. Choose another --name"
            );
            ensure!(
                answer.code() == "404 ResourceGroupNotFound",
                "cannot tell whether the resource group {name} exists: {answer}"
            );
        }
        Ok(())
    }

    pub async fn create_for_probes(&self, run: &Run) -> Result<()> {
        let body = json!({ "location": run.flags.location, "tags": self.tags() });
        let created = run.arm.put(&self.id(&self.probes), body).await;
        created.with_context(|| format!("cannot create the resource group {}", self.probes))
    }

    /// Returns when each group is gone, or has been given up.
    pub async fn sweep(&self, run: &Run) {
        // AKS deletes its nodes' group itself, and may refuse to let others do so until then.
        let orders: [&[&str]; 3] = [
            &[&self.cluster],
            &[&self.probes],
            &[&self.aks, &self.aks_nodes],
        ];
        let remove = async |names: &[&str]| {
            for &name in names {
                let fate = run.pace.until(async || self.remove(run, name).await).await;
                let fate = fate.unwrap_or_else(|error| Fate::MayBeLeft(format!("{error:#}")));
                self.fates.borrow_mut().insert(name.into(), fate);
            }
        };
        join_all(orders.map(remove)).await;
    }

    /// Fails until it finds the group gone, or not to be ours.
    async fn remove(&self, run: &Run, name: &str) -> Result<Fate> {
        let id = self.id(name);
        match run.arm.find(&id).await.context(Stuck)? {
            Some(live) if live["tags"][RUN_TAG] != self.run_id => return Ok(Fate::Foreign),
            Some(live) if live["properties"]["provisioningState"] == "Deleting" => {
                bail!("Azure is still deleting it")
            }
            // Azure can answer 404 for what it has only just created.
            None if !is_created_and_not_deleted(run, &id) => return Ok(Fate::Gone),
            _ => {}
        }
        let begun = Fate::MayBeLeft("its deletion has not ended".into());
        if (self.fates.borrow_mut().insert(name.into(), begun)).is_none() {
            say(format!("Deleting the resource group {name}."));
        }
        let deleted = run.arm.attempt(&Request::new(Method::DELETE, &id)).await;
        match deleted.context(Stuck)? {
            Outcome::Done => Ok(Fate::Gone),
            Outcome::Refused(answer) if answer.status == StatusCode::NOT_FOUND => Ok(Fate::Gone),
            Outcome::Refused(answer) => Err(anyhow!("{answer}").context(Stuck)),
        }
    }

    pub fn fates(&self) -> [(&str, Fate); 4] {
        let unknown = || Fate::MayBeLeft("the cleanup has not seen it gone".into());
        let fates = self.fates.borrow();
        (self.names()).map(|name| (name, fates.get(name).cloned().unwrap_or_else(unknown)))
    }

    /// What may be left, and how to remove it.
    pub fn leftovers(&self) -> Option<String> {
        let mut list = String::new();
        for (name, fate) in self.fates() {
            let _ = match fate {
                Fate::Gone => continue,
                Fate::Foreign => writeln!(list, "  {name}: it lacks this run's tag, and was kept"),
                Fate::MayBeLeft(why) => writeln!(list, "  {name}: {why}"),
            };
        }
        let Self {
            subscription,
            run_id,
            ..
        } = self;
        (!list.is_empty()).then(|| {
            format!(
                "These resource groups may be left in Azure, and cost money:\n{list}\
                 List those of this run, and delete each:\n  \
                 az group list --subscription {subscription} --tag {RUN_TAG}={run_id} --output table\n  \
                 az group delete --subscription {subscription} --name NAME"
            )
        })
    }
}

fn is_created_and_not_deleted(run: &Run, id: &str) -> bool {
    let journal = run.remote.journal();
    let mut about_it = (journal.iter().rev()).filter(|it| it.call.path().eq_ignore_ascii_case(id));
    let last = about_it.find_map(|it| match it.call.method {
        Method::PUT if it.answer.status == StatusCode::CREATED => Some(true),
        Method::DELETE if it.answer.status.is_success() => Some(false),
        _ => None,
    });
    last.unwrap_or(false)
}
