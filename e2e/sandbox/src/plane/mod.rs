//! The management cluster: started, installed by `clusterctl init`, kept running and stopped.

mod bare;
mod cloud;
mod env;
mod install;
mod managers;

use std::collections::HashMap;
use std::fs::File;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tracing::info;
use tracing_subscriber::fmt::writer::{BoxMakeWriter, MakeWriterExt};

pub use self::cloud::Azure;
use self::cloud::Cloud;
pub use self::env::Env;
use crate::azure::Endpoint;
use crate::host::{Dir, Host, Process, Supervisor, Tools};
use crate::kubernetes::{ApiServer, Storage};
use crate::pki::Authority;
use crate::proxy::{self, Route, Router};

/// The log in which the proxy lists the requests that it refused.
pub const REFUSALS: &str = "refused";
/// The API server's audit log of what the provider writes, but for its Lease.
pub const WRITES: &str = "writes";
const NO_PROXY: &str = "127.0.0.1,localhost";

pub struct Options {
    pub dir: PathBuf,
    pub azure: Azure,
    /// Runs none of Cluster API's managers and boots no VM, and keeps the log [`WRITES`].
    pub bare: bool,
    /// These override the installed flags, but feature gates merge.
    pub manager_flags: Vec<String>,
    /// Whether `logs/sandbox.log` also goes to standard error.
    pub echo: bool,
}

/// Starts a sandbox, and runs `body` once it is ready.
///
/// Returns when `body` does, when `interrupt` does (with `None`), or with an error when a part of
/// the sandbox fails. By then no process of the sandbox is left. It takes over the process's log.
pub async fn run<T>(
    options: &Options,
    interrupt: impl Future<Output = ()>,
    body: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    let tools = Tools::find()?;
    let dir = Dir::claim(&options.dir)?;
    log_to(&dir, options.echo)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let proxy = format!("http://{}", listener.local_addr()?);
    let home = dir.state("home")?;
    let environment = [
        ("HTTPS_PROXY", &*proxy),
        ("HTTP_PROXY", &proxy),
        ("NO_PROXY", NO_PROXY),
        // Nearly all of a sandbox's CPU time goes to Go programs, a sixth of it to collecting garbage.
        ("GOGC", "250"),
        ("HOME", &home.to_string_lossy()),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let host = Arc::new(Host {
        supervisor: Supervisor::new(environment.into())?,
        dir,
        tools,
    });

    let mut parts = Parts(JoinSet::new());
    let work = async {
        start(&host, options, listener, &proxy, &mut parts).await?;
        tokio::select! {
            result = body => result,
            error = parts.failure() => Err(error),
        }
    };
    let result = tokio::select! {
        result = work => result.map(Some),
        () = interrupt => Ok(None),
    };
    parts.0.shutdown().await;
    host.dir.withdraw();
    host.supervisor.stop();
    result
}

async fn start(
    host: &Arc<Host>,
    options: &Options,
    listener: TcpListener,
    proxy: &str,
    parts: &mut Parts,
) -> Result<()> {
    info!("starting etcd and the API server");
    let mut storage = Storage::start(host).await?;
    let (cloud, azure) = Cloud::start(host, options, &storage.url, parts).await?;
    let services = Arc::new(OnceLock::new());
    let network = Network {
        services: services.clone(),
        cloud,
    };
    parts.0.spawn(proxy::serve(
        listener,
        network,
        File::create(host.dir.log(REFUSALS))?,
    ));

    let ca = Authority::generate("sandbox")?;
    let audit = if options.bare {
        bare::audit_flags(host)?
    } else {
        Vec::new()
    };
    let mut server = ApiServer::start(
        host,
        &storage.url,
        "kube-apiserver",
        &ca,
        &["localhost"],
        &Vec::from_iter(audit.iter().map(String::as_str)),
    )
    .await?;
    let (admin, kubeconfig) = (server.admin.clone(), server.kubeconfig.clone());
    parts.0.spawn(async move { Err(storage.ended().await) });
    parts.0.spawn(async move { Err(server.ended().await) });
    let mut controllers = host.supervisor.command(&host.tools.kube_controller_manager);
    controllers
        .current_dir(host.dir.state("home")?)
        .arg("--kubeconfig")
        .arg(&kubeconfig)
        .args([
            "--secure-port=0",
            "--leader-elect=false",
            "--controllers=clusterrole-aggregation-controller",
        ]);
    if !options.bare {
        controllers.arg("--controllers=garbage-collector-controller,namespace-controller");
    }
    parts.keep(host.spawn("kube-controller-manager", &mut controllers)?);

    info!("running clusterctl init");
    let bin = install::install(host, &admin, &kubeconfig, &options.manager_flags).await?;

    info!("starting Cluster API's managers and ours");
    let (mut managers, routes) =
        managers::prepare(host, &admin, &ca, &azure, &options.manager_flags).await?;
    services.get_or_init(|| routes);
    if options.bare {
        managers.retain(|it| it.is_ours);
        bare::remove_others_webhooks(&admin).await?;
    }
    let rollout = Arc::new(managers::Rollout {
        admin,
        ca,
        azure: azure.clone(),
        flags: options.manager_flags.clone(),
    });
    for running in
        futures::future::try_join_all(managers.into_iter().map(|manager| manager.start(host)))
            .await?
    {
        parts.0.spawn(rollout.clone().follow(running, host.clone()));
    }

    Env::new(host, &bin, &kubeconfig, proxy, &azure).write(host.dir.root())?;
    info!(
        "ready: in another shell, run `source {}/env`",
        host.dir.root().display()
    );
    Ok(())
}

/// The tasks that make up a sandbox. None of them should ever end.
struct Parts(JoinSet<Result<()>>);

impl Parts {
    fn keep(&mut self, mut process: Process) {
        self.0.spawn(async move { Err(process.ended().await) });
    }

    async fn failure(&mut self) -> anyhow::Error {
        match self.0.join_next().await {
            Some(Ok(Err(error))) => error,
            Some(Err(panic)) => panic.into(),
            Some(Ok(Ok(()))) | None => anyhow!("a part of the sandbox has ended"),
        }
    }
}

/// The names that the proxy knows: webhook Services, and whatever simulated Azure has.
struct Network {
    services: Arc<OnceLock<HashMap<String, u16>>>,
    cloud: Cloud,
}

impl Router for Network {
    async fn route(&self, endpoint: &Endpoint) -> Route {
        match self
            .services
            .get()
            .map(|services| services.get(&endpoint.to_string()))
        {
            Some(Some(&port)) => Route::To(port),
            Some(None) => self.cloud.route(endpoint).await,
            None if endpoint.host.ends_with(".svc") => {
                Route::Unreachable("no pod is running yet".into())
            }
            None => Route::Unknown,
        }
    }
}

fn log_to(dir: &Dir, echo: bool) -> Result<()> {
    let file = Arc::new(File::create(dir.log("sandbox"))?);
    let writer = if echo {
        BoxMakeWriter::new(file.and(std::io::stderr))
    } else {
        BoxMakeWriter::new(file)
    };
    let subscriber = tracing_subscriber::fmt()
        .with_env_filter("sandbox=info")
        .with_target(false)
        .with_ansi(false);
    tracing::subscriber::set_global_default(subscriber.with_writer(writer).finish())
        .context("a process can run only one sandbox")
}
