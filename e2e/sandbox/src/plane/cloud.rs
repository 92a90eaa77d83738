//! Where a management cluster finds Azure and the workload clusters: in its own sandbox, in that of
//! another, to which `clusterctl move` needs a second one, or behind a gateway.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Env, Options, Parts};
use crate::azure::Endpoint;
use crate::guest::Fleet;
use crate::host::Host;
use crate::proxy::Route;
use crate::simulator::Simulator;

/// The Azure that a sandbox works on.
pub enum Azure {
    /// A simulator of its own, which runs so many times faster than Azure.
    Simulated { time_scale: u32 },
    /// That of the sandbox that runs in this directory.
    Beside(PathBuf),
    /// Whatever a server on loopback leads to. No VM boots, and no workload cluster is reached.
    Gateway { url: String, ca_pem: String },
}

/// Where the provider finds ARM and the token service.
#[derive(Clone)]
pub struct Access {
    pub url: String,
    pub ca_file: PathBuf,
    /// Only a simulator has one.
    pub admin_token: Option<String>,
}

impl From<Simulator> for Access {
    fn from(simulator: Simulator) -> Self {
        Self {
            url: simulator.arm.url,
            ca_file: simulator.ca_file,
            admin_token: Some(simulator.arm.token),
        }
    }
}

pub enum Cloud {
    Own(Arc<Fleet>),
    /// Behind the proxy at this port.
    Shared(u16),
    Remote,
}

impl Cloud {
    pub(super) async fn start(
        host: &Arc<Host>,
        options: &Options,
        storage: &str,
        parts: &mut Parts,
    ) -> Result<(Self, Access)> {
        let time_scale = match &options.azure {
            Azure::Simulated { time_scale } => *time_scale,
            Azure::Beside(other) => return Self::of(other).await,
            Azure::Gateway { url, ca_pem } => {
                let access = Access {
                    url: url.clone(),
                    ca_file: host.dir.state("gateway")?.join("ca.crt"),
                    admin_token: None,
                };
                std::fs::write(&access.ca_file, ca_pem)?;
                return Ok((Self::Remote, access));
            }
        };
        let (azure, simulator) = Simulator::start(host, time_scale).await?;
        parts.keep(simulator);
        let fleet = Arc::new(Fleet::new(host.clone(), azure.clone(), storage.to_owned()));
        if !options.bare {
            parts.0.spawn(fleet.clone().run());
        }
        Ok((Self::Own(fleet), azure.into()))
    }

    async fn of(other: &Path) -> Result<(Self, Access)> {
        let env = Env::read(other)?;
        let azure = Simulator::new(
            env.get("AZURE_SIM_URL")?,
            env.get("AZURE_SIM_CA")?.as_ref(),
            env.get("AZURE_SIM_TOKEN")?,
        )?;
        // A sandbox that was killed leaves its `env`.
        (azure.resources().await)
            .with_context(|| format!("the sandbox in {} does not answer", other.display()))?;
        let port = env.get("HTTPS_PROXY")?.rsplit(':').next();
        Ok((
            Self::Shared(port.unwrap_or_default().parse()?),
            azure.into(),
        ))
    }

    pub async fn route(&self, endpoint: &Endpoint) -> Route {
        match self {
            Self::Own(fleet) => fleet.route(endpoint).await,
            // The other cluster's Services are not ours to call.
            Self::Shared(_) if endpoint.host.ends_with(".svc") => Route::Unknown,
            Self::Shared(proxy) => Route::Through(*proxy),
            Self::Remote => Route::Unreachable("the sandbox reaches no remote cluster".into()),
        }
    }
}
