//! Whether an object's deletion is a part of its cluster's end. It is the same for every kind.

use kube::{Resource, ResourceExt};

use super::{Gather, Reader, Result, Scope};
use crate::{
    api::{
        AzureCluster, AzureManagedControlPlane, DELETION_POLICY,
        aso::{AzureASOManagedCluster, AzureASOManagedControlPlane},
        capi::{self, Cluster, Machine, is_deleting},
        namespace,
    },
    plan::{
        Write,
        deletion::{self, ORPHAN, Verdict, has_safeguard, is_to_be_released},
    },
};

const CONTROL_PLANE_GROUP: &str = "controlplane.cluster.x-k8s.io/";

/// For an object that is being deleted.
pub async fn verdict<K: Gather>(scope: &Scope<'_, K>) -> Result<Verdict> {
    if !K::HAS_LEDGER {
        return Ok(Verdict::Delete);
    }
    let (reader, object) = (scope.reader, &scope.object);
    if object.is_externally_managed() {
        return Ok(Verdict::Release);
    }
    // The cache may lack a label or an annotation that was set just before the deletion.
    let name = scope.cluster_name();
    let cluster = reader.get::<Cluster>(namespace(object), &name).await?;
    let ending = match cluster.filter(has_safeguard) {
        Some(cluster) if ends_cluster(reader, object, &cluster).await? => Some(cluster),
        _ => None,
    };
    Ok(deletion::verdict(object, ending.as_ref()))
}

/// For an object that is not being deleted: the write that gives it the policy of a Cluster that is
/// being released. The release of a machine cannot be undone, so none of the others may be deleted.
pub async fn begin_release<K: Gather>(scope: &Scope<'_, K>) -> Result<Option<Write>> {
    let is_released = |it: &&Cluster| is_to_be_released(*it) || is_to_be_released(&scope.object);
    let cluster = scope.cluster.as_deref().filter(is_released);
    let has_begun = match cluster.filter(|_| K::HAS_LEDGER) {
        Some(cluster) => is_going(scope.reader, cluster).await?,
        None => false,
    };
    Ok(has_begun.then(|| Write::annotation(DELETION_POLICY, ORPHAN)))
}

async fn is_going(reader: &Reader, cluster: &Cluster) -> Result<bool> {
    Ok(is_deleting(cluster) || is_deleting(&reader.namespace(namespace(cluster)).await?))
}

async fn ends_cluster<K: Gather>(reader: &Reader, object: &K, cluster: &Cluster) -> Result<bool> {
    Ok(cluster.refers_to(&K::kind(&()), &object.name_any())
        || is_infrastructure_deleting(reader, cluster)
        || is_going(reader, cluster).await?
        || ends_control_plane(reader, object, cluster).await?)
}

fn is_infrastructure_deleting(reader: &Reader, cluster: &Cluster) -> bool {
    fn is<K: Gather>(reader: &Reader, cluster: &Cluster, name: Option<&str>) -> bool {
        let object = name.and_then(|it| reader.caches.summary::<K>(namespace(cluster), it));
        object.is_some_and(|it| it.is_deleting)
    }
    let (infrastructure, control_plane) = (
        &cluster.spec.infrastructure_ref,
        &cluster.spec.control_plane_ref,
    );
    is::<AzureCluster>(reader, cluster, cluster.azure_cluster())
        || is::<AzureManagedControlPlane>(reader, cluster, cluster.managed_control_plane())
        || is::<AzureASOManagedCluster>(
            reader,
            cluster,
            infrastructure.to("AzureASOManagedCluster"),
        )
        || is::<AzureASOManagedControlPlane>(
            reader,
            cluster,
            control_plane.to("AzureASOManagedControlPlane"),
        )
}

/// Whether it is a control-plane machine that no living control plane is replacing or scaling in.
async fn ends_control_plane<K: Gather>(
    reader: &Reader,
    object: &K,
    cluster: &Cluster,
) -> Result<bool> {
    let is_labelled = object.labels().contains_key(capi::CONTROL_PLANE);
    let Some(owner) = capi::owner(object, "Machine") else {
        return Ok(is_labelled);
    };
    let of_cluster = format!("{}={}", capi::CLUSTER_NAME, cluster.name_any());
    let machines = reader.list::<Machine>(Some(namespace(cluster)), &of_cluster);
    let mut machines = machines.await?;
    machines.retain(|it| it.labels().contains_key(capi::CONTROL_PLANE));
    let Some(machine) = machines.iter().find(|it| it.name_any() == owner) else {
        return Ok(is_labelled);
    };
    // A first machine that never got a Node is replaced although it is the only one.
    let is_last = machine.has_node() && machines.iter().all(is_deleting);
    if !is_deleting(machine) || is_last {
        return Ok(true);
    }
    let mut owners = machine.owner_references().iter();
    let Some(control_plane) = owners.find(|it| it.api_version.starts_with(CONTROL_PLANE_GROUP))
    else {
        return Ok(false);
    };
    let found = reader.owner_metadata(namespace(cluster), control_plane);
    Ok((found.await?).is_none_or(|it| it.meta().deletion_timestamp.is_some()))
}
