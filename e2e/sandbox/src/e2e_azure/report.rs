//! What a run found, as it goes on the terminal and at the end in Markdown.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Error, Result};
use jiff::Timestamp;
use tokio::time::Instant;

use super::Flags;
use super::console::say;
use super::groups::{Fate, Groups};
use super::probes::{self, Question};

pub struct Report {
    begun: Timestamp,
    steps: RefCell<Vec<Step>>,
    findings: RefCell<Vec<(&'static Question, Finding)>>,
    notes: RefCell<Vec<String>>,
}

struct Step {
    name: String,
    /// How long it took, or why it failed. It has neither while it runs.
    result: Option<Result<Duration, String>>,
}

#[derive(Clone)]
pub enum Finding {
    Found(String),
    /// Why the probe did not get as far.
    NoAnswer(String),
}

const AS_EXPECTED: &str = "As expected";
const DIFFERS: &str = "**Differs**";
const NO_ANSWER: &str = "**No answer**";

impl Finding {
    fn verdict(&self, question: &Question) -> &'static str {
        match self {
            // What follows a colon is Azure's message.
            Self::Found(it) if it.split(": ").next() == Some(question.expected) => AS_EXPECTED,
            Self::Found(_) => DIFFERS,
            Self::NoAnswer(_) => NO_ANSWER,
        }
    }

    fn text(&self) -> &str {
        let (Self::Found(text) | Self::NoAnswer(text)) = self;
        text
    }
}

impl Report {
    pub fn new() -> Self {
        Self {
            begun: Timestamp::now(),
            steps: RefCell::default(),
            findings: RefCell::default(),
            notes: RefCell::default(),
        }
    }

    /// Runs a step, and returns whether it has passed.
    pub async fn step(&self, name: String, work: impl Future<Output = Result<()>>) -> bool {
        let (begun, at) = (Instant::now(), self.steps.borrow().len());
        say(format!("started  {name}"));
        self.steps.borrow_mut().push(Step { name, result: None });
        let result = work.await.map_err(|error| format!("{error:#}"));
        let step = &mut self.steps.borrow_mut()[at];
        match &result {
            Ok(()) => say(format!("passed   {}", step.name)),
            Err(why) => say(format!("FAILED   {}: {why}", step.name)),
        }
        step.result.insert(result.map(|()| begun.elapsed())).is_ok()
    }

    /// The first finding on a question counts.
    pub fn find(&self, question: &'static Question, finding: Finding) {
        if self.finding(question).is_none() {
            say(format!("probed   {} {}", question.text, finding.text()));
            self.findings.borrow_mut().push((question, finding));
        }
    }

    fn finding(&self, question: &Question) -> Option<Finding> {
        let findings = self.findings.borrow();
        let found = findings.iter().find(|it| it.0.text == question.text);
        found.map(|it| it.1.clone())
    }

    fn answers(&self) -> impl Iterator<Item = (&'static Question, Finding)> {
        let unasked = || Finding::NoAnswer("the run did not get to it".into());
        probes::questions().map(move |it| (it, self.finding(it).unwrap_or_else(unasked)))
    }

    pub fn note(&self, note: String) {
        self.notes.borrow_mut().push(note);
    }

    pub fn ended_early(&self, error: &Error) {
        self.steps.borrow_mut().push(Step {
            name: "Run to the end".into(),
            result: Some(Err(format!("{error:#}"))),
        });
    }

    fn passed(&self) -> usize {
        let has_passed = |step: &&Step| matches!(step.result, Some(Ok(_)));
        self.steps.borrow().iter().filter(has_passed).count()
    }

    pub fn has_passed(&self) -> bool {
        self.passed() == self.steps.borrow().len()
    }

    pub fn summary(&self) -> String {
        let [same, different, open] = [AS_EXPECTED, DIFFERS, NO_ANSWER].map(|verdict| {
            let all = self.answers();
            all.filter(|it| it.1.verdict(it.0) == verdict).count()
        });
        format!(
            "Steps: {} of {} passed. Probes: {same} as expected, {different} different, {open} without an answer.",
            self.passed(),
            self.steps.borrow().len(),
        )
    }

    pub fn render(&self, flags: &Flags, groups: &Groups) -> String {
        let steps = rows(self.steps.borrow().iter().map(|step| {
            let result = match &step.result {
                Some(Ok(took)) => format!("Passed in {} s", took.as_secs()),
                Some(Err(why)) => format!("**Failed:** {why}"),
                None => "**Not finished**".into(),
            };
            [step.name.clone(), result]
        }));
        let notes = rows(self.notes.borrow().iter().map(|it| [it.clone()]));
        let probed = rows(self.answers().map(|(it, found)| {
            let verdict = found.verdict(it);
            [it.topic, it.text, it.expected, found.text(), verdict].map(str::to_owned)
        }));
        let unprobed = rows(probes::UNPROBED.iter().map(|it| it.map(str::to_owned)));
        let cleanup = rows(groups.fates().into_iter().map(|(name, fate)| {
            let fate = match fate {
                Fate::Gone => "Gone".into(),
                Fate::Foreign => "**Kept:** it lacks this run's tag".into(),
                Fate::MayBeLeft(why) => format!("**May be left:** {why}"),
            };
            [name.into(), fate]
        }));
        let Flags {
            location,
            vm_size,
            kubernetes_version,
            resource_manager,
            ..
        } = flags;
        // Without a scheme it is not scrubbed, and a run on the simulator cannot pass for another.
        let host = resource_manager.authority();
        let (version, begun) = (env!("CARGO_PKG_VERSION"), self.begun);
        format!(
            "# capz {version} on {host}

Begun at {begun:.0} in {location}, with {vm_size} and Kubernetes {kubernetes_version}.

{}

## Steps

After a step has failed, the steps that build on it are left out.

| Step | Result |
| --- | --- |
{steps}
| What the provider reported as not applied |
| --- |
{notes}
## Probes

Expected is what the provider and the simulator assume.

| Topic | Question | Expected | Found | Verdict |
| --- | --- | --- | --- | --- |
{probed}
## Not probed

| Topic | Question | Why not |
| --- | --- | --- |
{unprobed}
## Cleanup

| Resource group | State |
| --- | --- |
{cleanup}",
            self.summary()
        )
    }
}

fn rows<const N: usize>(rows: impl Iterator<Item = [String; N]>) -> String {
    let cell = |text: String| text.replace('|', "\\|").replace(['\r', '\n'], " ");
    rows.map(|row| format!("| {} |\n", row.map(cell).join(" | ")))
        .collect()
}
