//! The rules for a pool's properties, whether it is written by itself or with its cluster.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::cluster::MOST_POOLS;
use super::{merging, networking, preview, require, valid, version};
use crate::arm::tags;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::json::Json;
use crate::kinds::compute::skus::{self, Size};
use crate::kinds::network::vnet;
use crate::regions;
use crate::shape::linked_id;
use crate::world::World;

const SPOT_LABEL: &str = "kubernetes.azure.com/scalesetpriority";

const FROZEN: &[&str] = &[
    "availabilityZones",
    "enableEncryptionAtHost",
    "enableNodePublicIP",
    "enableUltraSSD",
    "kubeletConfig",
    "linuxOSConfig",
    "maxPods",
    "nodePublicIPPrefixID",
    "osDiskSizeGB",
    "osDiskType",
    "osType",
    "podSubnetID",
    "proximityPlacementGroupID",
    "scaleSetEvictionPolicy",
    "scaleSetPriority",
    "spotMaxPrice",
    "type",
    "vmSize",
    "vnetSubnetID",
];

/// Where a pool is written.
pub struct Site<'a> {
    /// The cluster's whole body.
    pub cluster: &'a Value,
    /// The properties of its other pools.
    pub others: &'a [Value],
    /// The caller's API version.
    pub version: &'a str,
}

pub fn is_system(pool: &Value) -> bool {
    pool.text("mode") == "System"
}

pub fn is_windows(pool: &Value) -> bool {
    pool.text("osType") == "Windows"
}

pub fn is_spot(pool: &Value) -> bool {
    pool.text("scaleSetPriority") == "Spot"
}

/// Checks and completes `pool`. `old` is null for a new one.
pub fn admit(world: &World, site: &Site, name: &str, pool: &mut Value, old: &Value) -> Result {
    let cluster = site.cluster.at("properties");
    preview::check(pool, preview::OF_POOL, site.version)?;
    merging::drop_blanks(
        pool,
        &["orchestratorVersion", "vmSize", "osDiskSizeGB", "maxPods"],
    );
    let mut kept = old.clone();
    if *pool.at("enableAutoScaling") == false {
        kept.unset("minCount");
        kept.unset("maxCount");
    }
    merging::lay_over(pool, &kept);
    pool.set_default("vmSize", world.switches.aks_size.as_str());
    let size = skus::size(pool.text("vmSize")).ok_or_else(|| {
        let message = format!("The VM size {} is not supported.", pool.text("vmSize"));
        Error::new(400, "VMSizeNotSupported", message)
    })?;
    complete(cluster, pool, size);
    admit_disk(pool, size)?;
    admit_priority(pool)?;
    merging::freeze(pool, old, FROZEN)?;
    version::admit_pool(cluster, pool, old)?;
    check_count(pool, old)?;
    check_scheduling(pool)?;
    tags::check(pool.at("tags"))?;
    let target = "agentPoolProfile.osType";
    valid(
        !is_system(pool) || !is_windows(pool),
        target,
        "a System pool runs Linux",
    )?;
    if old.is_null() {
        check_new(site, name, pool, size)?;
        admit_subnet(world, site, pool)?;
    }
    Ok(())
}

fn complete(cluster: &Value, pool: &mut Value, size: &Size) {
    let pods = match cluster.text("networkProfile.networkPlugin") {
        "kubenet" => 110,
        "azure" if !networking::is_overlay(cluster) && !pool.has("podSubnetID") => 30,
        _ => 250,
    };
    let (system, image) = match (is_windows(pool), size.has("arm")) {
        (true, _) => (
            "Windows2022",
            "AKSWindows-2022-containerd-20348.4529.251212",
        ),
        (false, true) => ("Ubuntu", "AKSUbuntu-2204gen2arm64containerd-202601.07.0"),
        (false, false) => ("Ubuntu", "AKSUbuntu-2204gen2containerd-202601.07.0"),
    };
    for (path, value) in [
        ("count", json!(pool.int("minCount").unwrap_or(1))),
        ("enableAutoScaling", json!(false)),
        ("enableFIPS", json!(false)),
        ("enableNodePublicIP", json!(false)),
        ("kubeletDiskType", json!("OS")),
        ("maxPods", json!(pods)),
        ("mode", json!("User")),
        ("nodeImageVersion", json!(image)),
        ("osSKU", json!(system)),
        ("osType", json!("Linux")),
        ("scaleDownMode", json!("Delete")),
        ("securityProfile.enableSecureBoot", json!(false)),
        ("securityProfile.enableVTPM", json!(false)),
        ("securityProfile.sshAccess", json!("LocalUser")),
        ("type", json!("VirtualMachineScaleSets")),
    ] {
        pool.set_default(path, value);
    }
    if pool.text("mode") == "Gateway" {
        add_taint(pool, "kubernetes.azure.com/mode=gateway:NoSchedule");
    } else if !is_spot(pool) {
        pool.set_default("upgradeSettings.maxSurge", "10%");
        pool.set_default("upgradeSettings.maxUnavailable", "0");
    }
    pool.set_default("upgradeSettings", json!({}));
}

