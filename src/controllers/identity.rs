//! From an AzureClusterIdentity to a credential. Every path to a credential leads through
//! [`resolve`], so `allowedNamespaces` holds on all of them.

use std::{io::Read, sync::Arc};

use aws_lc_rs::digest;
use base64::{Engine, engine::general_purpose::STANDARD};
use k8s_openapi::api::core::v1::{Namespace, Secret as KubeSecret};
use kube::{
    Api, ResourceExt,
    api::Patch,
    core::{Selector, SelectorExt},
};
use serde::Deserialize;
use serde_json::json;

use super::{
    capi::is_deleting,
    context::{Context, namespace},
    lifecycle::Halt,
    subject::patch_params,
};
use crate::{
    api::{AllowedNamespaces, AzureCluster, AzureClusterIdentity, IdentityType},
    arm::{Client, Cloud, Credential, Proof, Secret},
    engine::{Origin, Problem, Reason},
    plan::Infra,
};

const LARGEST_FILE: u64 = 1 << 20;

/// A way into Azure.
pub struct Access {
    pub identity: Arc<AzureClusterIdentity>,
    pub credential: Credential,
    pub client: Client,
}

fn or_own<'a>(given: &'a str, object: &'a impl kube::Resource) -> &'a str {
    if given.is_empty() {
        namespace(object)
    } else {
        given
    }
}

/// The namespace and name of an AzureCluster's identity.
pub fn named_by(object: &AzureCluster) -> (String, String) {
    let reference = object.spec.identity_ref.clone().unwrap_or_default();
    (or_own(&reference.namespace, object).into(), reference.name)
}

/// The namespace and name of an identity's Secret.
pub fn secret_of(identity: &AzureClusterIdentity) -> (String, String) {
    let reference = &identity.spec.client_secret;
    (
        or_own(&reference.namespace, identity).into(),
        reference.name.clone(),
    )
}

pub fn origin(object: &AzureCluster, infra: &Infra) -> Origin {
    let (identity_namespace, identity_name) = named_by(object);
    Origin {
        cluster: infra.site.cluster.clone(),
        cloud: infra.cloud.name().into(),
        identity_namespace,
        identity_name,
    }
}

/// Access for an object in namespace `user`.
pub async fn resolve(cx: &Context, user: &str, origin: &Origin) -> Result<Access, Halt> {
    let Origin {
        identity_namespace,
        identity_name,
        ..
    } = origin;
    let called = format!("AzureClusterIdentity {identity_namespace}/{identity_name}");
    let Some(identity) = cx
        .find(&cx.stores.identities, identity_namespace, identity_name)
        .await?
    else {
        let message = format!(
            "The {called} does not exist. Create it, or correct the AzureCluster's spec.identityRef."
        );
        return Err(Problem::new(Reason::IdentityNotFound, message).into());
    };
    if !allows(cx, identity.spec.allowed_namespaces.as_ref(), user).await? {
        let message = format!(
            "The {called} may not be used in namespace {user}. Add that to its spec.allowedNamespaces."
        );
        return Err(Problem::new(Reason::NamespaceNotAllowedByIdentity, message).into());
    }
    let credential = credential(cx, &identity).await.map_err(|halt| match halt {
        Halt::Problem(Problem { reason, message }) => {
            Problem::new(reason, format!("The {called} cannot be used: {message}")).into()
        }
        other => other,
    })?;
    let cloud = origin.cloud.parse().map_err(|why| {
        Problem::new(
            Reason::UnreadableLedger,
            format!("The ledger's cloud {why}."),
        )
    })?;
    Ok(Access {
        client: cx.azure.client(cloud, &credential),
        identity,
        credential,
    })
}

