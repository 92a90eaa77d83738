//! Who may use an AzureClusterIdentity, and the credential that it stands for.
//!
//! The Secret and files come in as arguments. Nothing of their content reaches a message.

use std::{io, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD};
use k8s_openapi::api::core::v1::Secret as KubeSecret;
use kube::{ResourceExt, core::Selector};
use serde::Deserialize;

use super::Infra;
use crate::{
    api::{AllowedNamespaces, AzureCluster, AzureClusterIdentity, IdentityRef, IdentityType},
    model::{
        AuthMethod, Cloud, Credential, ObjectName, Origin, Problem, Reason, Secret, digest::sha224,
    },
};

/// On the Secret of an identity that some object needs.
pub const SECRET_FINALIZER: &str = "azureclusteridentity.infrastructure.cluster.x-k8s.io/secret";

fn or_own(namespace: &str, object: &impl ResourceExt) -> String {
    if namespace.is_empty() {
        object.namespace().unwrap_or_default()
    } else {
        namespace.into()
    }
}

/// The namespace and name of the identity that an object refers to.
pub fn reference_of(
    reference: &Option<IdentityRef>,
    object: &impl ResourceExt,
) -> (String, String) {
    let reference = reference.clone().unwrap_or_default();
    (or_own(&reference.namespace, object), reference.name)
}

pub fn named_by(object: &AzureCluster) -> (String, String) {
    reference_of(&object.spec.identity_ref, object)
}

pub fn origin(object: &AzureCluster, infra: &Infra) -> Origin {
    let (identity_namespace, identity_name) = named_by(object);
    Origin {
        cluster: infra.context.cluster.clone(),
        cloud: infra.cloud.name().into(),
        identity_namespace,
        identity_name,
    }
}

/// The finalizer with which an object holds its identity, and the form that CAPZ once used.
/// `prefix` is the object's own finalizer.
pub fn finalizers(prefix: &str, object: &ObjectName) -> [String; 2] {
    let name = format!("{}-{}", object.namespace, object.name);
    [sha224(&name), name].map(|suffix| format!("{prefix}/{suffix}"))
}

/// Whether a namespace may use an identity.
#[derive(Debug)]
pub enum Permission {
    Granted,
    Refused,
    /// If the Namespace's labels match.
    IfLabelled(Selector),
}

pub fn permission(identity: &AzureClusterIdentity, namespace: &str) -> Permission {
    let Some(allowed @ AllowedNamespaces { list, selector }) = &identity.spec.allowed_namespaces
    else {
        return Permission::Refused;
    };
    if (list.is_none() && selector.is_none()) || list.iter().flatten().any(|name| name == namespace)
    {
        return Permission::Granted;
    }
    // Unlike elsewhere in Kubernetes, an empty selector matches nothing. So does an invalid one.
    allowed
        .valid_selector()
        .and_then(|selector| Selector::try_from(selector.clone()).ok())
        .filter(|selector| !selector.selects_all())
        .map_or(Permission::Refused, Permission::IfLabelled)
}

/// The namespace and name of the Secret that an identity signs in with, if it needs and names one.
/// They go into URLs and commands, so an invalid name counts as none.
pub fn secret_of(identity: &AzureClusterIdentity) -> Option<(String, String)> {
    let (spec, reference) = (&identity.spec, &identity.spec.client_secret);
    let needed = match spec.type_ {
        IdentityType::ServicePrincipal | IdentityType::ManualServicePrincipal => true,
        IdentityType::ServicePrincipalCertificate => spec.cert_path.is_empty(),
        _ => false,
    };
    (needed && reference.is_valid()).then(|| {
        (
            or_own(&reference.namespace, identity),
            reference.name.clone(),
        )
    })
}

/// What a credential can be built from, besides the identity.
pub struct Sources<'a> {
    /// The Secret that [`secret_of`] names, if it exists.
    pub secret: Option<&'a KubeSecret>,
    /// The projected token with which workload identities sign in.
    pub token_file: &'a Path,
    pub read_file: &'a dyn Fn(&str) -> io::Result<Vec<u8>>,
}

pub fn credential(
    identity: &AzureClusterIdentity,
    sources: &Sources,
) -> Result<Credential, Problem> {
    assemble(identity, sources).map_err(|Problem { reason, message }| {
        let (namespace, name) = (or_own("", identity), identity.name_any());
        Problem::new(
            reason,
            format!("The AzureClusterIdentity {namespace}/{name} cannot be used: {message}"),
        )
    })
}

fn unusable(message: impl Into<String>) -> Problem {
    Problem::new(Reason::InvalidIdentity, message)
}

