//! Admission: the defaults and rules of every kind, as pure functions of a request.
//!
//! [`Kind::mutate`] and [`Kind::validate`] are the two webhooks. [`admit`] adds the API server's
//! own steps around them, and so gives offline the verdict that a cluster would give.

mod entropy;
pub(super) mod formats;
mod metadata;
mod node;
mod overlay;
mod report;
mod schema;
mod unknown_fields;

use std::sync::{LazyLock, OnceLock};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) use self::report::{Field, quoted};
pub use self::{
    entropy::{Entropy, EntropyError, SystemEntropy},
    metadata::check_metadata,
    report::{Cause, Consequence, Report, Violation, Warning},
    schema::Schema,
    unknown_fields::nearest,
};
use super::{FeatureGates, GROUP, VERSION, aso};

/// A create or an update.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The object as submitted.
    pub object: &'a Value,
    /// The stored object, if this is an update.
    pub old: Option<&'a Value>,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// The manager's feature gates.
    pub gates: FeatureGates,
}

impl Request<'_> {
    /// The object's name. Before defaulting it is empty if the API server is to generate it.
    pub fn name(&self) -> &str {
        self.text("/metadata/name").unwrap_or_default()
    }

    /// The name of the object's Cluster, once it is labelled with that.
    pub(super) fn cluster_name(&self) -> Option<&str> {
        self.text("/metadata/labels/cluster.x-k8s.io~1cluster-name")
    }

    /// The string at a JSON pointer into the object.
    pub(super) fn text(&self, pointer: &str) -> Option<&str> {
        self.object.pointer(pointer)?.as_str()
    }

    /// Whether a template may differ from the stored one. The topology controller learns what a
    /// change would do by a dry run that it marks with this annotation.
    pub(super) fn is_topology_dry_run(&self) -> bool {
        self.dry_run
            && self
                .text("/metadata/annotations/topology.cluster.x-k8s.io~1dry-run")
                .is_some()
    }

    fn leaves_spec_alone(&self) -> bool {
        self.old
            .is_some_and(|old| old.get("spec") == self.object.get("spec"))
    }
}

/// An object with its defaults, and what was found in it.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// What would be stored, if the report allows it.
    pub object: Value,
    /// The violations and warnings.
    pub report: Report,
}

/// What a kind's spec brings to admission.
pub(super) trait Rules: Clone + Serialize + DeserializeOwned {
    /// Whether CAPZ stored empty objects where we store nothing.
    const HAS_PLACEHOLDERS: bool = true;
    /// Unless this is set, a request's objects may come without `metadata.managedFields`.
    const READS_MANAGED_FIELDS: bool = false;

    /// Fills in the defaults that follow from the request alone.
    fn set_defaults(&mut self, _request: &Request) {}

    /// A label that always follows the spec.
    fn label(&self) -> Option<(&'static str, String)> {
        None
    }

    /// On create, fills in the defaults that are random.
    fn generate(&mut self, _entropy: &dyn Entropy) -> Result<(), EntropyError> {
        Ok(())
    }

    /// On update, keeps what was generated before, so that a manifest can be applied again.
    fn keep_generated(&mut self, _old: &Self) {}

    /// On update, and after the defaults, keeps what the controller filled in and could not work
    /// out again.
    fn keep_filled_in(&mut self, _old: &Self, _request: &Request) {}

    /// Warns of what was sent in `self` and is not in `defaulted`.
    fn note_discarded(&self, _defaulted: &Self, _old: Option<&Self>, _spec: &Field) {}

    /// Reports on a defaulted spec. `root` is the object, one above the spec.
    fn review(&self, old: Option<&Self>, request: &Request, root: &Field);
}

/// Refuses any change to the listed fields, each given by its JSON and its Rust path.
macro_rules! immutable_fields {
    ($at:expr, $old:expr, $new:expr, $why:expr, { $($name:literal: $($field:ident).+,)+ }) => {$(
        $at.field($name).immutable(&$old.$($field).+, &$new.$($field).+, $why);
    )+};
}
pub(super) use immutable_fields;

/// One of our kinds.
pub struct Kind {
    name: &'static str,
    definition: fn() -> CustomResourceDefinition,
    /// Built at its first use, as most installations have objects of few kinds.
    schema: OnceLock<Schema>,
    reads_managed_fields: bool,
    mutate: Option<Mutate>,
    validate: fn(&Request) -> Report,
}

type Mutate = fn(&Schema, &Request, &dyn Entropy) -> Result<Verdict, EntropyError>;

/// `defaults` marks the kinds that have a defaulting webhook. That webhook also guards the ledger.
macro_rules! kinds {
    ($($name:ident: $spec:ident $(+ $defaults:ident)?,)*) => {
        vec![$(Kind {
            name: stringify!($name),
            definition: definition::<$name>,
            schema: OnceLock::new(),
            reads_managed_fields: $spec::READS_MANAGED_FIELDS,
            mutate: kinds!(@ $spec $($defaults)?),
            validate: validate::<$spec>,
        }),*]
    };
    (@ $spec:ident) => { None };
    (@ $spec:ident defaults) => { Some(mutate::<$spec>) };
}