/// The OS disk is ephemeral by default if the size has a local disk with room for it.
fn admit_disk(pool: &mut Value, size: &Size) -> Result {
    let local = match size.name.ends_with("ds_v5") {
        true => size.cores * 75 / 2,
        false => 0,
    };
    let fits = local >= pool.at("osDiskSizeGB").as_u64().unwrap_or(128);
    pool.set_default("osDiskType", if fits { "Ephemeral" } else { "Managed" });
    let ephemeral = pool.text("osDiskType") == "Ephemeral";
    let usual = match size.cores {
        _ if ephemeral && fits => local.min(200),
        ..8 => 128,
        8..16 => 256,
        16..64 => 512,
        _ => 1024,
    };
    pool.set_default("osDiskSizeGB", usual);
    let message = format!("{} does not support an ephemeral OS disk.", size.name);
    let possible = !ephemeral || size.has("ephemeral");
    require(possible, "VMSizeDoesNotSupportEphemeralOS", message)?;
    valid(
        matches!(pool.int("osDiskSizeGB"), Some(30..=2048)),
        "agentPoolProfile.osDiskSizeGB",
        "it must be from 30 to 2048",
    )
}

fn add_taint(pool: &mut Value, taint: &str) {
    let mut taints = pool.strings("nodeTaints");
    if !taints.contains(&taint) {
        taints.push(taint);
        pool.set("nodeTaints", json!(taints));
    }
}

fn admit_priority(pool: &mut Value) -> Result {
    if !is_spot(pool) {
        for path in ["scaleSetPriority", "scaleSetEvictionPolicy", "spotMaxPrice"] {
            pool.unset(path);
        }
        return Ok(());
    }
    pool.set_default("scaleSetEvictionPolicy", "Delete");
    pool.set_default("spotMaxPrice", -1);
    pool.set_default("nodeLabels", json!({}));
    if let Some(Value::Object(labels)) = pool.at_mut("nodeLabels") {
        labels.insert(SPOT_LABEL.into(), "spot".into());
    }
    add_taint(pool, &format!("{SPOT_LABEL}=spot:NoSchedule"));
    let message = "A spot pool cannot be a System pool.";
    require(!is_system(pool), "MustNotBeTheSystemPool", message)
}

fn check_count(pool: &Value, old: &Value) -> Result {
    let (count, least) = (
        pool.int("count").unwrap_or_default(),
        i64::from(is_system(pool)),
    );
    let target = "agentPoolProfile.count";
    let complaint = format!("it must be from {least} to 1000");
    valid((least..=1000).contains(&count), target, &complaint)?;
    let bounds = (pool.int("minCount"), pool.int("maxCount"));
    if !pool.flag("enableAutoScaling") {
        let message = "minCount and maxCount need enableAutoScaling.";
        return require(bounds == (None, None), "AutoScalingNotEnabled", message);
    }
    let (min, max) = (bounds.0.unwrap_or(-1), bounds.1.unwrap_or(-1));
    valid(
        least <= min && min <= max && max <= 1000,
        "agentPoolProfile.minCount",
        &format!("autoscaling needs {least} <= minCount <= maxCount <= 1000"),
    )?;
    // New bounds may leave out the count that a pool has. The operation then moves it inside.
    let holds = (min..=max).contains(&count) || old.int("count") == Some(count);
    valid(holds, target, "it must lie between minCount and maxCount")
}

