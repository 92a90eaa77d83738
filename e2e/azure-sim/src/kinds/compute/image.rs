//! What a new VM boots from, and whether the VM suits it.
//!
//! An image in a gallery of an existing group must be there. Any other is taken to exist. Unless it
//! is one of Cluster API's, it is whatever the VM needs.
//! `hidden.image` keeps the generation, and the gallery's version.

use serde_json::Value;

use super::gallery::{definition, version};
use super::skus::Size;
use super::{contents, not_allowed, valid};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::json::Json;
use crate::kinds::Write;
use crate::world::World;

const IMAGE: &str = "properties.storageProfile.imageReference";
const OS_DISK: &str = "properties.storageProfile.osDisk";

/// What an OS disk, or an image of one, asks of the VM that boots from it.
pub struct Traits<'a> {
    pub os_type: &'a str,
    pub generation: &'a str,
    pub architecture: &'a str,
    /// `TrustedLaunch`, `ConfidentialVM` or `Standard`.
    pub security: &'static str,
    /// The publisher, product and name of a marketplace plan, or empty strings.
    pub plan: [&'a str; 3],
}

impl<'a> Traits<'a> {
    /// Of a disk or a snapshot.
    pub fn of_disk(disk: &'a Value) -> Self {
        let disk = disk.at("properties");
        let architecture = disk.at("supportedCapabilities.architecture").as_str();
        Self {
            os_type: disk.text("osType"),
            generation: disk.at("hyperVGeneration").as_str().unwrap_or("V1"),
            architecture: architecture.unwrap_or("x64"),
            security: security(disk.text("securityProfile.securityType")),
            plan: plan(disk.at("purchasePlan")),
        }
    }

    pub fn of_definition(image: &'a Value) -> Self {
        let properties = image.at("properties");
        Self {
            architecture: properties.text("architecture"),
            security: security(definition::security_feature(image)),
            ..Self::of_disk(image)
        }
    }
}

/// The type that a VM must have. An image that only supports a type does not demand it.
fn security(name: &str) -> &'static str {
    let stem = name.split('_').next().unwrap_or_default();
    let mut demanding = ["TrustedLaunch", "ConfidentialVM"].into_iter();
    demanding.find(|it| *it == stem).unwrap_or("Standard")
}

fn plan(plan: &Value) -> [&str; 3] {
    ["publisher", "product", "name"].map(|member| plan.text(member))
}

fn security_of(vm: &Value) -> &'static str {
    security(vm.text("properties.securityProfile.securityType"))
}

pub fn architecture(size: &Size) -> &'static str {
    if size.has("arm") { "Arm64" } else { "x64" }
}

/// Runs before the OS disk of a new VM gets its defaults.
pub fn admit(world: &World, write: &mut Write, size: &Size) -> Result {
    let named = Id::parse(write.body.at(IMAGE).text("id"))
        .filter(|id| id.is_under("galleries") && world.groups.contains_key(id.group().key()));
    let generation = if let Some(id) = named {
        from_gallery(world, write, size, &id)?
    } else if write.body.at(OS_DISK).text("createOption") == "Attach" {
        let typed = write.body.at(OS_DISK).has("osType");
        valid(typed, "osDisk.osType", "an attached OS disk needs it")?;
        // A disk that is missing is refused when it is attached.
        let Some(disk) = contents::os_disk(&write.body).and_then(|id| world.store.find(&id)) else {
            return Ok(());
        };
        let traits = Traits::of_disk(disk);
        check_fit(&write.body, size, &traits, false)?;
        traits.generation
    } else if is_reference_image(write.body.at(IMAGE)) {
        let traits = Traits::of_disk(&Value::Null);
        check_fit(&write.body, size, &traits, false)?;
        traits.generation
    } else {
        let sku = write.body.at(IMAGE).text("sku").to_ascii_lowercase();
        let second = size.has("gen2")
            || security_of(&write.body) != "Standard"
            || sku.ends_with("gen2")
            || sku.ends_with("-g2");
        if second { "V2" } else { "V1" }
    };
    write.hidden.set("image.generation", generation);
    Ok(())
}

/// Cluster API's own images are Generation 1 and x64, as a disk is that says nothing.
fn is_reference_image(image: &Value) -> bool {
    let id = image.text("communityGalleryImageId").to_ascii_lowercase();
    id.starts_with("/communitygalleries/clusterapi-")
}

fn from_gallery<'a>(world: &'a World, write: &mut Write, size: &Size, id: &Id) -> Result<&'a str> {
    let (image, version) = version::resolve(world, id, write.location())?;
    let traits = Traits::of_definition(&image.body);
    let least = version.body.int(version::OS_SIZE);
    let disk = |member: &str| format!("{OS_DISK}.{member}");
    write.body.set_default(&disk("osType"), traits.os_type);
    write.body.set_default(&disk("diskSizeGB"), least);
    if write.body.int(&disk("diskSizeGB")) < least {
        return Err(not_allowed(format!(
            "The OS disk is smaller than the {} GB of its image.",
            least.unwrap_or_default()
        )));
    }
    let feature = definition::security_feature(&image.body).to_ascii_lowercase();
    let wanted = security_of(&write.body).to_ascii_lowercase();
    check_fit(&write.body, size, &traits, feature.contains(&wanted))?;
    let specialized = image.body.text("properties.osState") == "Specialized";
    write.hidden.set("image.specialized", specialized);
    write.hidden.set("image.version", version.id.as_str());
    (write.body).set(&format!("{IMAGE}.exactVersion"), version.id.name());
    Ok(traits.generation)
}

/// With `supported`, the image allows the VM's security type without demanding it.
fn check_fit(vm: &Value, size: &Size, traits: &Traits, supported: bool) -> Result {
    let refuse = |message: String| Err(Error::new(400, "BadRequest", message));
    let (name, generation) = (&size.name, traits.generation);
    if size.has(if generation == "V1" { "gen2" } else { "gen1" }) {
        return refuse(format!(
            "The size {name} cannot boot Hypervisor generation '{generation}'."
        ));
    }
    if architecture(size) != traits.architecture {
        return refuse(format!(
            "The size {name} cannot boot an image for '{}'.",
            traits.architecture
        ));
    }
    if security_of(vm) != traits.security && !supported {
        return refuse(format!(
            "The VM's security type is not compatible with '{}', that of its OS disk or image.",
            traits.security
        ));
    }
    if plan(vm.at("plan")) != traits.plan {
        let message = "The VM's plan is not the marketplace plan of its OS disk or image.";
        return Err(Error::new(400, "VMMarketplaceInvalidInput", message));
    }
    valid(
        traits.os_type.is_empty() || vm.at(OS_DISK).text("osType") == traits.os_type,
        "osDisk.osType",
        "it is not that of the disk or image",
    )
}
