//! Plays cert-manager and the kubelet for the Deployments that clusterctl installed.
//!
//! Arguments, environment, ServiceAccount, certificate and Service all come from the installed
//! objects, so a mistake in `config/` shows here. Only ports and paths are overridden.

mod cert_manager;
mod pod_template;
mod rollout;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use self::cert_manager::inject_ca;
use self::pod_template::PodTemplate;
pub use self::rollout::Rollout;
use super::cloud::Access;
use crate::host::{Host, Port, Process, write_atomically};
use crate::json::{Client, items, text};
use crate::kubernetes::{answers, write_kubeconfig};
use crate::pki::Authority;

pub const OURS: &str = "infrastructure-azure";
const CORE: &str = "cluster-api";

pub struct Manager {
    name: String,
    pub is_ours: bool,
    program: PathBuf,
    dir: PathBuf,
    arguments: Vec<String>,
    environment: BTreeMap<String, String>,
    webhook: Port,
    health: Port,
    _metrics: Port,
}

pub struct Running(Manager, Process);

/// Returns the managers, and the port behind each Service's `host:port`.
pub async fn prepare(
    host: &Host,
    admin: &Client,
    ca: &Authority,
    azure: &Access,
    our_flags: &[String],
) -> Result<(Vec<Manager>, HashMap<String, u16>)> {
    let certificates = admin.list("/apis/cert-manager.io/v1/certificates").await?;
    inject_ca(admin, ca, &certificates).await?;
    let services = admin.list("/api/v1/services").await?;
    let (mut managers, mut routes) = (Vec::new(), HashMap::new());
    for deployment in admin.list("/apis/apps/v1/deployments").await? {
        let pod = PodTemplate {
            admin,
            deployment: &deployment,
        };
        let mut manager = Manager::new(host, &pod, ca, &certificates)
            .await
            .with_context(|| format!("cannot run {}", pod.name()))?;
        if manager.is_ours {
            manager.point_at(azure, &pod, our_flags).await?;
        }
        routes.extend(
            services
                .iter()
                .filter_map(|service| pod.webhook_address(service))
                .map(|address| (address, manager.webhook.number())),
        );
        managers.push(manager);
    }
    Ok((managers, routes))
}

impl Manager {
    async fn new(
        host: &Host,
        pod: &PodTemplate<'_>,
        ca: &Authority,
        certificates: &[Value],
    ) -> Result<Self> {
        let provider = text(&pod.deployment["metadata"]["labels"]["cluster.x-k8s.io/provider"]);
        let is_ours = provider == OURS;
        let (name, program) = if is_ours {
            ("manager", host.tools.capz.clone())
        } else {
            (provider, host.tools.cluster_api.join(provider))
        };
        let dir = host.dir.state(name)?;
        ca.issue_into(&dir, name, &pod.certified_names(certificates)?)?;
        write_kubeconfig(
            &dir.join("kubeconfig"),
            &pod.admin.with_token(&pod.token(&[]).await?),
            ca,
        )?;

        let (webhook, health, metrics) = (Port::reserve()?, Port::reserve()?, Port::reserve()?);
        let installed = items(&pod.container()["command"])
            .iter()
            .skip(1)
            .chain(items(&pod.container()["args"]));
        let mut arguments: Vec<String> = installed
            .map(|argument| text(argument).to_owned())
            .collect();
        arguments.extend([
            format!("--kubeconfig={}/kubeconfig", dir.display()),
            format!("--webhook-cert-dir={}", dir.display()),
            format!("--webhook-port={webhook}"),
            format!("--health-addr=127.0.0.1:{health}"),
            format!("--diagnostics-address=127.0.0.1:{metrics}"),
            // Cluster API's managers can hold a Lease only from inside a real pod.
            if is_ours {
                "--webhook-host=127.0.0.1"
            } else {
                "--leader-elect=false"
            }
            .to_owned(),
        ]);
        if provider == CORE {
            // It does not watch a MachinePool's Machines. One that turns ready after the pool's
            // last event is counted at the next resync, which by default is ten minutes away.
            arguments.push("--sync-period=1m".to_owned());
        }
        let environment = pod.environment().await?;
        Ok(Self {
            name: name.to_owned(),
            is_ours,
            program,
            dir,
            arguments,
            environment,
            webhook,
            health,
            _metrics: metrics,
        })
    }

