//! Which objects a change in a cluster of the AzureASOManaged kinds wakes.

use k8s_openapi::api::core::v1::Secret;
use kube::{Resource, ResourceExt};
use serde_json::Value;

use super::rules::{Change, Rules};
use crate::{
    api::{
        LEDGER,
        aso::{
            AzureASOManagedCluster, AzureASOManagedControlPlane, AzureASOManagedMachinePool,
            DEFAULT_CREDENTIAL,
        },
        capi::{self, MachinePool, is_deleting},
        namespace,
    },
    controllers::cache::Cached,
    plan::{
        InfraKind,
        aso::{AsoKind, pool::SCALED_BY_AKS},
    },
};

/// Whether a text is among the values of an entry.
fn mentions(value: &Value, text: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|it| mentions(it, text)),
        Value::Object(members) => members.values().any(|it| mentions(it, text)),
        _ => value == text,
    }
}

impl Rules<'_> {
    /// Wakes the objects of a cluster, or only those that wait for something.
    pub(super) fn wake_aso_cluster(&mut self, of: (&str, Option<&str>), except: &str, all: bool) {
        fn is_due<K: InfraKind>(
            (in_namespace, cluster): (&str, Option<&str>),
            except: &str,
            all: bool,
        ) -> impl Fn(&K) -> bool {
            move |it| {
                (namespace(it), it.cluster_name()) == (in_namespace, cluster)
                    && cluster.is_some()
                    && it.meta().uid.as_deref() != Some(except)
                    && (all || !it.is_up_to_date())
            }
        }
        self.wake_all::<AzureASOManagedCluster>(is_due(of, except, all));
        self.wake_all::<AzureASOManagedControlPlane>(is_due(of, except, all));
        self.wake_all::<AzureASOManagedMachinePool>(is_due(of, except, all));
    }

    pub fn aso_member<K: AsoKind>(&mut self, change: Change<K>) {
        let (new, in_namespace) = (change.new, namespace(change.new));
        let (of, uid) = (
            (in_namespace, new.cluster_name()),
            new.uid().unwrap_or_default(),
        );
        // The others name its entries, and take over its claims.
        if change.affects(|it| (it.resources(), is_deleting(it))) {
            self.wake_aso_cluster(of, &uid, true);
        }
        if change.affects(|it| (it.annotations().get(LEDGER), it.entry_statuses())) {
            self.wake_aso_cluster(of, &uid, is_deleting(new));
        }
        // A credential Secret has a finalizer for as long as an object needs it.
        let credentials = |it: &K| {
            let sources = it.stored_ledger().sources.into_values();
            Vec::from_iter(sources.map(|it| it.credential))
        };
        if change.affects(|it| it.annotations().get(LEDGER)) && change.affects(credentials) {
            for name in change.both().flat_map(credentials) {
                self.wake::<Secret>(in_namespace, &name);
            }
        }
    }

    pub fn aso_control_plane(&mut self, change: Change<AzureASOManagedControlPlane>) {
        let is_relevant = change.affects(|it| {
            let status = it.status.as_ref();
            let shown = status.map(|it| (&it.version, &it.control_plane_endpoint));
            (&it.spec.version, shown)
        });
        if is_relevant {
            let (new, uid) = (change.new, change.new.uid().unwrap_or_default());
            self.wake_aso_cluster((namespace(new), new.cluster_name()), &uid, true);
        }
        self.aso_member(change);
    }

    pub(super) fn machine_pool_of_aso(&mut self, change: &Change<MachinePool>) {
        let (new, mut names) = (change.new, change.both().filter_map(MachinePool::aso_pool));
        if !change.affects(|it| super::aks_rules::unless_autoscaled(it, SCALED_BY_AKS)) {
            return;
        }
        if let Some(name) = names.next() {
            for name in names.chain([name]) {
                self.wake::<AzureASOManagedMachinePool>(namespace(new), name);
            }
            // A control plane waits for its pools before it is created.
            let cluster = new.labels().get(capi::CLUSTER_NAME).map(String::as_str);
            self.wake_aso_cluster((namespace(new), cluster), "", false);
        }
    }

    /// It may be a credential, an input or an export.
    pub(super) fn secret_of_aso(&mut self, secret: &impl Resource) {
        fn names_it<K: AsoKind + Cached>(secret: &impl Resource) -> impl Fn(&K) -> bool {
            let name = secret.name_any();
            move |it| {
                let in_ledger = |text: &String| text.contains(&format!("\"{name}\""));
                namespace(it) == namespace(secret)
                    && (name == DEFAULT_CREDENTIAL
                        || it.resources().iter().any(|entry| mentions(entry, &name))
                        || it.annotations().get(LEDGER).is_some_and(in_ledger))
            }
        }
        self.wake_all::<AzureASOManagedCluster>(names_it(secret));
        self.wake_all::<AzureASOManagedControlPlane>(names_it(secret));
        self.wake_all::<AzureASOManagedMachinePool>(names_it(secret));
    }
}
