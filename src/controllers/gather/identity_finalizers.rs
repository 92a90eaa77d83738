//! Keeps an AzureClusterIdentity and its Secret from being deleted while an object needs them. So it does
//! for the credential Secret of an AzureASOManaged kind.
//!
//! Each such object puts a finalizer of its own on the identity. That finalizer counts only while its
//! object exists, and is removed from a deleted identity once the object is gone.
//!
//! The Secret has one finalizer for all, which follows from the present state alone. So it is right
//! again after an identity names another Secret, and on both sides of `clusterctl move`, which copies
//! finalizers and removes objects without deleting anything in Azure.

use std::{borrow::Borrow, collections::BTreeSet};

use k8s_openapi::api::core::v1::Secret;
use kube::{
    ResourceExt,
    core::{PartialObjectMeta, params::Patch},
};
use serde_json::json;

use super::{Gather, Reader, Result, Scope, aso};
use crate::{
    api::{
        AzureCluster, AzureClusterIdentity, AzureMachine, AzureMachinePool,
        AzureManagedControlPlane,
        capi::{DELETE_FOR_MOVE, MOVE, is_deleting},
        namespace,
    },
    model::{ObjectName, Problem, Reason},
    plan::{
        Target, Write,
        consent::{self, Consent},
        identity::{SECRET_FINALIZER, finalizers, secret_of},
        json_patch,
    },
};

type SecretMetadata = PartialObjectMeta<Secret>;

/// The writes that put the object's finalizer on the identity that `gather` named, and on no other.
pub async fn protect<K: Gather>(scope: &Scope<'_, K>) -> Result<Vec<Write>> {
    let (Some(identity), reader) = (&scope.protected_identity, scope.reader) else {
        return Ok(Vec::new());
    };
    let secret = match secret_of(identity) {
        Some((namespace, name)) => reader.get::<SecretMetadata>(&namespace, &name).await?,
        None => None,
    };
    let secret = secret.filter(|it| uses(identity, it));
    if let Some(secret) = &secret
        && is_deleting(secret)
        && scope.ledger.owns_no_resources()
    {
        let message = format!(
            "The Secret {}/{} is being deleted. Name another in spec.clientSecret of the AzureClusterIdentity {}.",
            namespace(secret),
            secret.name_any(),
            identity.name_any()
        );
        return Err(Problem::new(Reason::IdentityNotFound, message).into());
    }
    let mut writes = move_finalizer(scope, Some(identity)).await?.writes;
    // The watches would lead to this write too, but perhaps only after the first write to Azure.
    writes.extend(secret.as_ref().and_then(add_to_secret));
    Ok(writes)
}

#[derive(Default)]
pub struct Changes {
    pub writes: Vec<Write>,
    /// The Secrets of the identities that change.
    pub secrets: Vec<ObjectName>,
}

/// The writes that remove the object's finalizer from every identity.
pub async fn release<K: Gather>(scope: &Scope<'_, K>) -> Result<Changes> {
    move_finalizer(scope, None).await
}

async fn move_finalizer<K: Gather>(
    scope: &Scope<'_, K>,
    to: Option<&AzureClusterIdentity>,
) -> Result<Changes> {
    let (reader, origin, mut changes) = (scope.reader, &scope.ledger.origin, Changes::default());
    let Some(ours) = K::FINALIZER.map(|prefix| finalizers(prefix, &ObjectName::of(&scope.object)))
    else {
        return Ok(changes);
    };
    let is_ours = |finalizer: &str| ours.iter().any(|it| it == finalizer);
    let needs_it = |it: &AzureClusterIdentity| to.is_some_and(|to| to.uid() == it.uid());
    let has_it = |it: &AzureClusterIdentity| it.finalizers().iter().any(|it| is_ours(it));
    let former = reader.caches.filter(|it| has_it(it) && !needs_it(it));
    let mut names: BTreeSet<_> = former.iter().map(|it| ObjectName::of(&**it)).collect();
    // The cache may not show our own finalizer yet, so a release always asks the API server.
    if to.is_none_or(|to| !has_it(to) && !is_deleting(to)) {
        let (namespace, name) = (&origin.identity_namespace, &origin.identity_name);
        names.insert(ObjectName::new::<AzureClusterIdentity>(namespace, name));
    }
    for name in names {
        let identity = reader.get(&name.namespace, &name.name).await?;
        let Some(identity) = identity.filter(|it| needs_it(it) != has_it(it)) else {
            continue;
        };
        changes.writes.extend(match needs_it(&identity) {
            true => Some(add_to_identity(&identity, &ours[0])),
            false => Write::remove_finalizers(&identity, is_ours),
        });
        let secret = secret_of(&identity);
        (changes.secrets).extend(secret.map(|it| ObjectName::new::<Secret>(&it.0, &it.1)));
    }
    Ok(changes)
}

/// It appends where it can, so that the clusters that share an identity do not conflict.
fn add_to_identity(identity: &AzureClusterIdentity, finalizer: &str) -> Write {
    if identity.finalizers().is_empty() {
        return Write::merge(
            identity,
            json!({ "metadata": { "finalizers": [finalizer] } }),
        );
    }
    let append = json!({ "op": "add", "path": "/metadata/finalizers/-", "value": finalizer });
    Write::Patch(Target::of(identity), Patch::Json(json_patch([append])))
}

