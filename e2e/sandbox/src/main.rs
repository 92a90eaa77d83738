//! The `sandbox` command.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser};
use sandbox::{bench, demo, e2e_azure, plane};
use tokio::signal::unix::{SignalKind, signal};

/// A real Cluster API management cluster as local processes, on simulated Azure.
#[derive(Parser)]
#[command(name = "sandbox", version)]
enum Command {
    /// Run until signalled. When ready, DIR/env holds the variables for your shell.
    Up(Settings),
    /// Create a cluster, show it, delete it and stop.
    Demo(Settings),
    /// Measure the provider against its targets. Exits 1 if one is missed.
    Bench(bench::Flags),
    /// Try the provider on an Azure that you name, after asking for your consent. This costs money.
    E2eAzure(Box<e2e_azure::Flags>),
}

#[derive(Args)]
struct Settings {
    /// Where state and logs go. Those of an earlier run are cleared.
    #[arg(long)]
    dir: PathBuf,
    /// How many times faster than Azure the simulator runs.
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    time_scale: u32,
    /// Use the Azure of the sandbox that runs in this directory, as a target for `clusterctl move`.
    #[arg(long, value_name = "DIR", conflicts_with = "time_scale")]
    beside: Option<PathBuf>,
    /// Run the provider alone: no manager of Cluster API, no garbage collector, and no VM boots.
    #[arg(long)]
    bare: bool,
    /// Flags for `capz manager`. They override the installed ones; feature gates merge.
    #[arg(last = true)]
    manager_flags: Vec<String>,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Command::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("sandbox: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command) -> Result<()> {
    let options = |Settings {
                       dir,
                       time_scale,
                       beside,
                       bare,
                       manager_flags,
                   },
                   echo| plane::Options {
        dir,
        azure: beside.map_or(plane::Azure::Simulated { time_scale }, plane::Azure::Beside),
        bare,
        manager_flags,
        echo,
    };
    match command {
        Command::Bench(flags) => bench::run(&flags).await?,
        Command::E2eAzure(flags) => e2e_azure::run(*flags).await?,
        Command::Up(settings) => {
            plane::run::<()>(
                &options(settings, true),
                signalled()?,
                std::future::pending(),
            )
            .await?;
        }
        Command::Demo(settings) => {
            let options = options(settings, false);
            println!("Starting etcd, Kubernetes, Cluster API, the provider and simulated Azure");
            plane::run(&options, signalled()?, demo::run(&options.dir))
                .await?
                .context("the demo was interrupted")?;
            println!(
                "Everything has stopped. `make sandbox` keeps it running for your own kubectl."
            );
        }
    }
    Ok(())
}

/// Listens from now on, so that no signal is lost while the sandbox starts.
fn signalled() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