async fn allows(
    cx: &Context,
    allowed: Option<&AllowedNamespaces>,
    user: &str,
) -> kube::Result<bool> {
    let Some(AllowedNamespaces { list, selector }) = allowed else {
        return Ok(false);
    };
    if (list.is_none() && selector.is_none()) || list.iter().flatten().any(|name| name == user) {
        return Ok(true);
    }
    // Unlike elsewhere in Kubernetes, an empty selector matches nothing. So does an invalid one.
    match selector
        .clone()
        .and_then(|selector| Selector::try_from(selector).ok())
        .filter(|selector| !selector.selects_all())
    {
        Some(selector) => Ok(selector.matches(
            Api::<Namespace>::all(cx.kube.clone())
                .get_metadata(user)
                .await?
                .labels(),
        )),
        None => Ok(false),
    }
}

fn unusable(message: impl Into<String>) -> Halt {
    Problem::new(Reason::InvalidIdentity, message).into()
}

async fn credential(cx: &Context, identity: &AzureClusterIdentity) -> Result<Credential, Halt> {
    let spec = &identity.spec;
    let proof = match spec.type_ {
        IdentityType::WorkloadIdentity => {
            Proof::TokenFile(cx.settings.federated_token_file.clone())
        }
        IdentityType::UserAssignedMsi => Proof::ManagedIdentity,
        IdentityType::UserAssignedIdentityCredential => return from_credentials_file(identity),
        IdentityType::ServicePrincipalCertificate if !spec.cert_path.is_empty() => {
            Proof::Certificate {
                bundle: read_file("certPath", &spec.cert_path)?,
                password: Secret::default(),
            }
        }
        IdentityType::ServicePrincipalCertificate => {
            let (bundle, password) =
                from_secret(cx, identity, &["certificate", "clientSecret"]).await?;
            Proof::Certificate { bundle, password }
        }
        IdentityType::ServicePrincipal | IdentityType::ManualServicePrincipal => {
            Proof::ClientSecret(from_secret(cx, identity, &["clientSecret"]).await?.0)
        }
    };
    Ok(Credential {
        tenant: spec.tenant_id.trim().into(),
        client_id: spec.client_id.trim().into(),
        proof,
        authority: None,
    })
}

/// The first of these keys that the identity's Secret has, and its `password`.
async fn from_secret(
    cx: &Context,
    identity: &AzureClusterIdentity,
    keys: &[&str],
) -> Result<(Secret, Secret), Halt> {
    let (namespace, name) = secret_of(identity);
    if name.is_empty() {
        return Err(unusable(format!(
            "type {} needs spec.clientSecret.name.",
            identity.spec.type_
        )));
    }
    let Some(secret) = cx.api::<KubeSecret>(&namespace).get_opt(&name).await? else {
        return Err(Problem::new(
            Reason::IdentityNotFound,
            format!("its Secret {namespace}/{name} does not exist. Create it."),
        )
        .into());
    };
    let mut data = secret.data.unwrap_or_default();
    let mut take = |key: &str| {
        data.remove(key)
            .filter(|value| !value.0.is_empty())
            .map(|value| Secret::new(value.0))
    };
    let value = keys.iter().find_map(|key| take(key));
    let value = value.ok_or_else(|| {
        unusable(format!(
            "its Secret {namespace}/{name} has no key {}.",
            keys.join(" or ")
        ))
    })?;
    Ok((value, take("password").unwrap_or_default()))
}