fn add_to_secret(secret: &SecretMetadata) -> Option<Write> {
    let is_going = is_deleting(secret) || secret.annotations().contains_key(DELETE_FOR_MOVE);
    // A strategic merge patch adds to the list, so clusters that share the Secret do not conflict.
    let patch = json!({ "metadata": { "uid": secret.uid(), "finalizers": [SECRET_FINALIZER] } });
    (!has_finalizer(secret) && !is_going)
        .then(|| Write::Patch(Target::of(secret), Patch::Strategic(patch)))
}

fn has_finalizer(secret: &SecretMetadata) -> bool {
    secret.finalizers().iter().any(|it| it == SECRET_FINALIZER)
}

/// It needs the Secret's consent, so that no tenant can keep another's Secret from being deleted.
fn uses(identity: &AzureClusterIdentity, secret: &SecretMetadata) -> bool {
    secret_of(identity) == Some((namespace(secret).into(), secret.name_any()))
        && Consent::needed_by(identity).is_none_or(|it| it.is_given_by(secret))
}

/// What the finalizers of an identity or a Secret need.
#[derive(Default)]
pub struct Check {
    pub write: Option<Write>,
    /// Whether it keeps a finalizer of ours, and so must be checked again.
    pub is_in_use: bool,
}

pub async fn check(reader: &Reader, name: &ObjectName) -> Result<Check> {
    if name.kind == "Secret" {
        let secret = reader.get(&name.namespace, &name.name).await?;
        return match secret {
            Some(secret) => check_secret(reader, &secret).await,
            None => Ok(Check::default()),
        };
    }
    let identity = reader.get(&name.namespace, &name.name).await?;
    let Some(identity) = identity.filter(is_deleting::<AzureClusterIdentity>) else {
        return Ok(Check::default());
    };
    let users = Users::of(reader, &identity).await?;
    Ok(Check {
        write: Write::remove_finalizers(&identity, |it| users.gone.contains(it)),
        is_in_use: users.existing > 0,
    })
}

async fn check_secret(reader: &Reader, secret: &SecretMetadata) -> Result<Check> {
    let name = secret.name_any();
    if aso::users_of_secret(reader, (namespace(secret), &name), has_finalizer(secret)).await? {
        // Nothing else tells `clusterctl move` that an entry needs its credential Secret.
        let label = json!({ "metadata": { "labels": { MOVE: "" } } });
        let labelling = (!secret.labels().contains_key(MOVE)).then(|| Write::merge(secret, label));
        let write = add_to_secret(secret).or(labelling);
        let is_in_use = true;
        return Ok(Check { write, is_in_use });
    }
    let cached = reader.caches.filter(|it| uses(it, secret));
    let is_in_use = any_has_user(reader, &cached).await?;
    if is_in_use == has_finalizer(secret) {
        return Ok(Check {
            write: None,
            is_in_use,
        });
    }
    // The cache may lag, or not cover a namespace.
    let mut current = Vec::new();
    for namespace in consent::namespaces(secret).chain([namespace(secret)]) {
        let listed = reader.list_json::<AzureClusterIdentity>(Some(namespace));
        let listed = listed.await?.into_iter();
        current.extend(
            listed
                .filter_map(|it| serde_json::from_value(it).ok())
                .filter(|it| uses(it, secret)),
        );
    }
    let is_in_use = any_has_user(reader, &current).await?;
    let write = match is_in_use {
        true => add_to_secret(secret),
        false => Write::remove_finalizers(secret, |it| it == SECRET_FINALIZER),
    };
    Ok(Check { write, is_in_use })
}

async fn any_has_user(
    reader: &Reader,
    identities: &[impl Borrow<AzureClusterIdentity>],
) -> Result<bool> {
    for identity in identities {
        if Users::of(reader, identity.borrow()).await?.existing > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The objects that have put a finalizer on an identity.
#[derive(Default)]
struct Users {
    existing: usize,
    /// The finalizers whose objects no longer exist.
    gone: BTreeSet<String>,
}

impl Users {
    async fn of(reader: &Reader, identity: &AzureClusterIdentity) -> Result<Self> {
        let mut users = Self::default();
        users.add::<AzureCluster>(reader, identity).await?;
        users
            .add::<AzureManagedControlPlane>(reader, identity)
            .await?;
        users.add::<AzureMachine>(reader, identity).await?;
        users.add::<AzureMachinePool>(reader, identity).await?;
        Ok(users)
    }

    async fn add<K: Gather>(
        &mut self,
        reader: &Reader,
        identity: &AzureClusterIdentity,
    ) -> Result<()> {
        let prefix = K::FINALIZER.unwrap_or_default();
        let is_of_kind = |it: &&String| it.split_once('/').is_some_and(|it| it.0 == prefix);
        let all = identity.finalizers().iter().filter(is_of_kind);
        let mut gone: BTreeSet<_> = all.cloned().collect();
        let count = gone.len();
        if count == 0 {
            return Ok(());
        }
        let cached = K::summaries(&reader.caches).state();
        for finalizer in cached.iter().flat_map(|it| finalizers(prefix, &it.name)) {
            gone.remove(&finalizer);
        }
        // Another manager may have the object, so only the API server can say that it is gone.
        if !gone.is_empty() {
            let listed = reader.list::<PartialObjectMeta<K>>(None, "").await?;
            let names = listed.iter().map(ObjectName::of);
            for finalizer in names.flat_map(|it| finalizers(prefix, &it)) {
                gone.remove(&finalizer);
            }
        }
        self.existing += count - gone.len();
        self.gone.append(&mut gone);
        Ok(())
    }
}
