//! One Azure resource as a planner wants it.

use std::{
    collections::BTreeSet,
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::{Value, json};

use super::{AdoptedState, Entry, Id, Kind, Problem, Request, SettingsRevision, Verb, merge};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intent {
    /// Must exist and be ours. One that someone else created stalls the plan.
    Owned,
    /// Created if missing. One that someone else created is used as it is.
    OwnedOrUnmanaged,
    /// Must exist, and is never written.
    Unmanaged,
    /// Only read, for the planner's sake.
    ReadOnly,
    /// Created by another resource's request, such as a VM's disk. We claim it so as to delete it,
    /// and can enforce only its tags.
    Implicit,
    /// Deleted if it is ours.
    Absent,
    /// No longer our concern: its claim is dropped and it stays in Azure.
    Released,
    /// No resource, but an [`Action`] on one.
    Action,
}

impl Intent {
    /// Whether it can lead to a write.
    pub fn writes(self) -> bool {
        matches!(
            self,
            Self::Owned | Self::OwnedOrUnmanaged | Self::Absent | Self::Action
        )
    }
}

/// A collection that is read in one piece. Its members come back as an array.
#[derive(Clone, Debug)]
pub struct Listing {
    pub path: String,
    pub query: Vec<(&'static str, String)>,
}

/// A request that no claim covers, such as a POST. It is sent for as long as it is planned, so a
/// planner plans one only while what Azure reports shows that it is needed.
#[derive(Clone)]
pub struct Action {
    /// What it amounts to, for messages.
    pub verb: Verb,
    pub target: Id,
    pub request: Request,
    /// Whether Azure is already doing it, perhaps from before the manager restarted.
    pub begun: bool,
}

/// An update that the planner has merged itself, because no comparison of bodies can find it:
/// Azure withholds the values, or they lie in lists deep inside that have several authors.
#[derive(Clone, Default)]
pub struct Revision {
    /// Takes the live body's place in any PUT. It may hold secrets, and never prints.
    pub body: Value,
    /// What calls for a PUT now. With none, the body waits for one that is sent anyway.
    pub fields: Vec<String>,
    /// Changes when the user asks for something else, which ends any back-off.
    pub goal: String,
    /// Whether needing the same write again is ordinary, and no sign that Azure ignored it.
    pub recurs: bool,
    /// Whether the resource still serves if Azure keeps its own values in all of `fields`.
    pub is_dispensable: bool,
    pub method: UpdateMethod,
}

/// How a [`Revision`] that has fields is sent.
#[derive(Clone, Default)]
pub enum UpdateMethod {
    #[default]
    Put,
    /// This body alone is sent. Whatever else differs follows in the next write.
    Patch(Value),
    /// The same as a PUT, for a type that keeps what a PUT leaves out.
    PartialPut(Value),
    SyncPeering,
}

/// The body comes in four parts, which are laid over each other at creation.
#[derive(Clone)]
pub struct Resource {
    pub id: Id,
    pub intent: Intent,
    /// Kept true. A `null` says that a property must not be set.
    pub enforced: Value,
    /// Compared later, but a difference is only reported.
    pub watched: Value,
    /// Never looked at again.
    pub at_creation: Value,
    /// Azure never returns it, and it never prints.
    secret: Value,
    /// Dependencies that the body does not show.
    pub after: Vec<Id>,
    /// The planner's own evidence on ownership, which outranks tags and ledger.
    pub ours: Option<bool>,
    /// Entries that CAPZ recorded as its own, or that are recorded for another resource. They count
    /// until the ledger has a claim, and tags until that has one.
    pub inherited: BTreeSet<Entry>,
    /// What the user can do once it has failed. Without this, it is simply written again.
    pub on_failure: Option<&'static str>,
    /// Why no write to it may be sent now, although one may be due.
    pub(crate) held: Option<Problem>,
    /// Entries to claim that the enforced body does not show.
    pub(crate) entries: BTreeSet<Entry>,
    /// Entries to let go of at once, whatever else still differs.
    pub(crate) released: BTreeSet<Entry>,
    /// What the claim is to remember, if this turns out to be an adoption.
    pub(crate) found: Option<AdoptedState>,
    /// The revision that its tag is to name.
    pub(crate) protected_settings: Option<SettingsRevision>,
    /// Whether there is evidence beyond the ledger that it exists, so that one 404 is not believed.
    pub(crate) expected: bool,
    /// Whether the plan can do without it: it gets no claim, and Azure may refuse the read.
    pub(crate) optional: bool,
    pub(crate) listing: Option<Listing>,
    /// Whether it is read with its instance view. A list stands in only for a VM that runs.
    pub(crate) viewed: bool,
    recurring: bool,
    pub revision: Option<Revision>,
    pub action: Option<Action>,
}

impl Resource {
    pub fn new(id: Id, intent: Intent) -> Self {
        Self {
            id,
            intent,
            enforced: json!({}),
            watched: json!({}),
            at_creation: json!({}),
            secret: json!({}),
            after: Vec::new(),
            ours: None,
            inherited: BTreeSet::new(),
            on_failure: None,
            held: None,
            entries: BTreeSet::new(),
            released: BTreeSet::new(),
            found: None,
            protected_settings: None,
            expected: false,
            optional: false,
            listing: None,
            viewed: false,
            recurring: false,
            revision: None,
            action: None,
        }
    }

    /// A read of a collection, which is then observed under `id`.
    pub fn listed(id: Id, listing: Listing) -> Self {
        Self {
            listing: Some(listing),
            ..Self::new(id, Intent::ReadOnly)
        }
    }

    /// A read of all resources of one type in a resource group or another parent.
    pub fn all_of(parent: &Id, kind: &Kind) -> Self {
        Self::collection_of(parent.child(kind, "*"))
    }

    /// A read of the collection in which `id` lies.
    pub fn collection_of(id: Id) -> Self {
        let path = id.collection().into();
        Self::listed(
            id,
            Listing {
                path,
                query: Vec::new(),
            },
        )
    }

    /// `id` lies below the action's target, and stands for what it affects.
    pub fn action(id: Id, action: Action) -> Self {
        Self {
            action: Some(action),
            ..Self::new(id, Intent::Action)
        }
    }

    /// Where its request goes.
    pub(crate) fn target(&self) -> &Id {
        self.action
            .as_ref()
            .map_or(&self.id, |action| &action.target)
    }

    /// Has it read with its instance view.
    pub fn viewed(mut self) -> Self {
        self.viewed = true;
        self
    }

    /// Says that needing the same write again is ordinary, and no sign that Azure ignored it.
    pub fn recurring(mut self) -> Self {
        self.recurring = true;
        self
    }

    pub fn revise(mut self, revision: Revision) -> Self {
        self.revision = Some(revision);
        self
    }

    /// Claims entries that only a [`Revision`] changes.
    pub fn claim(mut self, entries: impl IntoIterator<Item = Entry>) -> Self {
        self.entries.extend(entries);
        self
    }

    pub fn release(mut self, entries: impl IntoIterator<Item = Entry>) -> Self {
        self.released.extend(entries);
        self
    }

    /// Has the claim hold this revision before any write that names it.
    pub fn with_protected_settings(mut self, revision: Option<SettingsRevision>) -> Self {
        self.protected_settings = revision;
        self
    }

    /// Has a 404 for it believed only once it is confirmed, if `evidence` says that it existed.
    pub fn expected_if(mut self, evidence: bool) -> Self {
        self.expected = evidence;
        self
    }

    /// Says that a read which Azure refuses is no problem. The planner asks whether it was.
    pub fn optional(mut self) -> Self {
        self.optional = true;
        self
    }

    /// Puts off any write for as long as there is a blocker.
    pub fn held_by(mut self, blocker: Option<Problem>) -> Self {
        self.held = self.held.or(blocker);
        self
    }

    /// Notes for good how things stand, if the resource exists and has no claim yet.
    pub fn with_adopted_state(mut self, found: AdoptedState) -> Self {
        self.found = Some(found);
        self
    }

    /// Every entry that we claim while it is desired as it is now.
    pub(crate) fn desired_entries(&self) -> BTreeSet<Entry> {
        &merge::entries(&self.enforced) | &self.entries
    }

    /// Whether it is only claimed, so that what Azure holds does not matter.
    pub(crate) fn is_only_claimed(&self) -> bool {
        self.intent == Intent::Implicit && self.enforced.get("tags").is_none()
    }

    pub(crate) fn recurs(&self) -> bool {
        self.recurring || self.revision.as_ref().is_some_and(|it| it.recurs)
    }

    pub fn enforce(mut self, part: Value) -> Self {
        merge::lay_over(&mut self.enforced, part);
        self
    }

    pub fn watch(mut self, part: Value) -> Self {
        merge::lay_over(&mut self.watched, part);
        self
    }

    pub fn at_creation(mut self, part: Value) -> Self {
        merge::lay_over(&mut self.at_creation, merge::without_nulls(part));
        self
    }

    pub fn write_only(mut self, part: Value) -> Self {
        merge::lay_over(&mut self.secret, part);
        self
    }

    /// Sends what was enforced so far at creation only.
    pub fn fixed(mut self) -> Self {
        let part = std::mem::replace(&mut self.enforced, json!({}));
        self.at_creation(part)
    }

    /// Sends what was watched so far at creation, and never compares it.
    pub fn unwatched(mut self) -> Self {
        let part = std::mem::replace(&mut self.watched, json!({}));
        self.at_creation(part)
    }

    pub fn after(mut self, ids: impl IntoIterator<Item = Id>) -> Self {
        self.after.extend(ids);
        self
    }

    /// Counts it as ours, with or without a tag or claim, if `evidence` holds.
    pub fn adopt_if(mut self, evidence: bool) -> Self {
        self.ours = self.ours.or(evidence.then_some(true));
        self
    }

    /// Counts it as someone else's, whatever its tags say, if `evidence` holds.
    pub fn disown_if(mut self, evidence: bool) -> Self {
        self.ours = evidence.then_some(false).or(self.ours);
        self
    }

    pub fn inherit(mut self, entries: impl IntoIterator<Item = Entry>) -> Self {
        self.inherited.extend(entries);
        self
    }

    pub fn never_repaired(mut self, remedy: &'static str) -> Self {
        self.on_failure = Some(remedy);
        self
    }

    /// The body that creates it, without its secrets.
    pub fn public_body(&self) -> Value {
        let mut body = json!({});
        for part in [&self.watched, &self.at_creation, &self.enforced] {
            merge::lay_over(&mut body, merge::without_nulls(part.clone()));
        }
        body
    }

    pub fn creation_body(&self) -> Value {
        let mut body = self.public_body();
        merge::lay_over(&mut body, self.secret.clone());
        body
    }

    /// The ids that must be ready before it is written.
    pub fn needs(&self) -> BTreeSet<Id> {
        let mut ids: BTreeSet<_> = self.after.iter().cloned().chain(self.id.parent()).collect();
        for part in [&self.at_creation, &self.watched, &self.enforced] {
            ids.extend(references(part));
        }
        ids.retain(|id| !self.id.contains(id));
        ids
    }

    /// Changes when the user asks for something else, which ends any back-off.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (
            self.intent,
            &self.enforced,
            &self.watched,
            &self.at_creation,
            self.revision.as_ref().map(|revision| &revision.goal),
            self.action
                .as_ref()
                .and_then(|action| action.request.tags()),
        )
            .hash(&mut hasher);
        hasher.finish()
    }
}

/// AKS refers to other resources by plain strings.
const REFERENCES: [&str; 4] = ["id", "vnetSubnetID", "podSubnetID", "clusterResourceId"];

/// Every id inside a body.
pub fn references(body: &Value) -> Vec<Id> {
    match body {
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(fields) => {
            let own = REFERENCES
                .iter()
                .filter_map(|key| fields.get(*key)?.as_str()?.parse().ok());
            let nested = fields.iter().filter(|(key, _)| *key != "tags");
            own.chain(nested.flat_map(|(_, value)| references(value)))
                .collect()
        }
        _ => Vec::new(),
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} {}", self.intent, self.id, self.public_body())
    }
}