static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    use super::{aso::*, crd::definition, *};
    kinds! {
        AzureASOManagedCluster: AzureASOManagedClusterSpec + defaults,
        AzureASOManagedClusterTemplate: AzureASOManagedClusterTemplateSpec,
        AzureASOManagedControlPlane: AzureASOManagedControlPlaneSpec + defaults,
        AzureASOManagedControlPlaneTemplate: AzureASOManagedControlPlaneTemplateSpec,
        AzureASOManagedMachinePool: AzureASOManagedMachinePoolSpec + defaults,
        AzureASOManagedMachinePoolTemplate: AzureASOManagedMachinePoolTemplateSpec,
        AzureCluster: AzureClusterSpec + defaults,
        AzureClusterIdentity: AzureClusterIdentitySpec,
        AzureClusterTemplate: AzureClusterTemplateSpec + defaults,
        AzureMachine: AzureMachineSpec + defaults,
        AzureMachinePool: AzureMachinePoolSpec + defaults,
        AzureMachinePoolMachine: AzureMachinePoolMachineSpec,
        AzureMachinePoolTemplate: AzureMachinePoolTemplateSpec,
        AzureMachineTemplate: AzureMachineTemplateSpec + defaults,
        AzureManagedCluster: AzureManagedClusterSpec,
        AzureManagedClusterTemplate: AzureManagedClusterTemplateSpec,
        AzureManagedControlPlane: AzureManagedControlPlaneSpec + defaults,
        AzureManagedControlPlaneTemplate: AzureManagedControlPlaneTemplateSpec + defaults,
        AzureManagedMachinePool: AzureManagedMachinePoolSpec + defaults,
        AzureManagedMachinePoolTemplate: AzureManagedMachinePoolTemplateSpec + defaults,
    }
});

impl Kind {
    /// Every kind that has admission.
    pub fn all() -> &'static [Kind] {
        &KINDS
    }

    /// The kind of an object, if its `apiVersion` and `kind` are ours.
    pub fn of(object: &Value) -> Option<&'static Kind> {
        let name = object.get("kind")?;
        let api_version = object.get("apiVersion")?.as_str()?;
        let version = api_version.strip_prefix(GROUP)?.strip_prefix('/')?;
        let kind = Self::all().iter().find(|kind| name == kind.name)?;
        let is_served =
            version == VERSION || (version == aso::DEPRECATED_VERSION && aso::is_kind(kind.name));
        is_served.then_some(kind)
    }

    /// The kind's name, such as `AzureCluster`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The schema of the stored version.
    pub fn schema(&self) -> &Schema {
        let make = || Schema::of(&(self.definition)(), VERSION);
        (self.schema).get_or_init(|| make().expect("every kind has its stored version"))
    }

    /// Whether the kind has a defaulting webhook.
    pub fn has_defaults(&self) -> bool {
        self.mutate.is_some()
    }

    /// Whether its defaults depend on `metadata.managedFields`.
    pub fn reads_managed_fields(&self) -> bool {
        self.reads_managed_fields
    }

    /// The defaulting webhook. Whatever no default changes stays exactly as it was sent.
    pub fn mutate(
        &self,
        request: &Request,
        entropy: &dyn Entropy,
    ) -> Result<Verdict, EntropyError> {
        match self.mutate {
            Some(mutate) => mutate(self.schema(), request, entropy),
            None => Ok(Verdict {
                object: request.object.clone(),
                report: Report::default(),
            }),
        }
    }

    /// The validating webhook. An update is refused only for the violations that it adds, so a stored
    /// object can always lose a finalizer or take the controller's writes.
    pub fn validate(&self, request: &Request) -> Report {
        (self.validate)(request)
    }

    /// [`admit`], for an object that is known to be of this kind.
    pub fn admit(&self, request: &Request, entropy: &dyn Entropy) -> Result<Verdict, EntropyError> {
        let mut decoded = request.object.clone();
        let mut report = self.schema().decode(&mut decoded);
        // Status is written only through its subresource.
        if let Some(fields) = decoded.as_object_mut() {
            fields.remove("status");
        }

        let decoded = Request {
            object: &decoded,
            ..*request
        };
        let mutated = self.mutate(&decoded, entropy)?;
        let mut object = mutated.object;
        report.extend(mutated.report);
        if report.allows() {
            self.schema().decode(&mut object);
            let mut of_schema = self.schema().validate(&object);
            if let Some(old) = request.old {
                of_schema.remove_known(&self.schema().validate(old));
            }
            let mut of_rules = self.validate(&Request {
                object: &object,
                ..*request
            });
            // What the schema has found at a field, or below it, needs no second mention.
            of_rules.violations.retain(|ours| {
                !of_schema
                    .violations
                    .iter()
                    .any(|theirs| theirs.is_within(&ours.field))
            });
            report.extend(of_schema);
            report.extend(of_rules);
        }
        Ok(Verdict { object, report })
    }
}

