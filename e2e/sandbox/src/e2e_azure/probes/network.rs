//! Preconditions, deletions, peerings and zones in the Network API.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Prober, Question, UNRECORDED, UPDATES, set};
use crate::json::{items, text};

pub const QUESTIONS: &[Question] = &[CREATE_ONLY, ROUTE_TABLE, NAT_GATEWAY, SYNC, ZONES];

const CREATE_ONLY: Question = Question {
    topic: UNRECORDED,
    text: "What does `If-None-Match: *` do on a route table that exists?",
    expected: "412 PreconditionFailed",
};
const ROUTE_TABLE: Question = Question {
    topic: UNRECORDED,
    text: "How is the deletion of a subnet's route table refused?",
    expected: "400 InUseRouteTableCannotBeDeleted",
};
const NAT_GATEWAY: Question = Question {
    topic: UNRECORDED,
    text: "How is the deletion of a subnet's NAT gateway refused?",
    expected: "400 InUseNatGatewayCannotBeDeleted",
};
const SYNC: Question = Question {
    topic: UPDATES,
    text: "What is a peering's level after its remote network has grown, and after a sync?",
    expected: "LocalNotInSync, then FullyInSync",
};
const ZONES: Question = Question {
    topic: UNRECORDED,
    text: "Which zones does a load balancer's frontend get that asks for 1 and 3?",
    expected: "1, 3",
};

/// A virtual network with one subnet, which is called `only`.
pub fn network(range: &str, mut subnet: Value) -> Value {
    subnet["addressPrefix"] = json!(range);
    json!({ "properties": {
        "addressSpace": { "addressPrefixes": [range] },
        "subnets": [{ "name": "only", "properties": subnet }],
    } })
}

pub async fn probe(prober: &Prober<'_>) -> Result<()> {
    let table = prober.create("Network/routeTables/used", json!({})).await?;
    prober.attempt_to_create_again(&CREATE_ONLY, &table).await?;

    let standard = json!({ "sku": { "name": "Standard" } });
    let gateway = prober.create("Network/natGateways/used", standard).await?;
    let subnet = json!({ "routeTable": { "id": table }, "natGateway": { "id": gateway } });
    let near = network("10.1.0.0/24", subnet);
    let near = prober.create("Network/virtualNetworks/near", near).await?;
    prober.attempt_to_delete(&ROUTE_TABLE, &table).await?;
    prober.attempt_to_delete(&NAT_GATEWAY, &gateway).await?;

    sync(prober, &near).await?;
    // Last, because a region without zones refuses it.
    zones(prober, &near).await
}

async fn sync(prober: &Prober<'_>, near: &str) -> Result<()> {
    let (arm, far) = (&prober.run.arm, network("10.2.0.0/24", json!({})));
    let far = prober.create("Network/virtualNetworks/far", far).await?;
    let peering = |network: &str| format!("{network}/virtualNetworkPeerings/peer");
    for (local, remote) in [(near, &*far), (&far, near)] {
        let body = json!({ "properties": { "remoteVirtualNetwork": { "id": remote } } });
        arm.put(&peering(local), body).await?;
    }
    let (mut grown, ranges) = (prober.read(&far).await?, ["10.2.0.0/24", "10.3.0.0/24"]);
    let space = json!({ "addressPrefixes": ranges });
    set(&mut grown, "/properties", "addressSpace", space);
    arm.put(&far, grown).await?;

    let before = prober.read(&peering(near)).await?;
    let sync = format!("{}?syncRemoteAddressSpace=true", peering(near));
    arm.put(&sync, before.clone()).await?;
    let after = prober.read(&peering(near)).await?;
    let levels = [&before, &after].map(|it| text(&it["properties"]["peeringSyncLevel"]));
    prober.found(&SYNC, levels.join(", then "));
    Ok(())
}

async fn zones(prober: &Prober<'_>, network: &str) -> Result<()> {
    let body = json!({
        "sku": { "name": "Standard" },
        "properties": { "frontendIPConfigurations": [{
            "name": "zonal",
            "zones": ["1", "3"],
            "properties": { "subnet": { "id": format!("{network}/subnets/only") } },
        }] },
    });
    let id = prober.create("Network/loadBalancers/zonal", body).await?;
    let live = prober.read(&id).await?;
    let zones = items(&live["properties"]["frontendIPConfigurations"][0]["zones"]);
    let mut zones: Vec<_> = zones.iter().map(text).collect();
    zones.sort_unstable();
    prober.found(&ZONES, zones.join(", "));
    Ok(())
}
