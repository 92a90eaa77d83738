//! A run from the consent to the report.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use sandbox::host::output;
use sandbox::json::{items, text};
use sandbox::simulator::Request;
use sandbox::suite::Launcher;
use serde_json::{Value, json};

use super::{CLIENT, Command, SECRET, SUBSCRIPTION, TENANT, azure_sim, contains, read_json};

pub async fn run(launcher: Launcher) -> Result<()> {
    let mut command = Command::new(launcher)?;
    let azure = command.azure("100").await?;
    // Lists come in pages, and one probe finds what the simulator does not assume.
    let arm = &azure.simulator.arm;
    arm.merge("/_sim/switches", &json!({ "pageSize": 5 }))
        .await?;
    let fault = json!({ "method": "DELETE", "path": "/natGateways/used$", "status": 409, "code": "Surprise" });
    arm.post("/_sim/faults", &fault).await?;

    let summary =
        "Steps: 24 of 24 passed. Probes: 26 as expected, 1 different, 0 without an answer.";
    command.ends(command.spawn("yes\n")?, 0, &[summary]).await?;
    azure.is_as_it_was().await?;
    let difference = "| 400 InUseNatGatewayCannotBeDeleted | 409 Surprise: ";
    let told = [summary, difference, "| **Differs** |", "| Roles | "];
    contains(&command.read("run/report.md")?, &told)?;

    let mut requests = azure.simulator.requests_with_bodies().await?;
    requests.retain(|it| it.principal != "admin");
    is_recorded(&command, &requests).await?;
    has_no_secret(&command, &requests).await
}

async fn is_recorded(command: &Command, requests: &[Request]) -> Result<()> {
    let file = command.dir.join("run/recording.json");
    let recording = read_json(&file)?;
    let exchanges = items(&recording["scenarios"][0]["exchanges"]);
    let (recorded, sent) = (exchanges.len(), requests.len());
    ensure!(recorded == sent, "{recorded} of {sent} are recorded");
    // The provider follows a link only if the gateway has turned it to itself.
    for part in ["/operations/", "/operationresults/", "skipToken="] {
        let follows = |it: &Value| it["by"] == "provider" && text(&it["url"]).contains(part);
        ensure!(exchanges.iter().any(follows), "no {part} was followed");
    }

    // Status 2 is for a file that cannot be read. Concurrent traffic need not match when replayed.
    let mut replay = command.supervisor.command(azure_sim());
    let replay = replay.arg("replay").arg(&file).output().await?;
    let printed = String::from_utf8([replay.stdout, replay.stderr].concat())?;
    ensure!(matches!(replay.status.code(), Some(0 | 1)), "{printed}");
    contains(&printed, &["e2e-azure/run", " of 1 scenarios match"])
}

async fn has_no_secret(command: &Command, requests: &[Request]) -> Result<()> {
    let published = command.read("run/report.md")? + &command.read("run/recording.json")?;
    // Every token is a JWT, and every kubeconfig begins with its apiVersion.
    let fixed = [SUBSCRIPTION, TENANT, CLIENT, "eyJ", "YXBpVmVyc2lvbj"];
    let mut secrets = BTreeSet::from(fixed);
    for key in ["customData", "adminPassword", "keyData"] {
        let sent = Vec::from_iter(requests.iter().flat_map(|it| values(&it.body, key)));
        ensure!(!sent.is_empty(), "no request had {key}");
        secrets.extend(sent);
    }
    contains(&published, &["\"kubeconfigs\":[{"])?;
    let published = published.to_lowercase();
    for secret in secrets {
        ensure!(
            !published.contains(&secret.to_lowercase()),
            "{secret} shows"
        );
    }

    // The client secret is in no file at all: no log, and not etcd's.
    let mut search = command.supervisor.command("/bin/grep");
    search.args(["-rlFf", "-", "."]).current_dir(&command.dir);
    let found = output(&mut search, SECRET).await?;
    ensure!(found == "./secret\n", "the client secret is in {found}");
    Ok(())
}

/// The strings that a body has under a key, at any depth.
fn values<'a>(body: &'a Value, key: &str) -> Vec<&'a str> {
    let members = body.as_object().into_iter().flat_map(|it| it.values());
    let deeper = members.chain(items(body)).flat_map(|it| values(it, key));
    deeper.chain(body[key].as_str()).collect()
}
