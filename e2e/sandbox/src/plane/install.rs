//! Installs Cluster API and our release as a user would, by `clusterctl init`, from local repositories.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::env::quote;
use crate::host::{Host, checkout, output};
use crate::json::Client;

/// Returns a directory for `PATH`, whose `clusterctl` knows these repositories.
pub async fn install(
    host: &Host,
    admin: &Client,
    kubeconfig: &Path,
    our_flags: &[String],
) -> Result<PathBuf> {
    pretend_cert_manager(admin).await?;
    let dir = host.dir.state("clusterctl")?;
    let config = dir.join("clusterctl.yaml");
    let (repository, version) = (
        host.tools.cluster_api.join("repository"),
        &host.tools.cluster_api_version,
    );
    let upstream =
        |provider, part| repository.join(format!("{provider}/{version}/{part}-components.yaml"));
    let providers = [
        (
            "cluster-api",
            "CoreProvider",
            upstream("cluster-api", "core"),
        ),
        (
            "kubeadm",
            "BootstrapProvider",
            upstream("bootstrap-kubeadm", "bootstrap"),
        ),
        (
            "kubeadm",
            "ControlPlaneProvider",
            upstream("control-plane-kubeadm", "control-plane"),
        ),
        (
            "azure",
            "InfrastructureProvider",
            release(host, &dir).await?,
        ),
    ];
    // Our gate is of no use without Cluster API's.
    let in_place = our_flags
        .iter()
        .any(|it| it.contains("InPlaceUpdates=true"))
        .to_string();
    let settings = json!({
        "providers": providers.map(|(name, kind, url)| json!({ "name": name, "type": kind, "url": url })),
        "CLUSTER_TOPOLOGY": "true",
        "EXP_IN_PLACE_UPDATES": in_place,
        "EXP_RUNTIME_SDK": in_place,
        "EXP_KUBEADM_BOOTSTRAP_FORMAT_IGNITION": "true",
        "EXP_MACHINE_TAINT_PROPAGATION": "true",
    });
    fs::write(&config, format!("{settings:#}\n"))?;
    let bin = link_tools(host, &config)?;

    // Through the shell, because a script that was only just written may not be executable yet.
    let mut init = host.supervisor.command("/bin/sh");
    init.current_dir(&dir)
        .arg(bin.join("clusterctl"))
        .args(["init", "--infrastructure", "azure", "--kubeconfig"])
        .arg(kubeconfig);
    let mut init = host.spawn("clusterctl", &mut init)?;
    if !init.wait().await?.success() {
        return Err(init.ended().await);
    }
    Ok(bin)
}

/// clusterctl installs cert-manager unless it can create an Issuer and a Certificate.
async fn pretend_cert_manager(admin: &Client) -> Result<()> {
    for (kind, plural) in [("Issuer", "issuers"), ("Certificate", "certificates")] {
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let crd = json!({
            "metadata": { "name": format!("{plural}.cert-manager.io") },
            "spec": {
                "group": "cert-manager.io",
                "scope": "Namespaced",
                "names": { "kind": kind, "plural": plural },
                "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
            },
        });
        admin
            .ensure(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                &crd,
            )
            .await?;
    }
    Ok(())
}

/// Writes what `make release` does, and returns its components file.
async fn release(host: &Host, dir: &Path) -> Result<PathBuf> {
    let mut script = host.supervisor.command(checkout().join("hack/release.sh"));
    script
        .current_dir(dir)
        .arg(dir)
        .env("PATH", std::env::var_os("PATH").context("PATH is not set")?)
        .env("KUSTOMIZE_PROGRAM", &host.tools.kustomize);
    output(&mut script, "").await?;
    let version = concat!("v", env!("CARGO_PKG_VERSION"));
    Ok(dir.join(format!(
        "infrastructure-azure/{version}/infrastructure-components.yaml"
    )))
}

fn link_tools(host: &Host, clusterctl_config: &Path) -> Result<PathBuf> {
    let (bin, tools) = (host.dir.state("bin")?, &host.tools);
    for (name, program) in [
        ("kubectl", &tools.kubectl),
        ("kustomize", &tools.kustomize),
        ("helm", &tools.helm),
        ("capz", &tools.capz),
    ] {
        symlink(program, bin.join(name))?;
    }
    let [clusterctl, config] =
        [tools.clusterctl.as_path(), clusterctl_config].map(|path| quote(&path.to_string_lossy()));
    let script = bin.join("clusterctl");
    // Without these two variables it would ask the Internet about newer versions.
    let offline = "GOPROXY=off CLUSTERCTL_DISABLE_VERSIONCHECK=true";
    fs::write(
        &script,
        format!("#!/bin/sh\n{offline} exec {clusterctl} --config {config} \"$@\"\n"),
    )?;
    fs::set_permissions(&script, Permissions::from_mode(0o755))?;
    Ok(bin)
}
