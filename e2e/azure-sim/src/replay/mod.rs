//! Holds the simulator to recorded traffic of real Azure.
//!
//! Each scenario is sent to a new simulator. Operations are let finish before each request,
//! unless the recording shows that request meeting one; so recorded races are run, not skipped.

mod aks;
mod allowances;
mod compare;
mod history;
mod recording;
mod session;
mod vms;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use compare::{Difference, cues};
pub use recording::{Exchange, Recording, Scenario};

use crate::id::Id;
use crate::{Simulator, kinds};

/// What became of one scenario.
#[derive(Debug)]
pub enum Verdict {
    /// It refers to things that it does not create.
    Incomplete,
    /// It is about something that the simulator does not have, for this reason.
    Skipped(String),
    Replayed(Findings),
}

#[derive(Debug, Default)]
pub struct Findings {
    /// How many answers were compared.
    pub compared: usize,
    /// The types whose exchanges were left out, because they are not simulated.
    pub left_out: BTreeSet<String>,
    /// How many answers differed in a way that Azure itself does, by reason.
    pub allowed: BTreeMap<&'static str, usize>,
    /// The other differences, each with the exchange that it is in.
    pub mismatches: Vec<(String, Difference)>,
}

impl Findings {
    fn wrong_answers(&self) -> usize {
        let exchanges = self.mismatches.iter().map(|(exchange, _)| exchange);
        exchanges.collect::<BTreeSet<_>>().len()
    }
}

/// The verdicts on any number of recordings.
#[derive(Debug, Default)]
pub struct Report {
    /// Each with its subject and its scenario's name.
    pub verdicts: Vec<(String, Verdict)>,
}

impl Report {
    pub fn replay(&mut self, recording: &Recording) {
        for scenario in &recording.scenarios {
            let verdict = match skip_reason(&recording.subject, scenario) {
                _ if !scenario.self_contained => Verdict::Incomplete,
                Some(reason) => Verdict::Skipped(reason),
                None => Verdict::Replayed(session::replay(scenario, |_, _| {})),
            };
            self.verdicts
                .push((format!("{}/{}", recording.subject, scenario.name), verdict));
        }
    }

    /// Replays a scenario that need not be self-contained. `seed` runs before each exchange, and
    /// makes what is lacking there.
    pub fn replay_seeded(&mut self, scenario: &Scenario, seed: impl FnMut(&Simulator, &Exchange)) {
        let verdict = Verdict::Replayed(session::replay(scenario, seed));
        self.verdicts.push((scenario.name.clone(), verdict));
    }

    fn findings(&self) -> impl Iterator<Item = &Findings> {
        self.verdicts
            .iter()
            .filter_map(|(_, verdict)| match verdict {
                Verdict::Replayed(findings) => Some(findings),
                _ => None,
            })
    }

    pub fn replayed(&self) -> usize {
        self.findings().count()
    }

    pub fn matched(&self) -> usize {
        self.findings()
            .filter(|findings| findings.mismatches.is_empty())
            .count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut incomplete, mut skipped, mut allowed) = (0, 0, BTreeMap::new());
        for (name, verdict) in &self.verdicts {
            match verdict {
                Verdict::Incomplete => incomplete += 1,
                Verdict::Skipped(reason) => {
                    skipped += 1;
                    writeln!(f, "skipped   {name}: {reason}")?;
                }
                Verdict::Replayed(findings) => {
                    let word = if findings.mismatches.is_empty() {
                        "matches "
                    } else {
                        "MISMATCH"
                    };
                    write!(f, "{word}  {name}")?;
                    findings
                        .left_out
                        .iter()
                        .try_for_each(|kind| write!(f, " (without {kind})"))?;
                    writeln!(f)?;
                    for (exchange, difference) in &findings.mismatches {
                        writeln!(f, "    {exchange}: {difference}")?;
                    }
                    for (reason, count) in &findings.allowed {
                        *allowed.entry(reason).or_insert(0) += count;
                    }
                }
            }
        }
        for (reason, count) in allowed {
            writeln!(f, "allowed in {count} answers: {reason}")?;
        }
        let compared: usize = self.findings().map(|findings| findings.compared).sum();
        let wrong: usize = self.findings().map(Findings::wrong_answers).sum();
        if wrong > 0 {
            writeln!(
                f,
                "{} of {compared} answers match",
                compared.saturating_sub(wrong)
            )?;
        }
        write!(
            f,
            "{} of {} scenarios match ({compared} answers compared); ",
            self.matched(),
            self.replayed()
        )?;
        write!(f, "{skipped} skipped, {incomplete} not self-contained")
    }
}

/// Whether a status or a `provisioningState` tells of work that has not ended.
fn is_running(status: &str) -> bool {
    !matches!(status, "" | "Succeeded" | "Failed" | "Canceled")
}

/// The type of what a path names, if the simulator does not have it.
fn unsimulated(path: &Id) -> Option<String> {
    let key = path.type_key();
    let general = [
        "microsoft.resources/tags",
        "microsoft.authorization/roleassignments",
    ];
    if key.is_empty()
        || general.iter().any(|kind| path.key().contains(kind))
        || kinds::by_type(&key).is_some()
    {
        return None;
    }
    let known = key.rsplit_once('/').is_some_and(|(parent, last)| {
        // A path that is no id ends in a verb, which the simulator must know.
        kinds::by_type(parent).is_some_and(|parent| {
            parent.child(last).is_some() || Id::parse(path.as_str()).is_none()
        })
    });
    let spelt: Vec<&str> = path.as_str().split('/').skip(7).step_by(2).collect();
    (!known && path.key().contains("/resourcegroups/")).then(|| spelt.join("/"))
}

/// A scenario is skipped if the type that it is about is not simulated. One that only touches
/// such a type in passing is replayed without those exchanges.
fn skip_reason(subject: &str, scenario: &Scenario) -> Option<String> {
    let writes = || {
        scenario
            .exchanges
            .iter()
            .filter(|exchange| !exchange.is_read())
            .map(Exchange::path)
    };
    let mut missing = writes().filter_map(|path| unsimulated(&path));
    let stem = subject.trim_end_matches("VMs").to_ascii_lowercase();
    let hollow = writes().all(|path| path.type_key().is_empty() || unsimulated(&path).is_some());
    let kind = missing.find(|kind| {
        hollow
            || kind
                .to_ascii_lowercase()
                .split('/')
                .any(|part| part.starts_with(&stem))
    })?;
    let about_child = kind.contains('/') && !hollow;
    (!about_child).then(|| format!("{kind} are not simulated"))
}
