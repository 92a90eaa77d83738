//! A resource group drawn as a tree, in which a resource stands under the one that uses it. Pure.

use serde_json::Value;

use crate::azure::{Inventory, Resource};
use crate::json::{items, text};

pub fn draw(resources: &[Value]) -> String {
    let inventory: Inventory = resources.iter().cloned().collect();
    let mut lines = String::new();
    for group in inventory.all("resourceGroups") {
        let members: Vec<Resource<'_>> = resources
            .iter()
            .map(Resource)
            .filter(|member| !member.is(group.id()))
            .collect();
        let used: Vec<&str> = members
            .iter()
            .flat_map(|&member| parts(&inventory, member))
            .map(Resource::id)
            .collect();
        let mut roots: Vec<_> = members
            .into_iter()
            .filter(|member| !used.contains(&member.id()))
            .collect();
        roots.sort_by_key(|root| (root.kind(), root.name()));
        lines.push_str(&format!("{}\n", label(group)));
        branches(&inventory, &roots, "", &mut lines);
    }
    lines
}

fn branches(inventory: &Inventory, resources: &[Resource<'_>], indent: &str, lines: &mut String) {
    for (place, &resource) in resources.iter().enumerate() {
        let (branch, trunk) = if place + 1 == resources.len() {
            ("└── ", "    ")
        } else {
            ("├── ", "│   ")
        };
        lines.push_str(&format!("{indent}{branch}{}\n", label(resource)));
        branches(
            inventory,
            &parts(inventory, resource),
            &format!("{indent}{trunk}"),
            lines,
        );
    }
}

fn parts<'a>(inventory: &'a Inventory, resource: Resource<'a>) -> Vec<Resource<'a>> {
    let list = |name| items(resource.property(name)).iter();
    let references: Vec<&Value> = match resource.kind() {
        "virtualNetworks" => list("subnets").collect(),
        "natGateways" => list("publicIpAddresses").collect(),
        "loadBalancers" => list("frontendIPConfigurations")
            .map(|frontend| &frontend["properties"]["publicIPAddress"])
            .collect(),
        "virtualMachines" => {
            let storage = resource.property("storageProfile");
            let disks = [&storage["osDisk"]]
                .into_iter()
                .chain(items(&storage["dataDisks"]))
                .map(|disk| &disk["managedDisk"]);
            items(&resource.property("networkProfile")["networkInterfaces"])
                .iter()
                .chain(disks)
                .collect()
        }
        _ => Vec::new(),
    };
    references
        .into_iter()
        .filter_map(|reference| inventory.follow(reference))
        .collect()
}

fn label(resource: Resource<'_>) -> String {
    let facts = [
        "/properties/hardwareProfile/vmSize",
        "/properties/addressSpace/addressPrefixes/0",
        "/properties/addressPrefix",
        "/properties/ipAddress",
        "/properties/dnsSettings/fqdn",
        "/properties/ipConfigurations/0/properties/privateIPAddress",
    ];
    let facts = facts
        .iter()
        .filter_map(|pointer| resource.0.pointer(pointer))
        .map(|fact| format!("  {}", text(fact)));
    format!(
        "{}/{resource}{}",
        resource.kind(),
        facts.collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn an_address_stands_under_its_gateway_and_nowhere_else() {
        let id = |rest: &str| format!("/subscriptions/s/resourceGroups/g{rest}");
        let resources = [
            json!({ "id": id("/providers/N/publicIPAddresses/ip"), "properties": { "ipAddress": "192.0.2.1" } }),
            json!({ "id": id("/providers/N/routeTables/routes") }),
            json!({ "id": id("") }),
            json!({
                "id": id("/providers/N/natGateways/nat"),
                "properties": { "publicIpAddresses": [{ "id": id("/providers/N/publicIPAddresses/IP") }] },
            }),
        ];
        let expected = "\
resourceGroups/g
├── natGateways/nat
│   └── publicIPAddresses/ip  192.0.2.1
└── routeTables/routes
";
        assert_eq!(super::draw(&resources), expected);
    }
}