fn assemble(identity: &AzureClusterIdentity, sources: &Sources) -> Result<Credential, Problem> {
    let spec = &identity.spec;
    let proof = match spec.type_ {
        IdentityType::WorkloadIdentity => AuthMethod::TokenFile(sources.token_file.into()),
        IdentityType::UserAssignedMsi => AuthMethod::ManagedIdentity,
        IdentityType::UserAssignedIdentityCredential => {
            return from_credentials_file(identity, sources);
        }
        IdentityType::ServicePrincipalCertificate if !spec.cert_path.is_empty() => {
            AuthMethod::Certificate {
                bundle: read_file(sources, "certPath", &spec.cert_path)?,
                password: Secret::default(),
                sends_chain: false,
            }
        }
        IdentityType::ServicePrincipalCertificate => {
            let (bundle, password) =
                from_secret(identity, sources, &["certificate", "clientSecret"])?;
            AuthMethod::Certificate {
                bundle,
                password,
                sends_chain: false,
            }
        }
        IdentityType::ServicePrincipal | IdentityType::ManualServicePrincipal => {
            AuthMethod::ClientSecret(from_secret(identity, sources, &["clientSecret"])?.0)
        }
    };
    let (tenant, client_id) = (spec.tenant_id.trim(), spec.client_id.trim());
    // Without a client id, the host would hand out whichever identity it has.
    if client_id.is_empty() {
        return Err(unusable("spec.clientID is empty."));
    }
    if tenant.is_empty() && proof != AuthMethod::ManagedIdentity {
        return Err(unusable("spec.tenantID is empty."));
    }
    Ok(Credential {
        tenant: tenant.into(),
        client_id: client_id.into(),
        proof,
        authority: None,
    })
}

/// The first of these keys that the identity's Secret has, and its `password`.
fn from_secret(
    identity: &AzureClusterIdentity,
    sources: &Sources,
    keys: &[&str],
) -> Result<(Secret, Secret), Problem> {
    let (namespace, name) = secret_of(identity).ok_or_else(|| {
        unusable(format!(
            "type {} needs the name of a Secret in spec.clientSecret.name. The field spec.clientSecret.namespace must be empty or a valid namespace.",
            identity.spec.type_
        ))
    })?;
    let Some(secret) = sources.secret else {
        let message = format!(
            "its Secret {namespace}/{name} does not exist. Create it, or name another in the identity's spec.clientSecret."
        );
        return Err(Problem::new(Reason::IdentityNotFound, message));
    };
    let get = |key: &str| {
        let value = secret.data.as_ref()?.get(key)?;
        (!value.0.is_empty()).then(|| Secret::new(value.0.clone()))
    };
    let value = keys.iter().find_map(|key| get(key));
    let value = value.ok_or_else(|| {
        unusable(format!(
            "its Secret {namespace}/{name} has no key {}.",
            keys.join(" or ")
        ))
    })?;
    Ok((value, get("password").unwrap_or_default()))
}

fn read_file(sources: &Sources, field: &str, path: &str) -> Result<Secret, Problem> {
    (sources.read_file)(path).map(Secret::new).map_err(|why| {
        unusable(format!(
            "spec.{field} {path:?} cannot be read in the manager's container: {why}."
        ))
    })
}

fn from_credentials_file(
    identity: &AzureClusterIdentity,
    sources: &Sources,
) -> Result<Credential, Problem> {
    const FIELD: &str = "userAssignedIdentityCredentialsPath";
    let spec = &identity.spec;
    let malformed = || {
        unusable(format!(
            "spec.{FIELD} is not a JSON file with client_id, tenant_id and a base64 client_secret."
        ))
    };
    let text = read_file(
        sources,
        FIELD,
        &spec.user_assigned_identity_credentials_path,
    )?;
    let cloud = match spec
        .user_assigned_identity_credentials_cloud_type
        .to_lowercase()
        .as_str()
    {
        "china" => Cloud::China,
        "usgovernment" => Cloud::UsGovernment,
        _ => Cloud::Public,
    };
    in_credentials_file(text.expose(), cloud).ok_or_else(malformed)
}

/// `cloud` is where to sign in, unless the file says.
pub(super) fn in_credentials_file(text: &[u8], cloud: Cloud) -> Option<Credential> {
    #[derive(Deserialize)]
    struct File {
        client_id: String,
        tenant_id: String,
        client_secret: String,
        authentication_endpoint: Option<String>,
    }

    let file: File = serde_json::from_slice(text).ok()?;
    let bundle = STANDARD.decode(file.client_secret.trim()).ok()?;
    Some(Credential {
        tenant: file.tenant_id,
        client_id: file.client_id,
        proof: AuthMethod::Certificate {
            bundle: Secret::new(bundle),
            password: Secret::default(),
            sends_chain: true,
        },
        authority: file
            .authentication_endpoint
            .filter(|given| !given.is_empty())
            .or(Some(cloud.authority().into())),
    })
}
