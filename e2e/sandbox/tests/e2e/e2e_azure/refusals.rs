//! Runs that end before anything is created.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Result, ensure};
use sandbox::suite::Launcher;

use super::{CLIENT, Command, SECRET, SUBSCRIPTION, TENANT};

/// Both endpoints, as a port that notices even a connection.
struct Tripwire(TcpListener);

impl Tripwire {
    fn set(command: &mut Command) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        command.point_at(&format!("https://{}", listener.local_addr()?));
        Ok(Self(listener))
    }

    fn is_untouched(&self) -> Result<()> {
        let is_idle = (self.0.accept()).is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
        ensure!(is_idle, "the command has connected to an endpoint");
        Ok(())
    }
}

pub async fn no_consent(launcher: Launcher) -> Result<()> {
    let mut command = Command::new(launcher)?;
    let tripwire = Tripwire::set(&mut command)?;
    command.flags.insert("--vm-size", "Standard_D4s_v5".into());
    let told = [
        SUBSCRIPTION,
        "Resource group trial-cluster",
        "1 VM of Standard_D4s_v5",
        "at most 8 VMs",
        "nothing was sent",
    ];
    for answer in ["no\n", "\n", "y\n", ""] {
        command.ends(command.spawn(answer)?, 1, &told).await?;
    }
    tripwire.is_untouched()
}

pub async fn bad_arguments(launcher: Launcher) -> Result<()> {
    let mut command = Command::new(launcher)?;
    let tripwire = Tripwire::set(&mut command)?;
    let url = command.flags["--authority"].clone();
    let ambient = [
        ("--subscription", "AZURE_SUBSCRIPTION_ID", SUBSCRIPTION),
        ("--tenant", "AZURE_TENANT_ID", TENANT),
        ("--client-id", "AZURE_CLIENT_ID", CLIENT),
        ("--client-secret-file", "AZURE_CLIENT_SECRET", SECRET),
        ("--location", "AZURE_LOCATION", "westeurope"),
        (
            "--resource-manager",
            "AZURE_RESOURCE_MANAGER_ENDPOINT",
            &url,
        ),
        ("--authority", "AZURE_AUTHORITY_HOST", &url),
    ];
    (command.variables).extend(ambient.map(|(_, name, value)| (name, value.into())));
    let complete = command.flags.clone();
    for (flag, ..) in ambient {
        command.flags.remove(flag);
        let missing = format!("were not provided:\n  {flag} ");
        command
            .ends(command.spawn("yes\n")?, 2, &[&missing])
            .await?;
        command.flags.clone_from(&complete);
    }

    let plain = url.replace("https", "http");
    let with_path = format!("{url}/{TENANT}");
    for (flag, value, status, complaint) in [
        ("--authority", &*plain, 2, "must be https://HOST"),
        ("--authority", &with_path, 2, "must be https://HOST"),
        ("--subscription", "mine", 2, "invalid value 'mine'"),
        ("--name", "a/b", 2, "write it like"),
        ("--client-secret-file", SECRET, 1, "cannot read the file"),
        ("--client-secret-file", "/dev/null", 1, "must have one line"),
        ("--ca-file", "/dev/null", 1, "has no certificate"),
    ] {
        command.flags.insert(flag, value.into());
        (command.ends(command.spawn("yes\n")?, status, &[complaint])).await?;
        ensure!(
            !command.read("output")?.contains(SECRET),
            "the secret shows"
        );
        command.flags.clone_from(&complete);
    }
    tripwire.is_untouched()
}

pub async fn name_in_use(launcher: Launcher) -> Result<()> {
    let mut command = Command::new(launcher)?;
    let mut azure = command.azure("100").await?;
    azure.create_group("trial-aks-nodes").await?;
    let refusal = "the resource group trial-aks-nodes exists";
    command.ends(command.spawn("yes\n")?, 1, &[refusal]).await?;

    std::fs::write(command.dir.join("secret"), "another")?;
    let refusal = "cannot sign in: AADSTS7000215";
    command.ends(command.spawn("yes\n")?, 1, &[refusal]).await?;
    let writes = (azure.simulator).requests(|it| it.principal == CLIENT && it.is_write());
    let writes = writes.await?;
    ensure!(writes.is_empty(), "the command sent {writes:#?}");
    azure.is_as_it_was().await
}
