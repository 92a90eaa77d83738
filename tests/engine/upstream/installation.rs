//! `capz takeover` on the in-memory Kubernetes, and the installation that it finds there.

use std::{cell::RefCell, time::Duration};

use capz::cli::takeover::{self, Options, Step};
use sandbox::json::text;
use serde_json::{Value, json};

use crate::harness::{World, wire::Link};

/// CAPZ is scaled to zero, so nothing waits for it to see a pause.
pub fn install_capz(world: &World) {
    install(world, 0, &[]);
}

pub fn upgrade(world: &World) {
    install(world, 1, &["manager"]);
}

fn install(world: &World, replicas: u32, args: &[&str]) {
    let pod = json!({ "containers": [{ "name": "manager", "args": args }] });
    world.store.api.create(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": "capz-controller-manager" },
        "spec": { "replicas": replicas, "selector": {}, "template": { "spec": pod } },
    }));
}

/// Installs the CRD of one of Azure Service Operator's objects.
pub fn define(world: &World, object: &Value) {
    let (group, version) = text(&object["apiVersion"]).split_once('/').unwrap();
    // As the in-memory API server spells it.
    let plural = format!("{}s", text(&object["kind"]).to_lowercase()).replace("ys", "ies");
    world.store.api.overwrite(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{group}"),
            "labels": { "app.kubernetes.io/name": "azure-service-operator" },
        },
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": { "kind": object["kind"], "plural": plural },
            "versions": [{ "name": version, "served": true, "storage": true }],
        },
    }));
}

/// What the step printed. If it failed, its error comes last.
pub async fn run(world: &World, step: Step) -> Result<String, String> {
    let (link, output) = (Link::new(&world.wire), RefCell::new(String::new()));
    let options = Options {
        step,
        accept_changes: false,
        timeout: Duration::from_secs(300),
        access_token: None,
    };
    let print = |line: &str| *output.borrow_mut() += &format!("{line}\n");
    match takeover::run(world.store.api.client(&link), link.azure(), options, &print).await {
        Ok(()) => Ok(output.take()),
        Err(error) => Err(format!("{}{error:#}", output.take())),
    }
}
