//! Managed disks.

use serde_json::Value;

use super::vm_shape::DISK_SKUS;
use super::{DISKS, freeze, not_allowed, valid};
use crate::error::{Error, Result};
use crate::json::Json;
use crate::kinds::{Kind, Pace, Paces, View, Write, is_plain_name};
use crate::shape::linked_id;
use crate::store::Record;
use crate::world::World;

const SIZE: &str = "properties.diskSizeGB";

const DEFAULTED: [&str; 5] = [
    "properties.diskIOPSReadWrite",
    "properties.diskMBpsReadWrite",
    "properties.encryption",
    "properties.networkAccessPolicy",
    "properties.publicNetworkAccess",
];

const SHAPE: &str = "tier ro } = {\"name\":\"Standard_LRS\"}
managedBy ro  managedByExtended ro  zones [ str ]  extendedLocation { name! str  type! EdgeZone }
properties! {
    provisioningState ro  timeCreated ro  uniqueId ro  diskState ro  diskSizeBytes ro  shareInfo ro
    LastOwnershipUpdateTime ro
    creationData! {
        createOption! Empty|FromImage|Import|Copy|Restore|Upload
        imageReference any  galleryImageReference any  sourceResourceId str  sourceUniqueId ro
        sourceUri str  storageAccountId str  uploadSizeBytes int  logicalSectorSize int
        performancePlus bool
    }
    diskSizeGB int  osType Windows|Linux  hyperVGeneration V1|V2  tier str  maxShares int
    diskIOPSReadWrite int  diskMBpsReadWrite int  diskIOPSReadOnly int  diskMBpsReadOnly int
    encryption { type str  diskEncryptionSetId str }  encryptionSettingsCollection any
    networkAccessPolicy AllowAll|AllowPrivate|DenyAll  publicNetworkAccess Enabled|Disabled
    diskAccessId str  dataAccessAuthMode AzureActiveDirectory|None
    burstingEnabled bool  supportsHibernation bool  optimizedForFrequentAttach bool
    purchasePlan any  supportedCapabilities any  securityProfile any
}";

/// Premium performance tiers: the largest size in GiB, the name, IOPS and MB/s.
const TIERS: [(i64, &str, i64, i64); 14] = [
    (4, "P1", 120, 25),
    (8, "P2", 120, 25),
    (16, "P3", 120, 25),
    (32, "P4", 120, 25),
    (64, "P6", 240, 50),
    (128, "P10", 500, 100),
    (256, "P15", 1100, 125),
    (512, "P20", 2300, 150),
    (1024, "P30", 5000, 200),
    (2048, "P40", 7500, 250),
    (4096, "P50", 7500, 250),
    (8192, "P60", 16000, 500),
    (16384, "P70", 18000, 750),
    (32767, "P80", 20000, 900),
];

pub static KIND: Kind = Kind {
    shape: &["sku { name!", DISK_SKUS, SHAPE],
    creating: Some("Updating"),
    paces: Paces {
        create: Pace::takes(202, 0.1, 1.0).retry(2),
        update: Pace::takes(202, 0.1, 1.0).retry(2),
        delete: Pace::takes(202, 0.1, 1.0),
    },
    admit,
    finished: |world, record, _, _| provision(world, &mut record.body),
    present,
    in_use: |link| {
        Some(not_allowed(format!(
            "Disk {} is attached to VM {}.",
            link.to.name(),
            link.from
        )))
    },
    ..Kind::of(&DISKS, "Microsoft.Compute/disks")
};

fn admit(world: &mut World, write: &mut Write) -> Result {
    valid(
        is_plain_name(write.id.name(), 80),
        "disk.name",
        "it must be up to 80 letters, digits and separators",
    )?;
    freeze(write, &["zones", "properties.creationData"])?;
    let old = write.before();
    write.body.inherit(SIZE, old);
    if let Some(source) = write
        .body
        .at("properties.creationData.sourceResourceId")
        .as_str()
    {
        let source = linked_id(source, "sourceResourceId")?;
        match world.store.find(&source) {
            Some(source) => write.body.inherit(SIZE, source),
            None if source.is_under("disks") && write.old.is_none() => {
                return Err(Error::new(
                    404,
                    "NotFound",
                    format!("Disk {source} is not found."),
                ));
            }
            None => {}
        }
    }
    if write.body.text("properties.creationData.createOption") != "Empty" {
        write.body.set_default(SIZE, 30);
    }
    let size = write.body.int(SIZE);
    valid(
        size.is_some_and(|size| (1..=32767).contains(&size)),
        "disk.diskSizeGB",
        "it must be from 1 to 32767",
    )?;
    if size < old.int(SIZE) {
        return Err(Error::new(
            400,
            "ResizeDiskError",
            "A disk cannot be made smaller.",
        ));
    }
    for path in [
        "properties.timeCreated",
        "properties.uniqueId",
        "properties.tier",
    ] {
        write.body.inherit(path, old);
    }
    let sent = write.call.json()?;
    let unsent: Value = DEFAULTED
        .into_iter()
        .filter(|path| !sent.has(path))
        .collect();
    write.hidden.set("unsent", unsent);
    if write.call.method == http::Method::PATCH && write.body.at("sku.name") == old.at("sku.name") {
        write.body.inherit("sku.tier", old);
    }
    Ok(())
}

/// Adds what a disk has once it has been made.
pub fn provision(world: &mut World, body: &mut Value) {
    let size = body.int(SIZE).unwrap_or_default();
    let sku = body.text("sku.name").to_owned();
    let tier = TIERS
        .into_iter()
        .find(|(largest, ..)| size <= *largest)
        .filter(|_| sku.starts_with("Premium_"));
    if let Some((_, name, iops, throughput)) = tier {
        body.set("properties.tier", name);
        body.set("properties.diskIOPSReadWrite", iops);
        body.set("properties.diskMBpsReadWrite", throughput);
    }
    body.set_default("properties.diskIOPSReadWrite", 500);
    body.set_default(
        "properties.diskMBpsReadWrite",
        if sku.starts_with("Standard_") {
            60
        } else {
            100
        },
    );
    body.set(
        "sku.tier",
        ["Premium", "Ultra"]
            .into_iter()
            .find(|tier| sku.starts_with(tier))
            .unwrap_or("Standard"),
    );
    body.set("properties.diskSizeBytes", size << 30);
    body.set_default(
        "properties.encryption.type",
        "EncryptionAtRestWithPlatformKey",
    );
    body.set_default("properties.networkAccessPolicy", "AllowAll");
    body.set_default("properties.publicNetworkAccess", "Enabled");
    body.set_default("properties.timeCreated", world.date(world.now));
    body.set_default("properties.uniqueId", world.guid());
}

fn present(world: &World, record: &Record, view: &View, body: &mut Value) {
    if view.answering_write {
        // The first answer has little more than was sent.
        for path in ["zones", "properties.timeCreated", "properties.uniqueId"] {
            body.unset(path);
        }
        for path in record.hidden.strings("unsent") {
            body.unset(path);
        }
        return;
    }
    let vm = world
        .store
        .users(&record.id)
        .find_map(|link| world.store.get(&link.from));
    let state = match vm {
        Some(vm) if vm.hidden.text("power") == "deallocated" => "Reserved",
        Some(_) => "Attached",
        None => "Unattached",
    };
    body.set("properties.diskState", state);
    if let Some(vm) = vm {
        body.set("managedBy", vm.id.as_str());
    }
}
