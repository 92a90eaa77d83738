//! Deletion protection: refuses the deletion of a protected Cluster, and of what it cannot do without.
//!
//! Only the Cluster has the label, so only its deletion is refused while the manager is down. If one of
//! the others gets through then, the controllers keep its Azure resources.

use axum::{Json, extract::State};
use kube::{Api, Client, ResourceExt, api::ListParams, core::DynamicObject};

use super::review::{Answer, Reply, Review, ReviewRequest, forbidden, internal_error};
use crate::{
    api::{
        AzureCluster, AzureManagedControlPlane, DELETION_PROTECTION,
        capi::{Cluster, DELETE_FOR_MOVE},
        namespace,
    },
    plan::{
        deletion::{KEY_SECRETS, is_protected, unprotect_command},
        identity::reference_of,
    },
};

pub(super) const PATH: &str = "/validate-deletion-protection";

pub(super) async fn serve(State(kube): State<Client>, Json(review): Json<Review>) -> Reply {
    let request = review.into_request()?;
    request.reply(answer(kube, &request).await)
}

async fn answer(kube: Client, request: &ReviewRequest) -> Answer {
    // `clusterctl move` has made a copy by now.
    let is_moved = |it: &DynamicObject| it.annotations().contains_key(DELETE_FOR_MOVE);
    let Some(object) = request.deleted()?.filter(|it| !is_moved(it)) else {
        return Ok(request.allowed());
    };
    match denial_reason(kube, &request.kind.kind, &object).await {
        Ok(None) => Ok(request.allowed()),
        Ok(Some(why)) => Err(forbidden(&why)),
        Err(error) => Err(internal_error(format!(
            "cannot tell whether a protected Cluster needs this object, so try again: {error}"
        ))),
    }
}

async fn denial_reason(
    kube: Client,
    kind: &str,
    object: &DynamicObject,
) -> kube::Result<Option<String>> {
    let name = object.name_any();
    let in_namespace = match kind {
        "Cluster" => {
            let command = unprotect_command(object);
            let why = format!("Cluster {name} is protected from deletion. To end that: {command}");
            return Ok(is_protected(object).then_some(why));
        }
        "Secret" if cluster_of_key(&name).is_none() => return Ok(None),
        "Namespace" => &name,
        _ => namespace(object),
    };
    let protected = ListParams::default().labels(&format!("{DELETION_PROTECTION}=true"));
    let clusters = Api::<Cluster>::namespaced(kube.clone(), in_namespace);
    for cluster in clusters.list(&protected).await? {
        if needs(&kube, &cluster, kind, &name).await? {
            return Ok(Some(format!(
                "Cluster {} needs {kind} {name}, and is protected from deletion. To end that: {}",
                cluster.name_any(),
                unprotect_command(&cluster)
            )));
        }
    }
    Ok(None)
}

fn cluster_of_key(secret: &str) -> Option<&str> {
    let (cluster, purpose) = secret.rsplit_once('-')?;
    KEY_SECRETS.contains(&purpose).then_some(cluster)
}

async fn needs(kube: &Client, cluster: &Cluster, kind: &str, name: &str) -> kube::Result<bool> {
    Ok(match kind {
        "Namespace" => true,
        "Secret" => cluster_of_key(name) == Some(&cluster.name_any()),
        "AzureClusterIdentity" => {
            identity_of(kube, cluster).await? == Some((namespace(cluster).into(), name.into()))
        }
        _ => cluster.refers_to(kind, name),
    })
}

/// Its namespace and its name.
async fn identity_of(kube: &Client, cluster: &Cluster) -> kube::Result<Option<(String, String)>> {
    let (kube, namespace) = (kube.clone(), namespace(cluster));
    if let Some(name) = cluster.azure_cluster() {
        let found = Api::<AzureCluster>::namespaced(kube, namespace);
        let found = found.get_opt(name).await?;
        return Ok(found.map(|it| reference_of(&it.spec.identity_ref, &it)));
    }
    let Some(name) = cluster.managed_control_plane() else {
        return Ok(None);
    };
    let found = Api::<AzureManagedControlPlane>::namespaced(kube, namespace);
    let found = found.get_opt(name).await?;
    Ok(found.map(|it| reference_of(&it.spec.class.identity_ref, &it)))
}
