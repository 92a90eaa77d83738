//! AzureMachine.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret as KubeSecret;
use kube::ResourceExt;

use super::{
    capi::{self, Cluster, Machine, is_deleting},
    cloud_config,
    context::{Context, Waker, namespace},
    identity,
    lifecycle::{Halt, Managed, waiting_for_owner},
    subject::Subject,
};
use crate::{
    api::{AzureCluster, AzureMachine, AzureMachineStatus, Condition, Initialization},
    arm::{Client, Secret},
    engine::{Problem, Reason, Report},
    plan::{
        Infra,
        machine::{self as plan, Findings, Input, Supplies, Teardown},
    },
    services::sizes::Catalog,
};

const TEMPLATE_KIND: &str = "AzureMachineTemplate.infrastructure.cluster.x-k8s.io";

impl Managed for AzureMachine {
    type Status = AzureMachineStatus;

    const FINALIZER: Option<&'static str> = Some("azuremachine.infrastructure.cluster.x-k8s.io");
    const HEADLINE: Option<&'static str> = Some("VMRunning");
    const IMPLIED: &'static [&'static str] = &["DisksReady"];

    fn status(&self) -> Option<&Self::Status> {
        self.status.as_ref()
    }

    fn conditions(status: &mut Self::Status) -> &mut Vec<Condition> {
        &mut status.conditions
    }

    fn waker(cx: &Context) -> &Waker<Self> {
        &cx.wake.machines
    }

    fn cluster_name(&self) -> Option<&str> {
        self.labels().get(capi::CLUSTER_NAME).map(String::as_str)
    }

    fn is_ignored(&self, _: Option<&Cluster>) -> bool {
        false
    }

    async fn apply(subject: &mut Subject<'_, Self>, cluster: &Cluster) -> Result<Report, Halt> {
        let (cx, object, name) = (subject.cx, subject.object.clone(), cluster.name_any());
        let azure_cluster = cx.azure_cluster_of(cluster).await?;
        let infra = cx.infra(&azure_cluster, &name)?;
        let origin = identity::origin(&azure_cluster, &infra);
        let access = identity::resolve(cx, namespace(&object), &origin).await?;
        // The bootstrap data is made from this Secret, so it cannot wait for that.
        let is_clone = object
            .annotations()
            .get(capi::CLONED_FROM)
            .is_some_and(|kind| kind == TEMPLATE_KIND);
        let config = if is_clone || !cx.settings.machine_cloud_config {
            None
        } else {
            problem_of(cloud_config::ensure(subject, &object.spec, &infra, &access).await)?.err()
        };
        let owner = capi::owner(&object, "Machine").unwrap_or_default();
        let machine = cx
            .find(&cx.stores.machines, namespace(&object), owner)
            .await?
            .ok_or_else(waiting_for_owner)?;

        let supplies = if subject.status.ready && !object.spec.provider_id.is_empty() {
            Err(Problem::new(
                Reason::VMDeleted,
                "The virtual machine has been created already.",
            ))
        } else {
            problem_of(
                supplies(
                    cx,
                    &access.client,
                    (cluster, &azure_cluster, &infra),
                    &machine,
                )
                .await,
            )?
        };
        if let (Err(problem), true) = (
            &supplies,
            subject.holds_nothing() && object.spec.provider_id.is_empty(),
        ) {
            return Ok(Report {
                problems: config.into_iter().chain([problem.clone()]).collect(),
                ..Report::default()
            });
        }
        subject.enrol(origin).await?;

        let input = Input {
            object: &object,
            infra: &infra,
            machine: &plan::Machine {
                labels: machine.labels().clone(),
                version: machine.spec.version.clone(),
                failure_domain: machine.spec.failure_domain.clone(),
            },
            zones: azure_cluster
                .status
                .iter()
                .flat_map(|status| status.failure_domains.keys().cloned())
                .collect(),
            supplies: match &supplies {
                Ok((data, catalog)) => Ok(Supplies {
                    bootstrap_data: data.clone(),
                    password: random_password(),
                    catalog,
                }),
                Err(problem) => Err(problem.clone()),
            },
            doomed: is_deleting(cluster) || is_deleting(&*machine),
        };
        let mut report = subject
            .converge(&access.client, &name, |seen| plan::plan(&input, seen))
            .await?;
        subject.fill(&plan::fills(&input, &report.observed)).await?;
        if !subject.object.spec.provider_id.is_empty() {
            subject
                .annotate("cluster-api-provider-azure", "true")
                .await?;
        }
        update(
            &mut subject.status,
            &object,
            plan::findings(&input, &report.observed),
            &report,
        );
        report.problems.extend(config);
        Ok(report)
    }

    async fn delete(
        subject: &mut Subject<'_, Self>,
        cluster: Option<&Cluster>,
    ) -> Result<Report, Halt> {
        let (cx, object) = (subject.cx, subject.object.clone());
        if subject.holds_nothing() {
            return Ok(Report::default());
        }
        let name = object
            .cluster_name()
            .unwrap_or(&subject.ledger.origin.cluster)
            .to_owned();
        let of_cluster = |other: &AzureCluster| {
            namespace(other) == namespace(&object) && other.cluster_name() == Some(&name)
        };
        let azure_cluster = match cluster {
            Some(cluster) => problem_of(cx.azure_cluster_of(cluster).await)?.ok(),
            None => cx.stores.azure_clusters.find(of_cluster),
        };
        let infra = azure_cluster
            .as_ref()
            .and_then(|azure_cluster| cx.infra(azure_cluster, &name).ok());
        let origin = match azure_cluster.as_ref().zip(infra.as_ref()) {
            Some((azure_cluster, infra)) => identity::origin(azure_cluster, infra),
            None if !subject.ledger.inherited => subject.ledger.origin.clone(),
            None => {
                let message = format!(
                    "CAPZ made this machine, and only the AzureCluster of {name} says where. Restore that, or delete the VM yourself and remove the finalizer."
                );
                return Err(Problem::new(Reason::DeletionBlocked, message).into());
            }
        };
        let access = identity::resolve(cx, namespace(&object), &origin).await?;
        let we_tear_down = |it: &AzureCluster| {
            !it.is_ignored(cluster)
                && it
                    .finalizers()
                    .iter()
                    .any(|finalizer| finalizer == super::cluster::FINALIZER)
        };
        let cluster_follows =
            cluster.is_some_and(is_deleting) && azure_cluster.as_deref().is_some_and(we_tear_down);
        let input = Teardown {
            object: &object,
            infra: infra.as_ref(),
            cluster_follows,
        };
        subject.status.vm_state = "Deleting".into();
        subject
            .converge(&access.client, &name, |seen| plan::teardown(&input, seen))
            .await
    }
}