    /// Uses only the settings that users of a private cloud use too.
    async fn point_at(
        &mut self,
        azure: &Access,
        pod: &PodTemplate<'_>,
        flags: &[String],
    ) -> Result<()> {
        let sources = items(&pod.spec()["volumes"])
            .iter()
            .flat_map(|volume| items(&volume["projected"]["sources"]));
        let audience = sources
            .filter_map(|source| source["serviceAccountToken"]["audience"].as_str())
            .next();
        let token_file = self.dir.join("azure-identity-token");
        fs::write(
            &token_file,
            pod.token(&[audience.context("the manager's pod has no projected token")?])
                .await?,
        )?;
        let variables = [
            ("AZURE_RESOURCE_MANAGER_ENDPOINT", azure.url.clone()),
            ("AZURE_AUTHORITY_HOST", azure.url.clone()),
            ("SSL_CERT_FILE", azure.ca_file.display().to_string()),
            (
                "AZURE_FEDERATED_TOKEN_FILE",
                token_file.display().to_string(),
            ),
        ];
        self.environment
            .extend(variables.map(|(name, value)| (name.to_owned(), value)));
        self.arguments = merge_feature_gates(self.arguments.iter().chain(flags));
        Ok(())
    }

    pub async fn start(self, host: &Host) -> Result<Running> {
        let mut process = self.spawn(host)?;
        let url = format!("http://127.0.0.1:{}/readyz", self.health);
        process.ready(|| answers(url.clone())).await?;
        tracing::info!("{} is ready", self.name);
        Ok(Running(self, process))
    }

    fn spawn(&self, host: &Host) -> Result<Process> {
        let mut command = host.supervisor.command(&self.program);
        let process = host.spawn(
            &self.name,
            command
                .current_dir(&self.dir)
                .args(&self.arguments)
                .envs(&self.environment),
        )?;
        if self.is_ours {
            write_atomically(
                &host.dir.root().join("manager.pid"),
                &format!("{}\n", process.id()?),
            )?;
        }
        Ok(process)
    }
}

/// Folds every `--feature-gates` into one, where the last setting of a gate wins.
fn merge_feature_gates<'a>(arguments: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let (mut merged, mut gates) = (Vec::new(), BTreeMap::new());
    let mut arguments = arguments.into_iter().peekable();
    while let Some(argument) = arguments.next() {
        let spaced = || {
            arguments
                .next_if(|_| argument == "--feature-gates")
                .map(String::as_str)
        };
        match argument.strip_prefix("--feature-gates=").or_else(spaced) {
            Some(list) => gates.extend(
                list.split(',')
                    .filter(|gate| !gate.is_empty())
                    .map(|gate| (gate.split('=').next(), gate)),
            ),
            None => merged.push(argument.clone()),
        }
    }
    if !gates.is_empty() {
        merged.push(format!(
            "--feature-gates={}",
            gates.into_values().collect::<Vec<_>>().join(",")
        ));
    }
    merged
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::joined(
        "--feature-gates=A=true,B=true --v=0 --feature-gates=B=false",
        "--v=0 --feature-gates=A=true,B=false"
    )]
    #[case::spaced(
        "--feature-gates=A=true --feature-gates C=true --v 2",
        "--v 2 --feature-gates=A=true,C=true"
    )]
    #[case::without_a_value_is_left_for_the_manager_to_refuse(
        "--v=0 --feature-gates",
        "--v=0 --feature-gates"
    )]
    fn feature_gates_merge(#[case] given: &str, #[case] merged: &str) {
        let given: Vec<String> = given.split(' ').map(str::to_owned).collect();
        assert_eq!(merge_feature_gates(&given).join(" "), merged);
    }
}
