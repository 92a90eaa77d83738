//! The object being reconciled, its ledger, and what `gather` wants stored before Azure is written.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use kube::ResourceExt;

use super::{
    Gather, Gathered, Reader, Result,
    identity::{self, Access},
};
use crate::{
    api::{
        AzureClusterIdentity, LEDGER,
        capi::{Cluster, is_deleting},
        namespace,
    },
    arm::Client,
    model::{Id, Ledger, ObjectName, Origin, Problem, Reason},
    plan::{
        Status, Write,
        consent::Consent,
        ledger::{ClaimValidity, History, Verdict, drop_impossible_claims},
        metadata,
    },
};

pub struct Scope<'a, K: Gather> {
    pub reader: &'a Reader,
    /// As it was at the start of the reconcile.
    pub object: K,
    pub cluster: Option<Arc<Cluster>>,
    /// The status to write, less the conditions.
    pub status: K::Status,
    pub is_deleting: bool,
    pub ledger: Ledger,
    /// Writes to other objects, which come before the write of the ledger.
    pub writes: Vec<Write>,
    /// Problems that are reported, and hold nothing up.
    pub problems: Vec<Problem>,
    /// Conditions that `Ready` does not follow, with what makes each false.
    pub advice: Vec<(&'static str, Option<Problem>)>,
    /// When something expires, so that the next reconcile must not be later.
    pub retry_after: Option<Duration>,
    /// The client with which the engine has run, for `gather_outputs`.
    pub client: Option<Client>,
    /// Whether the stored ledger has version 1, or is what CAPZ left.
    pub(super) is_migrating: bool,
    /// The consents that count although their Secrets do not show them yet.
    pub(super) consents: BTreeSet<Consent>,
    /// The identity that this object keeps from being deleted.
    pub(super) protected_identity: Option<Arc<AzureClusterIdentity>>,
    to_store: ToStore,
    access: Option<(Origin, Access)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ToStore {
    Nothing,
    Ledger,
    LedgerAndFinalizer,
}

impl<'a, K: Gather> Scope<'a, K> {
    pub fn new(reader: &'a Reader, object: K, cluster: Option<Arc<Cluster>>) -> Self {
        Self {
            reader,
            cluster,
            status: object.status().cloned().unwrap_or_default(),
            is_deleting: is_deleting(&object),
            ledger: Ledger::default(),
            writes: Vec::new(),
            problems: Vec::new(),
            advice: Vec::new(),
            retry_after: None,
            client: None,
            is_migrating: false,
            consents: reader.settings.assumed_consents.clone(),
            protected_identity: None,
            to_store: ToStore::Nothing,
            access: None,
            object,
        }
    }

    /// Runs the kind's `gather`, once the object has a Cluster.
    pub async fn gather(&mut self) -> Result<Gathered<K::Input>> {
        match (self.cluster.clone(), self.object.cluster_name()) {
            (Some(cluster), _) => K::gather(self, &cluster).await,
            (None, Some(name)) => {
                let message = format!("Waiting for Cluster {name} to exist.");
                Err(Problem::new(Reason::WaitingForCluster, message).into())
            }
            (None, None) => Err(K::without_owner().into()),
        }
    }

    /// The Cluster's name, which a deletion knows even when the Cluster is gone.
    pub(super) fn cluster_name(&self) -> String {
        let stored = &self.ledger.origin.cluster;
        self.object.cluster_name().unwrap_or(stored).into()
    }

    /// The Cluster, unless the object is being deleted.
    pub(super) fn cluster_unless_deleting(&self) -> Option<Arc<Cluster>> {
        self.cluster.clone().filter(|_| !self.is_deleting)
    }

    /// The credential and client of the identity that `origin` names.
    pub(super) async fn access(&mut self, origin: &Origin) -> Result<Access> {
        if let Some((_, access)) = self.access.as_ref().filter(|it| it.0 == *origin) {
            return Ok(access.clone());
        }
        let user = namespace(&self.object);
        let access = identity::resolve(self.reader, user, origin, &self.consents).await?;
        self.access = Some((origin.clone(), access.clone()));
        Ok(access)
    }

    /// Sets a condition that exists only while it is false, or removes it.
    pub(super) fn advise(&mut self, condition: &'static str, problem: Option<Problem>) {
        match problem {
            Some(_) => self.advice.push((condition, problem)),
            None => (self.status.conditions_mut()).retain(|it| it.type_ != condition),
        }
    }

    /// Leaves such a condition as it is, where this reconcile could not tell.
    pub(super) fn keep_advice(&mut self, condition: &'static str, reason: Reason) {
        let mut conditions = self.status.conditions().iter();
        let old = conditions.find(|it| it.type_ == condition);
        self.advise(condition, old.map(|it| Problem::new(reason, &it.message)));
    }

    pub(super) fn retry_within(&mut self, time: Duration) {
        self.retry_after = Some(self.retry_after.map_or(time, |other| other.min(time)));
    }

    /// Asks for the finalizer and the ledger to be stored, which must precede any write to Azure.
    pub(super) fn add_finalizer(&mut self, origin: Origin) {
        self.ledger.origin = origin;
        self.to_store = ToStore::LedgerAndFinalizer;
    }

    /// Asks for a finalizer on the identity and on its Secret, which the deletion will need.
    pub(super) fn protect(&mut self, identity: Arc<AzureClusterIdentity>) -> Result<(), Problem> {
        // It can take no new finalizer, so what we created with it could not be deleted.
        if is_deleting(&*identity) && self.ledger.owns_no_resources() {
            let message = format!(
                "The AzureClusterIdentity {} is being deleted. Name another in the cluster's spec.identityRef.",
                identity.name_any()
            );
            return Err(Problem::new(Reason::IdentityNotFound, message));
        }
        self.protected_identity = Some(identity);
        Ok(())
    }

    pub fn metadata_write(&self) -> Option<Write> {
        match self.to_store {
            ToStore::Nothing => None,
            ToStore::Ledger => Some(Write::annotation(LEDGER, &self.ledger.to_json())),
            ToStore::LedgerAndFinalizer => metadata::add_finalizer(&self.object, &self.ledger),
        }
    }

    fn store_ledger(&mut self) {
        self.to_store = self.to_store.max(ToStore::Ledger);
    }

    /// Reads the object's ledger. One that may be a copy is checked here, and is then stored with this
    /// object's name.
    pub async fn open_ledger(&mut self) -> Result<()> {
        if !K::HAS_LEDGER {
            return Ok(());
        }
        let owner = self.object.as_ledger_owner();
        let mut ledger = owner.ledger().map_err(|why| {
            let ObjectName { kind, namespace, name } = &owner.name;
            let message = format!(
                "Nothing is changed, because annotation {LEDGER} cannot be read: {why}. Run the release that wrote it, or have it rebuilt from Azure's tags: kubectl annotate {} {name} --namespace {namespace} {LEDGER}-",
                kind.to_lowercase(),
            );
            Problem::new(Reason::UnreadableLedger, message)
        })?;
        // What we do not believe of a new object's ledger must be gone before it gets a status.
        let came_with_object = owner.text.is_some() && owner.history == History::New;
        let mut must_store =
            came_with_object || (owner.text.is_some() && ledger != Ledger::default());
        if came_with_object {
            (self.writes).push(Write::annotation(LEDGER, &ledger.to_json()));
        }
        if owner.may_be_copy(&ledger) {
            let others = K::summaries(&self.reader.caches).state_filter(|it| it.name != owner.name);
            let others: Vec<_> = others.iter().map(|it| it.as_ledger_owner()).collect();
            let is_named = self.object.is_referenced_by_owner(self.reader).await?;
            match owner.judge(&ledger, is_named, &others) {
                Verdict::Own => {}
                Verdict::Unproven if !self.is_deleting => return Err(K::without_owner().into()),
                Verdict::Copied | Verdict::Unproven => {
                    tracing::warn!("ignoring a ledger that is not this object's");
                    ledger = Ledger::default();
                }
            }
            must_store = true;
        }
        self.is_migrating =
            ledger.object.replace(owner.name).is_none() && !ledger.claims.is_empty();
        self.ledger = ledger;
        if must_store {
            self.store_ledger();
        }
        Ok(())
    }

    /// Drops each claim that this object could not have made.
    pub(super) fn check_claims(&mut self, validity: impl Fn(&Id) -> ClaimValidity) {
        let history = self.object.as_ledger_owner().history;
        for id in drop_impossible_claims(&mut self.ledger, history, validity) {
            tracing::warn!(resource = %id, "ignoring a claim that this object could not have made");
            self.store_ledger();
        }
    }
}
