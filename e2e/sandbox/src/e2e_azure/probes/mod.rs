//! Puts the open questions of `docs/testing.md` to Azure, with requests of the command's own.
//!
//! Each module lists its questions. One that its probe does not get to is reported with the reason.

mod access;
mod aks;
mod images;
mod network;
mod scale_set;
mod unprobed;
mod vm;

use std::fmt::Display;

use anyhow::{Context, Result, anyhow};
use reqwest::Method;
use reqwest::header::IF_NONE_MATCH;
use serde_json::{Value, json};

pub use self::unprobed::UNPROBED;
use super::Run;
use super::arm::{Outcome, Request};
use super::pace::Stuck;
use super::report::Finding;

/// What a write is found to be if Azure carries it out.
const ACCEPTED: &str = "accepted";
const UNRECORDED: &str = "Anything that no recording shows";
const UPDATES: &str = "Updates that no recording shows";

pub struct Question {
    /// Where the manual raises it.
    pub topic: &'static str,
    pub text: &'static str,
    pub expected: &'static str,
}

pub fn questions() -> impl Iterator<Item = &'static Question> {
    let all = [
        access::QUESTIONS,
        network::QUESTIONS,
        vm::QUESTIONS,
        scale_set::QUESTIONS,
        images::QUESTIONS,
        aks::QUESTIONS,
    ];
    all.into_iter().flatten()
}

/// An image that every region has, of the generation of Cluster API's own.
pub fn ubuntu() -> Value {
    json!({ "publisher": "Canonical", "offer": "ubuntu-24_04-lts", "sku": "server-gen1", "version": "latest" })
}

/// The probes that need nothing of the provider's.
pub async fn run(run: &Run) {
    let prober = &Prober { run };
    let compute = async {
        let site = vm::Site::create(prober).await;
        let site = || site.as_ref().map_err(|error| anyhow!("{error:#}"));
        let vm_and_images = async {
            (prober.ask(vm::QUESTIONS, async { vm::probe(prober, site()?).await })).await;
            let images = async { images::probe(prober, site()?).await };
            prober.ask(images::QUESTIONS, images).await;
        };
        let scale_set = async { scale_set::probe(prober, site()?).await };
        tokio::join!(vm_and_images, prober.ask(scale_set::QUESTIONS, scale_set));
    };
    tokio::join!(
        prober.ask(access::QUESTIONS, access::probe(prober)),
        prober.ask(network::QUESTIONS, network::probe(prober)),
        compute,
    );
}

/// The probes that use the provider's AKS cluster, to spare the cost of another.
pub async fn on_aks(run: &Run, cluster: &str) {
    let prober = &Prober { run };
    (prober.ask(aks::QUESTIONS, aks::probe(prober, cluster))).await;
}

struct Prober<'a> {
    run: &'a Run,
}

impl Prober<'_> {
    async fn ask(&self, questions: &'static [Question], probe: impl Future<Output = Result<()>>) {
        if let Err(error) = probe.await {
            for question in questions {
                (self.run.report).find(question, Finding::NoAnswer(format!("{error:#}")));
            }
        }
    }

    fn found(&self, question: &'static Question, what: impl Display) {
        (self.run.report).find(question, Finding::Found(what.to_string()));
    }

    fn found_whether(&self, question: &'static Question, is_so: bool) {
        self.found(question, if is_so { "yes" } else { "no" });
    }

    /// For a question that asks what Azure does with a write. Returns whether it is accepted.
    async fn attempt(&self, question: &'static Question, request: Request) -> Result<bool> {
        let outcome = self.run.arm.attempt(&request).await?;
        match &outcome {
            Outcome::Done => self.found(question, ACCEPTED),
            Outcome::Refused(answer) => self.found(question, answer),
        }
        Ok(matches!(outcome, Outcome::Done))
    }

    async fn attempt_to_delete(&self, question: &'static Question, id: &str) -> Result<()> {
        let request = Request::new(Method::DELETE, id);
        self.attempt(question, request).await.map(drop)
    }

    async fn attempt_to_create_again(&self, question: &'static Question, id: &str) -> Result<()> {
        let request = Request::put(id, self.read(id).await?).header(IF_NONE_MATCH, "*");
        self.attempt(question, request).await.map(drop)
    }

    fn id(&self, resource: &str) -> String {
        self.run.groups.resource(&self.run.groups.probes, resource)
    }

    /// Creates a resource, given as `Network/routeTables/x`, in the region. Returns its id.
    async fn create(&self, resource: &str, mut body: Value) -> Result<String> {
        let id = self.id(resource);
        body["location"] = json!(self.run.flags.location);
        self.run.arm.put(&id, body).await?;
        Ok(id)
    }

    /// Azure can answer 404 for what it has only just created.
    async fn read(&self, id: &str) -> Result<Value> {
        let read = async || self.run.arm.get(id).await.context(Stuck);
        self.run.pace.until(read).await
    }
}

/// Sets a member of the object at a JSON pointer, or removes it for null.
fn set(body: &mut Value, pointer: &str, key: &str, value: Value) {
    if let Some(Value::Object(members)) = body.pointer_mut(pointer) {
        match value {
            Value::Null => members.remove(key),
            value => members.insert(key.into(), value),
        };
    }
}
