//! Resources by id, which compares without case, and the references between them.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::json::{items, text};

#[derive(Default)]
pub struct Inventory(BTreeMap<String, Value>);

/// Children that ARM shows inline, such as subnets and rules, get entries of their own.
impl FromIterator<Value> for Inventory {
    fn from_iter<I: IntoIterator<Item = Value>>(resources: I) -> Self {
        let mut all = BTreeMap::new();
        for resource in resources {
            let id = text(&resource["id"]).to_lowercase();
            let lists = resource["properties"]
                .as_object()
                .into_iter()
                .flat_map(|map| map.values());
            for child in lists.flat_map(items) {
                let child_id = text(&child["id"]).to_lowercase();
                if child_id.starts_with(&format!("{id}/")) {
                    all.insert(child_id, child.clone());
                }
            }
            all.insert(id, resource);
        }
        Self(all)
    }
}

impl Inventory {
    pub fn get(&self, id: &str) -> Option<Resource<'_>> {
        self.0.get(&id.to_lowercase()).map(Resource)
    }

    /// The resource that a `{"id": ...}` refers to.
    pub fn follow(&self, reference: &Value) -> Option<Resource<'_>> {
        self.get(text(&reference["id"]))
    }

    /// The resources whose ids end in `/<kind>/<name>`.
    pub fn all(&self, kind: &'static str) -> impl Iterator<Item = Resource<'_>> {
        self.0
            .values()
            .map(Resource)
            .filter(move |resource| resource.kind().eq_ignore_ascii_case(kind))
    }

    pub fn children<'a>(
        &'a self,
        parent: Resource<'a>,
        kind: &'static str,
    ) -> impl Iterator<Item = Resource<'a>> {
        self.all(kind)
            .filter(move |child| parent.is(child.parent_id()))
    }

    /// The scale set that a VM is in: a Uniform one is its parent, and to a Flexible one it refers.
    pub fn scale_set_of<'a>(&'a self, vm: Resource<'a>) -> Option<Resource<'a>> {
        let parent = self.get(vm.parent_id());
        parent.or_else(|| self.follow(vm.property("virtualMachineScaleSet")))
    }

    pub fn machine(&self, id: &str) -> Result<Machine<'_>> {
        let vm = self
            .get(id)
            .with_context(|| format!("Azure lists no VM {id}"))?;
        let nic = primary(&vm.property("networkProfile")["networkInterfaces"])
            .and_then(|reference| self.follow(reference))
            .with_context(|| format!("VM {vm} has no NIC"))?;
        let ip_config = primary(nic.property("ipConfigurations"))
            .map(Resource)
            .with_context(|| format!("NIC {nic} has no IP configuration"))?;
        let address = ip_config
            .address("privateIPAddress")
            .with_context(|| format!("NIC {nic} has no private address"))?;
        let subnet = self
            .follow(ip_config.property("subnet"))
            .with_context(|| format!("NIC {nic} is in no subnet"))?;
        let vnet = self
            .get(subnet.parent_id())
            .with_context(|| format!("subnet {subnet} is in no virtual network"))?;
        Ok(Machine {
            vm,
            nic,
            ip_config,
            address,
            subnet,
            vnet,
        })
    }
}

/// The entry marked primary. One that is alone need not be marked.
fn primary(list: &Value) -> Option<&Value> {
    match items(list) {
        [only] => Some(only),
        several => several
            .iter()
            .find(|entry| entry["properties"]["primary"] == true),
    }
}

/// A VM and its place in the network: that of its primary NIC's primary IP configuration.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub vm: Resource<'a>,
    pub nic: Resource<'a>,
    pub ip_config: Resource<'a>,
    pub address: IpAddr,
    pub subnet: Resource<'a>,
    pub vnet: Resource<'a>,
}

/// A resource as ARM returns it. It prints as its name.
#[derive(Clone, Copy)]
pub struct Resource<'a>(pub &'a Value);

impl<'a> Resource<'a> {
    pub fn id(self) -> &'a str {
        text(&self.0["id"])
    }

    pub fn is(self, id: &str) -> bool {
        self.id().eq_ignore_ascii_case(id)
    }

    /// Whether `reference`, a `{"id": ...}` or a list of them, refers to this.
    pub fn is_in(self, reference: &Value) -> bool {
        items(reference)
            .iter()
            .chain([reference])
            .any(|entry| self.is(text(&entry["id"])))
    }

    pub fn name(self) -> &'a str {
        self.id().rsplit('/').next().unwrap_or_default()
    }

    /// The last type in the id, such as `subnets`.
    pub fn kind(self) -> &'a str {
        self.id().rsplit('/').nth(1).unwrap_or_default()
    }

    pub fn parent_id(self) -> &'a str {
        self.id().rsplitn(3, '/').nth(2).unwrap_or_default()
    }

    pub fn subscription(self) -> &'a str {
        self.id().split('/').nth(2).unwrap_or_default()
    }

    pub fn group(self) -> &'a str {
        self.id().split('/').nth(4).unwrap_or_default()
    }

    pub fn property(self, name: &str) -> &'a Value {
        &self.0["properties"][name]
    }

    /// Whether a property is this word. ARM's enums compare without case.
    pub fn has(self, property: &str, word: &str) -> bool {
        text(self.property(property)).eq_ignore_ascii_case(word)
    }

    pub fn address(self, property: &str) -> Option<IpAddr> {
        text(self.property(property)).parse().ok()
    }
}

impl fmt::Display for Resource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}
