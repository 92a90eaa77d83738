//! The manager's flags and environment, with CAPZ's names and defaults.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::{ArgAction, Args, ValueEnum};
use url::Url;

use super::leader::Election;
use crate::{api::FeatureGates, arm::Endpoints, controllers::Settings};

const TOKEN_FILE: &str = "/var/run/secrets/azure/tokens/azure-identity-token";

#[derive(Args, Debug)]
#[command(args_override_self = true)]
pub struct Flags {
    /// The management cluster's kubeconfig [default: the pod's ServiceAccount]
    #[arg(long, env = "KUBECONFIG")]
    pub kubeconfig: Option<PathBuf>,
    /// Watch only this namespace
    #[arg(long, default_value = "", hide_default_value = true)]
    namespace: String,
    /// Handle only objects whose cluster.x-k8s.io/watch-filter label has this value
    #[arg(long, default_value = "", hide_default_value = true)]
    watch_filter: String,
    /// Gates as NAME=true or NAME=false, separated by commas
    #[arg(long, default_value = "", hide_default_value = true)]
    pub feature_gates: FeatureGates,
    /// How often each cluster is compared with Azure
    #[arg(long, default_value = "10m", value_parser = duration)]
    sync_period: Duration,
    /// How many AzureClusters are reconciled at once
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    azurecluster_concurrency: u16,
    /// How many AzureMachines are reconciled at once
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    azuremachine_concurrency: u16,
    /// How many AzureMachinePools are reconciled at once
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    azuremachinepool_concurrency: u16,
    /// How many AzureMachinePoolMachines are reconciled at once
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    azuremachinepoolmachine_concurrency: u16,
    /// Controllers to leave out, separated by commas
    #[arg(long, value_delimiter = ',')]
    disable_controllers_or_webhooks: Vec<Optional>,

    /// Run the controllers only while holding a Lease
    #[arg(long, default_value_t = false, default_missing_value = "true", num_args = 0..=1, require_equals = true, action = ArgAction::Set)]
    leader_elect: bool,
    /// The Lease's namespace [default: the pod's]
    #[arg(long, env = "POD_NAMESPACE")]
    leader_election_namespace: Option<String>,
    /// How long others wait for a silent leader
    #[arg(long, default_value = "15s", value_parser = duration)]
    leader_elect_lease_duration: Duration,
    /// How long a leader that cannot renew its Lease carries on
    #[arg(long, default_value = "10s", value_parser = duration)]
    leader_elect_renew_deadline: Duration,
    /// How often the Lease is renewed or asked for
    #[arg(long, default_value = "2s", value_parser = duration)]
    leader_elect_retry_period: Duration,

    /// The address on which the webhooks listen [default: every interface]
    #[arg(long)]
    pub webhook_host: Option<IpAddr>,
    /// The port on which the webhooks listen
    #[arg(long, default_value_t = 9443)]
    pub webhook_port: u16,
    /// The directory of tls.crt and tls.key, which are read again when they change
    #[arg(long, default_value = "/tmp/k8s-webhook-server/serving-certs/")]
    pub webhook_cert_dir: PathBuf,
    /// The address of /healthz and /readyz
    #[arg(long, default_value = ":9440", value_parser = address)]
    pub health_addr: SocketAddr,
    /// Accepted for CAPZ's sake; this release serves no metrics
    #[arg(long)]
    pub diagnostics_address: Option<String>,
    /// Accepted for CAPZ's sake; this release serves no metrics
    #[arg(long, default_value_t = false, default_missing_value = "true", num_args = 0..=1, require_equals = true, action = ArgAction::Set)]
    pub insecure_diagnostics: bool,
    /// From 2 on, every call to Azure is logged
    #[arg(long = "v", short = 'v', default_value_t = 0)]
    pub verbosity: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Optional {
    /// Azure Service Operator is not used, so this is always off
    #[value(name = "DisableASOSecretController")]
    AsoSecret,
    /// Make no azure.json Secret for single AzureMachines
    #[value(name = "DisableAzureJSONMachineController")]
    MachineCloudConfig,
}

/// In Go's notation, such as `1m30s`.
fn duration(text: &str) -> Result<Duration, String> {
    let parsed: kube::core::Duration = text.parse().map_err(|error| format!("{error}"))?;
    let length = Duration::from(parsed);
    if parsed.is_negative() || length.is_zero() {
        Err("it must be longer than zero, such as 10m".into())
    } else {
        Ok(length)
    }
}

/// In Go's notation, where `:9440` means every interface.
fn address(text: &str) -> Result<SocketAddr, String> {
    match text.strip_prefix(':').and_then(|port| port.parse().ok()) {
        Some(port) => Ok(SocketAddr::new(Ipv4Addr::UNSPECIFIED.into(), port)),
        None => text
            .to_socket_addrs()
            .ok()
            .and_then(|mut all| all.next())
            .ok_or("it must be [HOST]:PORT".into()),
    }
}

/// A Deployment's unset variables arrive as empty ones.
fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn instance() -> String {
    variable("POD_NAME").unwrap_or_else(|| format!("capz-{}", uuid::Uuid::new_v4()))
}

impl Flags {
    pub fn endpoints(&self) -> anyhow::Result<Endpoints> {
        let https = |name: &str| {
            let parse = |text: String| {
                Url::parse(&text)
                    .ok()
                    .filter(|url| url.scheme() == "https")
                    .with_context(|| format!("{name} is {text:?}, and must be an https URL"))
            };
            variable(name).map(parse).transpose()
        };
        Ok(Endpoints {
            authority: https("AZURE_AUTHORITY_HOST")?,
            resource_manager: https("AZURE_RESOURCE_MANAGER_ENDPOINT")?,
            audience: variable("AZURE_RESOURCE_MANAGER_AUDIENCE"),
        })
    }

    pub fn settings(&self) -> Settings {
        let given = |text: &String| (!text.is_empty()).then(|| text.clone());
        Settings {
            gates: self.feature_gates,
            namespace: given(&self.namespace),
            watch_filter: given(&self.watch_filter),
            sync_period: self.sync_period,
            cluster_concurrency: self.azurecluster_concurrency,
            machine_concurrency: self.azuremachine_concurrency,
            pool_concurrency: self.azuremachinepool_concurrency,
            pool_machine_concurrency: self.azuremachinepoolmachine_concurrency,
            subscription: variable("AZURE_SUBSCRIPTION_ID"),
            federated_token_file: variable("AZURE_FEDERATED_TOKEN_FILE")
                .as_deref()
                .unwrap_or(TOKEN_FILE)
                .into(),
            machine_cloud_config: !self
                .disable_controllers_or_webhooks
                .contains(&Optional::MachineCloudConfig),
            instance: instance(),
        }
    }

    pub(super) fn election(&self, kube: &kube::Client) -> anyhow::Result<Option<Election>> {
        if !self.leader_elect {
            return Ok(None);
        }
        let (lease, deadline, retry) = (
            self.leader_elect_lease_duration,
            self.leader_elect_renew_deadline,
            self.leader_elect_retry_period,
        );
        ensure!(
            lease > deadline && deadline > retry,
            "--leader-elect-lease-duration must exceed --leader-elect-renew-deadline, and that --leader-elect-retry-period"
        );
        let namespace = self
            .leader_election_namespace
            .as_deref()
            .filter(|name| !name.is_empty())
            .unwrap_or(kube.default_namespace());
        Ok(Some(Election {
            api: kube::Api::namespaced(kube.clone(), namespace),
            identity: instance(),
            lease,
            deadline,
            retry,
        }))
    }
}