/// A user names the path, so nothing of the file's content may reach a message.
fn read_file(field: &str, path: &str) -> Result<Secret, Halt> {
    let read = || {
        if !std::fs::metadata(path)?.is_file() {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        std::fs::File::open(path)?
            .take(LARGEST_FILE)
            .read_to_end(&mut bytes)?;
        Ok(Secret::new(bytes))
    };
    read().map_err(|why| {
        unusable(format!(
            "spec.{field} {path:?} cannot be read in the manager's container: {why}."
        ))
    })
}

fn from_credentials_file(identity: &AzureClusterIdentity) -> Result<Credential, Halt> {
    #[derive(Deserialize)]
    struct File {
        client_id: String,
        tenant_id: String,
        client_secret: String,
        authentication_endpoint: Option<String>,
    }

    const FIELD: &str = "userAssignedIdentityCredentialsPath";
    let spec = &identity.spec;
    let malformed = || {
        unusable(format!(
            "spec.{FIELD} is not a JSON file with client_id, tenant_id and a base64 client_secret."
        ))
    };
    let file: File = serde_json::from_slice(
        read_file(FIELD, &spec.user_assigned_identity_credentials_path)?.expose(),
    )
    .map_err(|_| malformed())?;
    let bundle = Secret::new(
        STANDARD
            .decode(file.client_secret.trim())
            .map_err(|_| malformed())?,
    );
    let cloud = match spec
        .user_assigned_identity_credentials_cloud_type
        .to_lowercase()
        .as_str()
    {
        "china" => Cloud::China,
        "usgovernment" => Cloud::UsGovernment,
        _ => Cloud::Public,
    };
    Ok(Credential {
        tenant: file.tenant_id,
        client_id: file.client_id,
        proof: Proof::Certificate {
            bundle,
            password: Secret::default(),
        },
        authority: file
            .authentication_endpoint
            .filter(|given| !given.is_empty())
            .or(Some(cloud.authority().into())),
    })
}

/// The finalizer with which a cluster holds its identity, and the form that CAPZ once used.
fn finalizers(object: &AzureCluster) -> [String; 2] {
    let name = format!("{}-{}", namespace(object), object.name_any());
    let hash: String = digest::digest(&digest::SHA224, name.as_bytes())
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    [hash, name].map(|suffix| format!("{}/{suffix}", super::cluster::FINALIZER))
}

/// Makes `held` the only identity that this cluster keeps from being deleted.
pub async fn hold(
    cx: &Context,
    object: &AzureCluster,
    held: Option<&AzureClusterIdentity>,
) -> kube::Result<()> {
    let ours = finalizers(object);
    let is_held =
        |identity: &AzureClusterIdentity| held.is_some_and(|held| held.uid() == identity.uid());
    let has_ours = |identity: &AzureClusterIdentity| {
        identity
            .finalizers()
            .iter()
            .any(|finalizer| ours.contains(finalizer))
    };
    let stale = cx
        .stores
        .identities
        .state_filter(|identity| has_ours(identity) && !is_held(identity));
    let mut due: Vec<_> = stale
        .iter()
        .map(|identity| (namespace(&**identity).to_owned(), identity.name_any()))
        .collect();
    // The cache may not show our own finalizer yet, so a release always asks the API server.
    if held.is_none_or(|held| !has_ours(held) && !is_deleting(held)) {
        due.push(named_by(object));
    }
    for (namespace, name) in due.into_iter().filter(|(_, name)| !name.is_empty()) {
        let api = cx.api::<AzureClusterIdentity>(&namespace);
        let Some(identity) = api
            .get_opt(&name)
            .await?
            .filter(|identity| is_held(identity) != has_ours(identity))
        else {
            continue;
        };
        let mut finalizers: Vec<_> = identity
            .finalizers()
            .iter()
            .filter(|finalizer| !ours.contains(finalizer))
            .collect();
        finalizers.extend(ours.first().filter(|_| is_held(&identity)));
        let patch = json!({ "metadata": { "resourceVersion": identity.resource_version(), "finalizers": finalizers } });
        api.patch(&name, &patch_params(), &Patch::Merge(patch))
            .await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_finalizer_is_capzs() {
        let mut object = AzureCluster::new("demo", Default::default());
        object.metadata.namespace = Some("default".into());
        assert_eq!(
            finalizers(&object)[0],
            "azurecluster.infrastructure.cluster.x-k8s.io/9cf0be9bbacdef68854972af79b09a95feb55499e669587c79e7d4c6"
        );
    }
}