/// Why [`admit`] has no verdict.
#[derive(Debug, thiserror::Error)]
pub enum AdmitError {
    #[error("the object is not of a kind of {GROUP}/{VERSION} that this provider serves")]
    ForeignKind,
    #[error(transparent)]
    Entropy(#[from] EntropyError),
}

/// Everything that happens to an object on its way into storage, in the API server's order:
/// pruning, schema defaults, the defaulting webhook, schema validation, the validating webhook.
///
/// An API server stops at the first step that refuses; this reports on every step that can run.
pub fn admit(request: &Request, entropy: &dyn Entropy) -> Result<Verdict, AdmitError> {
    let kind = Kind::of(request.object).ok_or(AdmitError::ForeignKind)?;
    Ok(kind.admit(request, entropy)?)
}

fn mutate<S: Rules>(
    schema: &Schema,
    request: &Request,
    entropy: &dyn Entropy,
) -> Result<Verdict, EntropyError> {
    let mut object = request.object.clone();
    schema.drop_nulls(&mut object);
    schema.quote_fractions(&mut object);
    let sent = match spec_of::<S>(&object) {
        Ok(sent) => sent,
        Err(_) if request.leaves_spec_alone() => {
            return Ok(Verdict {
                object,
                report: Report::default(),
            });
        }
        Err(error) => {
            let report = why_unreadable(schema, &object, &error);
            return Ok(Verdict { object, report });
        }
    };
    let old = request.old.and_then(|old| spec_of::<S>(old).ok());

    let mut spec = sent.clone();
    if let Some(old) = &old {
        spec.keep_generated(old);
    }
    spec.set_defaults(request);
    if let Some(old) = &old {
        spec.keep_filled_in(old, request);
    }
    if request.old.is_none() {
        spec.generate(entropy)?;
    }
    let report =
        Report::gather(|root| sent.note_discarded(&spec, old.as_ref(), &root.field("spec")));

    overlay::apply(
        &mut object,
        &json!({ "spec": sent }),
        &json!({ "spec": spec }),
    );
    if let Some((key, value)) = spec.label() {
        json_patch::merge(
            &mut object,
            &json!({ "metadata": { "labels": { key: value } } }),
        );
    }
    // CAPZ writes out every required field whenever it defaults anything, so manifests that it
    // took may lack them.
    if object != *request.object {
        schema.fill_required(&mut object);
    } else if let Some(old) = request.old.filter(|_| S::HAS_PLACEHOLDERS) {
        // Where CAPZ stored a placeholder such as `natGateway: {name: ""}`, a patch could add to
        // it without giving the name. We store none, and must take the same patch.
        schema.fill_required_of_added(&mut object, old);
    }
    Ok(Verdict { object, report })
}

fn validate<S: Rules>(request: &Request) -> Report {
    if request.leaves_spec_alone() {
        return Report::default();
    }
    let spec = match spec_of::<S>(request.object) {
        Ok(spec) => spec,
        Err(_) if request.old.is_none() && request.object.get("spec").is_none() => {
            return Report::gather(|root| {
                root.field("spec")
                    .warn("is missing, so this object has no effect")
            });
        }
        Err(error) => return unreadable(&error),
    };
    let old = request.old.and_then(|old| spec_of::<S>(old).ok());
    let mut report = Report::gather(|root| spec.review(old.as_ref(), request, root));
    if let Some(old) = old {
        // The object may date from other rules, defaults or feature gates.
        let mut untouched = old.clone();
        untouched.set_defaults(request);
        report.remove_known(&Report::gather(|root| {
            untouched.review(Some(&old), request, root)
        }));
    }
    report
}

fn spec_of<S: Rules>(object: &Value) -> Result<S, serde_json::Error> {
    S::deserialize(object.get("spec").unwrap_or(&json!({})))
}

/// The defaulting webhook runs before the schema is checked. Were it to let an unreadable object
/// through, the API server would also blame every required field that has a default.
fn why_unreadable(schema: &Schema, object: &Value, error: &serde_json::Error) -> Report {
    let mut report = schema.validate(object);
    let has_default = |violation: &Violation| {
        violation.cause == Cause::Required
            && [".name", ".direction"]
                .iter()
                .any(|field| violation.field.ends_with(field))
    };
    if !report.violations.iter().all(has_default) {
        report
            .violations
            .retain(|violation| !has_default(violation));
    }
    if report.allows() {
        unreadable(error)
    } else {
        report
    }
}

fn unreadable(error: &serde_json::Error) -> Report {
    Report::gather(|root| {
        root.field("spec")
            .invalid(format!("cannot be read: {error}"))
    })
}
