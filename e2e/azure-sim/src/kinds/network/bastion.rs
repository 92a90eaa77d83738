//! Bastion hosts.

use serde_json::Value;

use super::{addresses, ensure, ensure_within, kind, public_ip, refuse};
use crate::error::Result;
use crate::json::Json;
use crate::kinds::{Kind, Pace, Paces, Write};
use crate::world::World;

const DNS_NAME: &str = "properties.dnsName";

const SHAPE: &str = "zones [ str ]
sku { name! Basic|Standard|Premium } = {\"name\":\"Basic\"}
properties! {
    scaleUnits int = 2
    enableTunneling bool  enableIpConnect bool  enableFileCopy bool  enableShareableLink bool
    enableKerberos bool  disableCopyPaste bool  enableSessionRecording bool
    ipConfigurations! [ { name! str  properties! {
        subnet! @virtualNetworks/subnets
        publicIPAddress! @publicIPAddresses
        privateIPAllocationMethod Static|Dynamic = Dynamic
    } } ]
}";

pub static KIND: Kind = Kind {
    shape: &[SHAPE],
    paces: Paces {
        create: Pace::takes(201, 474.0, 574.0).retry(10),
        update: Pace::takes(200, 120.0, 480.0).retry(10),
        delete: Pace::takes(202, 382.0, 483.0).retry(10),
    },
    admit,
    // The name is Azure's to choose, whatever was sent.
    finished: |world, record, _, ending| {
        if ending.error().is_none() {
            record
                .body
                .set_default(DNS_NAME, format!("bst-{}.bastion.azure.com", world.guid()));
        }
    },
    ..kind("Microsoft.Network/bastionHosts")
};

fn admit(world: &mut World, write: &mut Write) -> Result {
    let body = &write.body;
    let [configuration] = body.items("properties.ipConfigurations") else {
        return Err(refuse(
            "BastionHostMustHaveOneIpConfiguration",
            format!("{} needs one IP configuration.", write.id),
        ));
    };
    let subnet = configuration
        .reference("properties.subnet")
        .and_then(|id| world.store.find(&id))
        .unwrap_or(&Value::Null);
    let named = subnet
        .text("name")
        .eq_ignore_ascii_case("AzureBastionSubnet");
    ensure(
        named,
        "InvalidBastionSubnetName",
        subnet,
        "must be named AzureBastionSubnet",
    )?;
    let roomy = addresses::of_subnet(subnet)?
        .iter()
        .any(|net| net.prefix_len() <= 27);
    ensure(
        roomy,
        "BastionSubnetTooSmall",
        subnet,
        "must be at least a /27",
    )?;
    public_ip::check_users(world, write, Some("Standard"))?;

    let basic = body.text("sku.name") == "Basic";
    ensure_within(
        body,
        "scaleUnits",
        2..=if basic { 2 } else { 50 },
        "BastionHostScaleUnitsOutOfRange",
    )?;
    let features = [
        "enableTunneling",
        "enableIpConnect",
        "enableFileCopy",
        "enableShareableLink",
    ];
    let plain = !features
        .iter()
        .any(|feature| body.at("properties").flag(feature));
    ensure(
        !basic || plain,
        "BastionHostFeatureNotSupportedForSku",
        body,
        "uses a feature that Basic lacks",
    )?;
    ensure(
        !basic || !write.changes("sku"),
        "BastionHostSkuDowngradeNotAllowed",
        body,
        "cannot go back to Basic",
    )?;
    write.body.inherit(DNS_NAME, write.before());
    Ok(())
}
