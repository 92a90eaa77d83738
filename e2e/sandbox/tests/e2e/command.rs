//! The `sandbox` command itself, each test with a sandbox of its own.

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use sandbox::client::eventually;
use sandbox::suite::{Launcher, processes_in};

pub async fn demo(launcher: Launcher) -> Result<()> {
    let status = launcher.spawn("demo", &[])?.process.wait().await?;
    let output = std::fs::read_to_string(launcher.output())?;
    ensure!(status.success(), "the demo ended with {status}:\n{output}");
    for (part, times) in [
        ("The Cluster is Available", 1),
        ("── virtualMachines/demo-control-plane-", 1),
        ("── virtualMachines/demo-md-0-", 2),
    ] {
        ensure!(
            output.matches(part).count() == times,
            "{part:?} should appear {times} times in:\n{output}"
        );
    }
    let left = processes_in(&launcher.dir)?;
    ensure!(left.is_empty(), "the demo left {left:?} running");
    Ok(())
}

/// The manager has few rights, no request gets out, and no process survives even SIGKILL.
pub async fn confinement(launcher: Launcher) -> Result<()> {
    let mut instance = launcher.spawn("up", &[])?;
    let sandbox = instance.ready().await?;

    let kubeconfig = format!(
        "--kubeconfig={}/state/manager/kubeconfig",
        sandbox.dir.display()
    );
    let user = sandbox
        .run(
            "kubectl",
            &[
                &kubeconfig,
                "auth",
                "whoami",
                "--output=jsonpath={.status.userInfo.username}",
            ],
            "",
        )
        .await?;
    ensure!(
        user == "system:serviceaccount:capz-system:capz-manager",
        "the manager is {user}"
    );
    let verdict = sandbox
        .run("kubectl", &[&kubeconfig, "delete", "secret", "any"], "")
        .await;
    ensure!(
        format!("{verdict:?}").contains("Forbidden"),
        "deleting a Secret gave {verdict:?}"
    );

    sandbox.check_nothing_was_refused()?;
    let answer = sandbox
        .run(
            "kubectl",
            &[
                "--server=https://elsewhere.invalid",
                "get",
                "--raw=/version",
            ],
            "",
        )
        .await;
    ensure!(
        format!("{answer:?}").contains("outside the sandbox"),
        "kubectl got {answer:?}"
    );
    let verdict = sandbox.check_nothing_was_refused();
    ensure!(
        format!("{verdict:?}").contains("CONNECT elsewhere.invalid:443"),
        "a suite would end with {verdict:?}"
    );

    let running = processes_in(&launcher.dir)?;
    ensure!(
        running.len() == 8,
        "expected etcd, two of Kubernetes, four managers and the simulator, not {running:?}"
    );
    instance.stop(Signal::SIGKILL).await?;
    eventually("every process has ended", || async {
        let left = processes_in(&launcher.dir)?;
        ensure!(left.is_empty(), "{left:?} remain");
        Ok(())
    })
    .await
}
