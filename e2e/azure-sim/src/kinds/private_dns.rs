//! Private DNS zones, their links to networks, and their record sets.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::Value;

use super::{Etag, Kind, Pace, Paces, Placement, Provider, View, Write, is_plain_name};
use crate::arm::operations::Dialect;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::json::Json;
use crate::shape::Reader;
use crate::store::Record;
use crate::world::World;

const NETWORK: &str = "properties.virtualNetwork";
const REGISTERS: &str = "properties.registrationEnabled";

static PROVIDER: Provider = Provider {
    dialect: Dialect::PrivateDns,
    reader: Reader {
        refuses_unknown_members: false,
        malformed: "BadRequest",
        missing: "BadRequest",
    },
    versions: "2018-09-01 2020-01-01 2020-06-01 2024-06-01",
    contend: |_, running| {
        Err(Error::new(
            409,
            "Conflict",
            format!("Another operation is pending for {}.", running.target),
        ))
    },
    prepare: |world, write| match world.store.get(&write.id.parent()).map(Record::state) {
        Some(state @ ("Creating" | "Deleting")) => Err(Error::new(
            409,
            "Conflict",
            format!("The zone is in the state {state}."),
        )),
        _ => Ok(()),
    },
    review: |_, _| Ok(()),
};

const SLOW: Pace = Pace::takes(202, 2.0, 32.0).retry(30);

const fn global(name: &'static str) -> Kind {
    Kind {
        placement: Placement::Global,
        creating: Some("Creating"),
        paces: Paces {
            create: SLOW,
            update: SLOW,
            delete: SLOW,
        },
        ..Kind::of(&PROVIDER, name)
    }
}

pub static ZONE: Kind = Kind {
    etag: Etag::Guid,
    admit: |_, write| {
        let name = write.id.name();
        let labelled = name.contains('.') && name.split('.').all(|label| is_plain_name(label, 63));
        require(
            labelled && name.len() <= 253,
            "A zone's name must be a DNS name of two or more labels.",
        )
    },
    present: present_zone,
    guard: |world, zone| match links(world, &zone.id).next() {
        Some(link) => Err(Error::gateway(
            409,
            "CannotDeleteResource",
            format!("The nested resource {} must be deleted first.", link.id),
        )),
        None => Ok(()),
    },
    ..global("Microsoft.Network/privateDnsZones")
};

pub static LINK: Kind = Kind {
    shape: &["properties! {
        virtualNetwork! @virtualNetworks  registrationEnabled! bool
        resolutionPolicy Default|NxDomainRedirect
    }"],
    etag: Etag::QuotedGuid,
    admit: admit_link,
    present: |_, record, _, body| {
        let state = if record.state() == "Creating" {
            "InProgress"
        } else {
            "Completed"
        };
        body.set("properties.virtualNetworkLinkState", state);
    },
    ..global("Microsoft.Network/privateDnsZones/virtualNetworkLinks")
};

const fn record_set(name: &'static str, shape: &'static [&'static str]) -> Kind {
    Kind {
        shape,
        placement: Placement::None,
        etag: Etag::Guid,
        admit: admit_record_set,
        ..Kind::of(&PROVIDER, name)
    }
}

const RECORD: &str = "properties! { ttl! int  metadata any";

pub static A: Kind = record_set(
    "Microsoft.Network/privateDnsZones/A",
    &[RECORD, "aRecords [ { ipv4Address! str } ] = [] }"],
);
pub static AAAA: Kind = record_set(
    "Microsoft.Network/privateDnsZones/AAAA",
    &[RECORD, "aaaaRecords [ { ipv6Address! str } ] = [] }"],
);
pub static CNAME: Kind = record_set(
    "Microsoft.Network/privateDnsZones/CNAME",
    &[RECORD, "cnameRecord { cname! str } }"],
);

fn require(holds: bool, message: &str) -> Result {
    if holds {
        Ok(())
    } else {
        Err(Error::new(400, "BadRequest", message).bare())
    }
}

fn links<'a>(world: &'a World, zone: &Id) -> impl Iterator<Item = &'a Record> + use<'a> {
    world
        .store
        .below(zone.key())
        .filter(|record| record.kind.is(&LINK))
}

fn present_zone(world: &World, zone: &Record, view: &View, body: &mut Value) {
    let linked = links(world, &zone.id).count();
    // The zone's SOA record counts as one.
    let record_sets = world.store.below(zone.id.key()).count() - linked + 1;
    let registering = links(world, &zone.id)
        .filter(|link| link.body.flag(REGISTERS))
        .count();
    for (what, number, most) in [
        ("RecordSets", record_sets, 25000),
        ("VirtualNetworkLinks", linked, 1000),
        ("VirtualNetworkLinksWithRegistration", registering, 100),
    ] {
        body.set(&format!("properties.numberOf{what}"), number);
        body.set(&format!("properties.maxNumberOf{what}"), most);
    }
    if !view.predates("2020-01-01") {
        body.set(
            "properties.internalId",
            format!("{:016x}", world.rank(zone.id.key())),
        );
    }
}

fn admit_link(world: &mut World, write: &mut Write) -> Result {
    require(
        is_plain_name(write.id.name(), 80),
        "The link's name is invalid.",
    )?;
    let network = Id::new(write.body.at(NETWORK).text("id"));
    let same = write
        .old
        .is_none_or(|old| old.reference(NETWORK).as_ref() == Some(&network));
    require(same, "The network of a link cannot be changed.")?;
    let zone = write.id.parent();
    let rival = world.store.users(&network).find(|link| {
        link.from != write.id
            && link.from.is_under("privateDnsZones")
            && link.from.parent().name().eq_ignore_ascii_case(zone.name())
    });
    if let Some(rival) = rival {
        return Err(Error::new(
            409,
            "Conflict",
            format!(
                "{network} is linked to a zone of this name by {}.",
                rival.from
            ),
        ));
    }
    require(
        world.store.get(&network).is_some(),
        &format!("The network {network} was not found."),
    )?;
    let name = write.id.name().to_ascii_lowercase();
    write.id = zone.child("virtualNetworkLinks", &name);
    write.body.set("id", write.id.as_str());
    write.body.set("name", name);
    Ok(())
}

fn admit_record_set(_: &mut World, write: &mut Write) -> Result {
    let properties = write.body.at("properties");
    let v4 = properties
        .items("aRecords")
        .iter()
        .all(|record| record.text("ipv4Address").parse::<Ipv4Addr>().is_ok());
    let v6 = properties
        .items("aaaaRecords")
        .iter()
        .all(|record| record.text("ipv6Address").parse::<Ipv6Addr>().is_ok());
    require(v4 && v6, "A record has an invalid address.")?;
    require(
        properties.int("ttl") >= Some(0),
        "The TTL cannot be negative.",
    )?;
    let fqdn = format!("{}.{}.", write.id.name(), write.id.parent().name());
    write.body.set(
        "properties.fqdn",
        fqdn.trim_start_matches("@.").to_ascii_lowercase(),
    );
    write.body.set("properties.isAutoRegistered", false);
    Ok(())
}
