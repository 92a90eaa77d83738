//! Follows the provider's Deployment, as `clusterctl upgrade apply`, `delete` and `init` change it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::time::sleep;

use super::{Manager, OURS, PodTemplate, Running, inject_ca};
use crate::host::Host;
use crate::json::Client;
use crate::pki::Authority;
use crate::plane::cloud::Access;

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/capz-system/deployments/capz-controller-manager";
const PROVIDERS: &str =
    "/apis/clusterctl.cluster.x-k8s.io/v1alpha3/namespaces/capz-system/providers";
const POLL: Duration = Duration::from_secs(1);

/// What it takes to start the provider anew.
pub struct Rollout {
    pub admin: Client,
    pub ca: Authority,
    pub azure: Access,
    pub flags: Vec<String>,
}

impl Rollout {
    /// Supervises a manager. Ours stops when its Deployment changes, and starts again from what is
    /// installed then.
    pub async fn follow(self: Arc<Self>, mut running: Running, host: Arc<Host>) -> Result<()> {
        if !running.0.is_ours {
            match running.supervise(&host).await? {}
        }
        let mut deployment = self.admin.get(DEPLOYMENT).await?;
        loop {
            tokio::select! {
                never = running.supervise(&host) => match never? {},
                () = self.changes(&deployment) => {}
            }
            let Running(old, process) = running;
            drop(process);
            tracing::info!("the provider's Deployment has changed; its manager is stopped");
            deployment = self.installed().await;
            running = self.replace(old, &deployment, &host).await?;
        }
    }

    async fn changes(&self, deployment: &Value) {
        let edition = |it: &Value| ["uid", "generation"].map(|key| it["metadata"][key].clone());
        loop {
            sleep(POLL).await;
            let now = self.admin.find(DEPLOYMENT).await;
            if now.is_ok_and(|now| edition(&now) != edition(deployment)) {
                return;
            }
        }
    }

    /// Waits for a Deployment that the sandbox has the program for. clusterctl notes a provider's
    /// version last, when all its other objects are there.
    async fn installed(&self) -> Value {
        loop {
            let provider = self.admin.find(&format!("{PROVIDERS}/{OURS}")).await;
            let version = concat!("v", env!("CARGO_PKG_VERSION"));
            if provider.is_ok_and(|it| it["version"] == version)
                && let Ok(deployment) = self.admin.get(DEPLOYMENT).await
                && deployment["spec"]["replicas"] != 0
            {
                return deployment;
            }
            sleep(POLL).await;
        }
    }

    async fn replace(&self, old: Manager, deployment: &Value, host: &Host) -> Result<Running> {
        let Self { admin, ca, .. } = self;
        let certificates = admin.list("/apis/cert-manager.io/v1/certificates").await?;
        inject_ca(admin, ca, &certificates).await?;
        let pod = PodTemplate { admin, deployment };
        let mut new = Manager::new(host, &pod, ca, &certificates).await?;
        // The proxy leads the Service to this port.
        new.webhook = old.webhook;
        new.arguments
            .push(format!("--webhook-port={}", new.webhook));
        new.point_at(&self.azure, &pod, &self.flags).await?;
        new.start(host).await
    }
}

impl Running {
    /// Starts the manager again whenever it ends, as a kubelet would.
    async fn supervise(&mut self, host: &Host) -> Result<Infallible> {
        let Self(manager, process) = self;
        loop {
            let status = process.wait().await?;
            tracing::warn!("{} ended ({status}); starting it again", manager.name);
            sleep(Duration::from_millis(500)).await;
            *process = manager.spawn(host)?;
        }
    }
}
