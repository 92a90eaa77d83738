//! The Go provider's published manifests from end to end. Needs `EVIDENCE`.

mod aks;
#[path = "../../../../tests/support/microsoft.rs"]
mod microsoft;
mod names;
mod planned;
mod published;
mod roles;
mod takeover;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use sandbox::client::{Cluster, Sandbox};
use sandbox::suite::quiet::Calm;
use sandbox::suite::{Suite, expect};

use self::published::Flavor;

const DEFAULT: &str = "default";

fn main() -> Result<ExitCode> {
    let suite = Suite::new(
        env!("CARGO_BIN_EXE_sandbox"),
        concat!(env!("CARGO_TARGET_TMPDIR"), "/conformance"),
    )
    .ignored()
    .afterwards("every_put_body_passes_microsofts_schemas", schemas)
    .afterwards("the_roles_sufficed", roles::sufficed);
    let mut flavors = match published::served() {
        Ok(flavors) => flavors,
        // Without `--ignored` there need be no evidence.
        Err(error) => {
            let fail = |_| async { Err(error) };
            return suite.standalone("the_manifests_are_found", fail).run();
        }
    };
    // These take longest.
    flavors.sort_by_key(|flavor| flavor.name != DEFAULT && !flavor.is_aks());
    let (gated, plain): (Vec<_>, _) = flavors.into_iter().partition(Flavor::needs_gates);
    let (classed, plain): (Vec<_>, _) = plain.into_iter().partition(Flavor::has_class);
    let suite = suite.standalone("takeover_with_edits", takeover::edits::run);
    let suite = suite.standalone("takeover_and_rollback", takeover::rollback::run);
    let suite = plain.into_iter().fold(suite, add);
    // Their groups have generated names, so their role is granted on the whole subscription.
    let suite = suite.in_sandbox("classes", &[]);
    let suite = classed.into_iter().fold(suite, add);
    let suite = suite.in_sandbox("gated", &[published::GATES]);
    gated.into_iter().fold(suite, add).run()
}

fn add(suite: Suite, flavor: Flavor) -> Suite {
    let (test, cluster) = (format!("manifest::{}", flavor.name), flavor.cluster.clone());
    suite.scenario(&test, &cluster, |cluster| life(cluster, flavor))
}

/// The cluster comes up, goes quiet and is deleted without a trace.
async fn life(mut cluster: Cluster, flavor: Flavor) -> Result<()> {
    roles::grant(&cluster, &flavor).await?;
    flavor.apply(&cluster).await?;
    if flavor.is_aks() {
        return aks::life(cluster, &flavor).await;
    }
    cluster.locate().await?;
    cluster.available(flavor.machines()).await?;
    expect::a_node_for_each_machine(&cluster).await?;
    Calm::begin(&cluster).await?.lasts(1).await?;
    planned::check(&cluster, &flavor).await?;
    roles::allow_deleting_groups(&cluster, &flavor).await?;
    if flavor.name == DEFAULT {
        names::check(&cluster).await?;
        return expect::default_lifecycle(&cluster).await;
    }
    expect::no_trace(&cluster).await
}

async fn schemas(sandbox: Arc<Sandbox>) -> Result<()> {
    let (mut schemas, mut faults) = (microsoft::Schemas::default(), BTreeSet::new());
    let mut groups = BTreeSet::new();
    for request in sandbox.azure.requests_with_bodies().await? {
        if request.method == "PUT" && request.is_providers() {
            faults.extend(schemas.faults(&request.path, &request.body));
            groups.extend(request.path.split('/').nth(4).map(str::to_owned));
        }
    }
    println!("{schemas}");
    ensure!(faults.is_empty(), "{faults:#?}");
    let mut ran_here = published::served()?;
    ran_here.retain(|flavor| groups.contains(&flavor.cluster));
    ensure!(!ran_here.is_empty(), "no cluster was made");
    for flavor in ran_here {
        let kind = match flavor.is_aks() {
            true => "containerservice.managedClusters.agentPools",
            false => "compute.virtualMachines",
        };
        ensure!(schemas.has_seen(kind), "no body is of {kind}");
    }
    Ok(())
}