/// Sets a problem apart from the errors that end a reconcile.
fn problem_of<T>(result: Result<T, Halt>) -> Result<Result<T, Problem>, Halt> {
    match result {
        Err(Halt::Problem(problem)) => Ok(Err(problem)),
        other => other.map(Ok),
    }
}

/// The bootstrap data and the region's sizes.
async fn supplies(
    cx: &Context,
    client: &Client,
    (cluster, azure_cluster, infra): (&Cluster, &AzureCluster, &Infra),
    machine: &Machine,
) -> Result<(Secret, Arc<Catalog>), Halt> {
    // Until the AzureCluster has a status, its zones are unknown.
    if !cluster.is_provisioned()
        || azure_cluster
            .status
            .as_ref()
            .is_none_or(|status| !status.ready)
    {
        let message = format!(
            "Waiting for AzureCluster {} to be provisioned.",
            azure_cluster.name_any()
        );
        return Err(Problem::new(Reason::WaitingForClusterInfrastructure, message).into());
    }
    let waiting = |what: String| {
        Halt::from(Problem::new(
            Reason::WaitingForBootstrapData,
            format!("Waiting for {what}."),
        ))
    };
    let name = machine
        .spec
        .bootstrap
        .data_secret_name
        .as_ref()
        .filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| {
        waiting(format!(
            "the bootstrap provider to set spec.bootstrap.dataSecretName of Machine {}",
            machine.name_any()
        ))
    })?;
    let secret = cx
        .api::<KubeSecret>(namespace(machine))
        .get_opt(name)
        .await?;
    let data = secret
        .and_then(|secret| secret.data?.remove("value"))
        .ok_or_else(|| waiting(format!("key value of the bootstrap Secret {name}")))?;
    Ok((Secret::new(data.0), cx.catalogs.of(client, infra).await?))
}

/// 360 random bits, behind a start that meets Windows' rules on complexity.
fn random_password() -> Secret {
    Secret::new(format!(
        "Aa1!{}",
        [(); 3]
            .map(|()| uuid::Uuid::new_v4().simple().to_string())
            .concat()
    ))
}

fn update(
    status: &mut AzureMachineStatus,
    object: &AzureMachine,
    found: Findings,
    report: &Report,
) {
    status.vm_state = found
        .vm_state
        .unwrap_or(std::mem::take(&mut status.vm_state));
    status.failure_domain = found
        .zone
        .unwrap_or(std::mem::take(&mut status.failure_domain));
    status.addresses = found
        .addresses
        .unwrap_or(std::mem::take(&mut status.addresses));
    status.interruptible = object.spec.spot_vm_options.is_some();
    status.long_running_operation_states.clear();
    if report.is_converged() {
        status.ready = true;
        status.initialization = Some(Initialization {
            provisioned: Some(true),
        });
        (status.failure_reason, status.failure_message) = Default::default();
    } else if let Some(gone) = report
        .problems
        .iter()
        .find(|problem| problem.reason == Reason::VMDeleted)
    {
        status.ready = false;
        (status.failure_reason, status.failure_message) =
            ("UpdateError".into(), gone.message.clone());
    } else if status.vm_state == "Failed" {
        status.ready = false;
    }
}
