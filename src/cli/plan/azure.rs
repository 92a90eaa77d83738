//! A simulated Azure, which completes every write at once and holds nothing but what was written.

use std::collections::{BTreeMap, BTreeSet};

use futures::executor::block_on;
use serde_json::{Value, json};

use crate::{
    engine::{Observer, next_steps, plan_and_read},
    model::{
        Id, Intent, Ledger, Observation, Observed, Plan, Problem, Reason, Request, Resource, Verb,
        lay_over,
    },
    services::ownership_tag,
};

/// A plan normally converges in a few passes.
const MAX_PASSES: usize = 50;

/// What one object has in Azure.
#[derive(Clone, Debug, Default)]
pub struct OwnedResources {
    bodies: BTreeMap<Id, Value>,
    ledger: Ledger,
    /// Resources that must already exist, because nothing in the manifests creates them.
    pub assumed: BTreeSet<Id>,
    /// Its last plan.
    pub desired: BTreeMap<Id, Resource>,
}

/// The changes that one plan needed to converge.
#[derive(Default)]
pub struct ApplyResult {
    pub updated: BTreeMap<Id, BTreeSet<String>>,
    pub deleted: BTreeSet<Id>,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

impl From<Problem> for ApplyResult {
    fn from(problem: Problem) -> Self {
        Self {
            problems: vec![problem],
            ..Self::default()
        }
    }
}

impl OwnedResources {
    pub fn claimed(&self) -> BTreeSet<Id> {
        self.ledger.claims.keys().cloned().collect()
    }

    pub fn body(&self, id: &Id) -> Option<&Value> {
        self.bodies.get(id)
    }

    /// Runs passes until no write is left. `cluster_resources` is what the object's cluster has.
    pub fn converge(
        &mut self,
        (cluster, cluster_resources): (&str, &Self),
        planner: impl Fn(&Observed) -> Plan + Sync,
    ) -> ApplyResult {
        let mut applied = ApplyResult::default();
        for _ in 0..MAX_PASSES {
            let mut reader = Reader {
                observed: Observed::new(ownership_tag(cluster), self.ledger.clone()),
                own: self,
                cluster_resources,
            };
            let plan = block_on(plan_and_read(&mut reader, &planner));
            let next = next_steps(&plan, &reader.observed);
            let has_converged = next.writes.is_empty() && next.claims == self.ledger.claims;
            self.ledger.claims = next.claims;
            if has_converged {
                applied.problems = [plan.problems, next.waits].concat();
                (applied.notes, self.desired) = (next.notes, plan.resources);
                return applied;
            }
            for (change, request) in next.writes {
                self.write(&change.id, request);
                match change.verb {
                    Verb::Create => {}
                    Verb::Update => {
                        (applied.updated.entry(change.id).or_default()).extend(change.fields)
                    }
                    Verb::Delete => drop(applied.deleted.insert(change.id)),
                }
            }
        }
        let message = "The plan does not converge without responses from Azure, so it may be missing changes.";
        applied.problems = vec![Problem::new(Reason::NotConverging, message)];
        applied
    }

    fn write(&mut self, id: &Id, request: Request) {
        let mut body = self.bodies.remove(id).unwrap_or(json!({}));
        match request {
            Request::Delete => return self.bodies.retain(|other, _| !id.contains(other)),
            // Only a scale set's capacity is sent without properties, and the rest then stays.
            Request::Put(sent, _)
                if sent.get("properties").is_none() && body.get("id").is_some() =>
            {
                lay_over(&mut body, sent)
            }
            Request::Put(sent, _) | Request::SyncPeering(sent, _) => body = answer(id, sent, &body),
            Request::Patch(sent, _) => {
                json_patch::merge(&mut body, &sent);
                body = answer(id, body, &Value::Null);
            }
            Request::MergeTags(tags) => lay_over(&mut body, json!({ "tags": tags })),
            Request::RemoveTags(tags) => {
                if let Some(all) = body.get_mut("tags").and_then(Value::as_object_mut) {
                    all.retain(|key, _| tags.get(key).is_none());
                }
            }
            Request::Post(..) => return,
        }
        self.bodies.insert(id.clone(), body);
    }
}

struct Reader<'a> {
    own: &'a mut OwnedResources,
    /// What its cluster has.
    cluster_resources: &'a OwnedResources,
    observed: Observed,
}

impl Observer for Reader<'_> {
    fn observed(&mut self) -> &mut Observed {
        &mut self.observed
    }

    /// What must exist is assumed to.
    async fn read(&mut self, plan: &Plan) -> bool {
        let mut has_read = false;
        for (id, resource) in &plan.resources {
            let is_needed = resource.intent == Intent::Unmanaged;
            let observation = self.observed.get(id);
            if observation == Observation::Unread
                || (is_needed && observation == Observation::Absent)
            {
                let written = self
                    .own
                    .body(id)
                    .or(self.cluster_resources.body(id))
                    .cloned();
                if is_needed && written.is_none() {
                    self.own.assumed.insert(id.clone());
                }
                let assumed = match id.name() {
                    "*" => Some(json!([])),
                    name => (self.own.assumed.get(id)).map(|_| json!({ "id": id, "name": name })),
                };
                self.observed.assume(id.clone(), written.or(assumed));
                has_read = true;
            }
        }
        has_read
    }
}

/// The body that was sent, with the few things that planners wait for Azure to add.
fn answer(id: &Id, mut body: Value, former: &Value) -> Value {
    lay_over(&mut body, json!({ "id": id, "name": id.name() }));
    let identity = body["identity"]["type"].as_str().unwrap_or_default();
    if identity.contains("SystemAssigned") {
        let principal = json!({ "identity": { "principalId": uuid::Uuid::nil().to_string() } });
        lay_over(&mut body, principal);
    }
    // Azure keeps these when a request leaves them out.
    let pools = &former["properties"]["agentPoolProfiles"];
    if body["properties"]["agentPoolProfiles"].is_null() && !pools.is_null() {
        lay_over(
            &mut body,
            json!({ "properties": { "agentPoolProfiles": pools } }),
        );
    }
    if body["identity"].is_null() && !former["identity"].is_null() {
        lay_over(&mut body, json!({ "identity": former["identity"] }));
    }
    body
}