fn check_scheduling(pool: &Value) -> Result {
    let (labels, target) = (pool.at("nodeLabels"), "agentPoolProfile.nodeLabels");
    valid(
        labels.is_null() || labels.is_object(),
        target,
        "it must be a map",
    )?;
    for (key, value) in labels.as_object().into_iter().flatten() {
        valid(value.is_string(), target, "its values must be strings")?;
        let own = key == SPOT_LABEL && is_spot(pool);
        let message = format!("The prefix of the node label '{key}' is reserved for AKS.");
        let free = own || !key.starts_with("kubernetes.azure.com");
        require(free, "InvalidNodeLabelKey", message)?;
    }
    for taint in pool.strings("nodeTaints") {
        let (key, effect) = taint.rsplit_once(':').unwrap_or_default();
        valid(
            !key.is_empty() && matches!(effect, "NoSchedule" | "PreferNoSchedule" | "NoExecute"),
            "agentPoolProfile.nodeTaints",
            "each must be key=value:Effect",
        )?;
        let mild = effect == "PreferNoSchedule" || key.starts_with("CriticalAddonsOnly");
        require(
            mild || !is_system(pool),
            "SystemPoolHasRestrictedTaint",
            "A System pool's taints must be CriticalAddonsOnly, or only PreferNoSchedule.",
        )?;
    }
    Ok(())
}

fn check_new(site: &Site, name: &str, pool: &Value, size: &Size) -> Result {
    let longest = if is_windows(pool) { 6 } else { 12 };
    let plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .bytes()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    valid(
        plain && name.len() <= longest,
        "agentPoolProfile.name",
        &format!("it must be a lower-case letter, then letters and digits, {longest} at most"),
    )?;
    let message = format!("A cluster can have {MOST_POOLS} pools.");
    require(
        site.others.len() < MOST_POOLS,
        "MaxAgentPoolCountReached",
        message,
    )?;
    require(
        !is_windows(pool) || !networking::is_kubenet(site.cluster.at("properties")),
        "AzureCNIOnlyForWindows",
        "A Windows pool cannot use kubenet.",
    )?;
    let region = site.cluster.text("location");
    for zone in pool.strings("availabilityZones") {
        let offered = regions::zones(region).contains(&zone);
        let message = format!("{} is not offered in zone '{zone}' of {region}.", size.name);
        let open = offered && size.is_available(region, Some(zone));
        require(open, "AvailabilityZoneNotSupported", message)?;
    }
    let message = format!("{} is not offered in {region}.", size.name);
    require(
        size.is_available(region, None),
        "VMSizeNotSupported",
        message,
    )
}

/// A pool that names no subnet joins that of another pool, or the network that AKS makes.
fn admit_subnet(world: &World, site: &Site, pool: &mut Value) -> Result {
    if let Some(other) = site.others.first() {
        pool.inherit("vnetSubnetID", other);
        let network = |pool: &Value| Id::new(pool.text("vnetSubnetID")).root();
        let target = "agentPoolProfile.vnetSubnetID";
        valid(
            network(pool) == network(other),
            target,
            "all pools must be in one network",
        )?;
    }
    let outbound = site.cluster.text("properties.networkProfile.outboundType");
    valid(
        outbound != "managedNATGateway" || !pool.has("vnetSubnetID"),
        "agentPoolProfile.vnetSubnetID",
        "a managed NAT gateway needs a network that AKS makes",
    )?;
    let services = site.cluster.text("properties.networkProfile.serviceCidr");
    let services: IpNet = services.parse().unwrap_or_default();
    for member in ["vnetSubnetID", "podSubnetID"] {
        let Some(text) = pool.at(member).as_str() else {
            continue;
        };
        let id = linked_id(text, member)?;
        let near = world.store.get(&id.root()).is_some_and(|network| {
            network.kind.is(&vnet::KIND) && network.location() == site.cluster.text("location")
        });
        let is_subnet = near && id.collection().eq_ignore_ascii_case("subnets");
        let subnet = world.store.find(&id).filter(|_| is_subnet).ok_or_else(|| {
            let message = format!("The subnet {id} was not found in the cluster's region.");
            Error::new(400, "SubnetNotFound", message)
        })?;
        let mut prefixes = subnet.strings("properties.addressPrefixes");
        prefixes.push(subnet.text("properties.addressPrefix"));
        let mut ranges = prefixes
            .iter()
            .filter_map(|text| text.parse::<IpNet>().ok());
        require(
            !ranges.any(|range| range.contains(&services) || services.contains(&range)),
            "ServiceCidrOverlapExistingSubnetsCidr",
            format!("The service CIDR {services} overlaps the subnet {id}."),
        )?;
    }
    Ok(())
}
