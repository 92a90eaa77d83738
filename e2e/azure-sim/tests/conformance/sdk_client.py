"""Creates, lists, updates and deletes resources in azure-sim with Microsoft's own SDK.

Usage: sdk_client.py DIR/sim.json
"""

import json
import ssl
import sys
import urllib.request
from pathlib import Path
from typing import Any

from azure.core.exceptions import HttpResponseError, ResourceNotFoundError
from azure.identity import ClientSecretCredential
from azure.mgmt.compute import ComputeManagementClient
from azure.mgmt.compute import models as cm
from azure.mgmt.network import NetworkManagementClient
from azure.mgmt.network import models as nm
from azure.mgmt.resource.resources import ResourceManagementClient
from azure.mgmt.resource.resources.models import ResourceGroup

SUBSCRIPTION = "11111111-1111-1111-1111-111111111111"
TENANT = "22222222-2222-2222-2222-222222222222"
CLIENT = "33333333-3333-3333-3333-333333333333"
GROUP = "sdk"
REGION = "westeurope"


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"{what}: found {found!r}, wanted {wanted!r}")
    print(f"sdk ok    {what}")


def set_switches(url: str, ca: str) -> None:
    """Lists come one entry at a time between empty pages, and a NIC is free once its VM goes."""
    body = json.dumps({"pageSize": 1, "nicReservation": "never"}).encode()
    request = urllib.request.Request(f"{url}/_sim/switches", body, method="PATCH")
    urllib.request.urlopen(request, context=ssl.create_default_context(cafile=ca)).close()


def networks(client: NetworkManagementClient) -> nm.Subnet:
    for name, prefix in [("vnet", "10.0.0.0/16"), ("other", "10.1.0.0/16")]:
        space = nm.AddressSpace(address_prefixes=[prefix])
        wanted = nm.VirtualNetwork(location=REGION, address_space=space)
        made = client.virtual_networks.begin_create_or_update(GROUP, name, wanted).result()
        expect(f"create network {name}", made.provisioning_state, "Succeeded")
    subnet = client.subnets.begin_create_or_update(
        GROUP, "vnet", "nodes", nm.Subnet(address_prefix="10.0.0.0/24")
    ).result()
    names = sorted(str(network.name) for network in client.virtual_networks.list(GROUP))
    expect("list networks", names, ["other", "vnet"])

    network = client.virtual_networks.get(GROUP, "vnet")
    network.address_space = nm.AddressSpace(address_prefixes=["10.0.0.0/16", "10.2.0.0/16"])
    network = client.virtual_networks.begin_create_or_update(GROUP, "vnet", network).result()
    found = (len(network.address_space.address_prefixes), len(network.subnets))
    expect("update network", found, (2, 1))
    return subnet


def load_balancer(client: NetworkManagementClient) -> nm.BackendAddressPool:
    address = nm.PublicIPAddress(
        location=REGION,
        sku=nm.PublicIPAddressSku(name="Standard"),
        public_ip_allocation_method="Static",
    )
    address = client.public_ip_addresses.begin_create_or_update(GROUP, "ip", address).result()
    frontend = nm.FrontendIPConfiguration(name="front", public_ip_address=address)
    balancer = nm.LoadBalancer(
        location=REGION,
        sku=nm.LoadBalancerSku(name="Standard"),
        frontend_ip_configurations=[frontend],
        backend_address_pools=[nm.BackendAddressPool(name="pool")],
    )
    balancer = client.load_balancers.begin_create_or_update(GROUP, "lb", balancer).result()
    expect("create load balancer", balancer.provisioning_state, "Succeeded")
    expect("list load balancers", [lb.name for lb in client.load_balancers.list_all()], ["lb"])

    balancer.load_balancing_rules = [
        nm.LoadBalancingRule(
            name="api",
            protocol="Tcp",
            frontend_port=443,
            backend_port=6443,
            frontend_ip_configuration=nm.SubResource(id=balancer.frontend_ip_configurations[0].id),
            backend_address_pool=nm.SubResource(id=balancer.backend_address_pools[0].id),
        )
    ]
    balancer = client.load_balancers.begin_create_or_update(GROUP, "lb", balancer).result()
    expect("update load balancer", balancer.load_balancing_rules[0].idle_timeout_in_minutes, 4)
    return balancer.backend_address_pools[0]


def machine(client: ComputeManagementClient, interface_id: str) -> None:
    image = cm.ImageReference(publisher="Canonical", offer="ubuntu", sku="server", version="latest")
    wanted = cm.VirtualMachine(
        location=REGION,
        hardware_profile=cm.HardwareProfile(vm_size="Standard_D2s_v3"),
        storage_profile=cm.StorageProfile(image_reference=image),
        os_profile=cm.OSProfile(
            computer_name="vm", admin_username="capi", admin_password="Simulated-1"
        ),
        network_profile=cm.NetworkProfile(
            network_interfaces=[cm.NetworkInterfaceReference(id=interface_id)]
        ),
    )
    machines = client.virtual_machines
    vm = machines.begin_create_or_update(GROUP, "vm", wanted).result()
    expect("create VM", (vm.provisioning_state, vm.os_profile.admin_password), ("Succeeded", None))
    expect("list VMs", [listed.name for listed in machines.list(GROUP)], ["vm"])

    vm.hardware_profile = cm.HardwareProfile(vm_size="Standard_D4s_v3")
    vm = machines.begin_create_or_update(GROUP, "vm", vm).result()
    expect("update VM", vm.hardware_profile.vm_size, "Standard_D4s_v3")
    vm = machines.begin_update(GROUP, "vm", cm.VirtualMachineUpdate(tags={"a": "b"})).result()
    expect("patch VM", vm.tags, {"a": "b"})
    machines.begin_deallocate(GROUP, "vm").result()
    statuses = machines.instance_view(GROUP, "vm").statuses
    expect("deallocate VM", statuses[-1].code, "PowerState/deallocated")


def delete(what: str, operations: Any, name: str) -> None:
    operations.begin_delete(GROUP, name).result()
    try:
        found = operations.get(GROUP, name)
    except ResourceNotFoundError:
        found = None
    expect(f"delete {what}", found, None)


def main(sim_json: Path) -> None:
    sim = json.loads(sim_json.read_text())
    url, ca = sim["url"], sim["ca"]
    set_switches(url, ca)
    credential = ClientSecretCredential(
        TENANT,
        CLIENT,
        "sandbox",
        authority=url,
        disable_instance_discovery=True,
        connection_verify=ca,
    )
    options = {"base_url": url, "connection_verify": ca, "polling_interval": 1}
    resources = ResourceManagementClient(credential, SUBSCRIPTION, **options)
    network = NetworkManagementClient(credential, SUBSCRIPTION, **options)
    compute = ComputeManagementClient(credential, SUBSCRIPTION, **options)

    resources.resource_groups.create_or_update(GROUP, ResourceGroup(location=REGION))
    configuration = nm.NetworkInterfaceIPConfiguration(
        name="main",
        subnet=networks(network),
        load_balancer_backend_address_pools=[load_balancer(network)],
    )
    interface = network.network_interfaces.begin_create_or_update(
        GROUP, "nic", nm.NetworkInterface(location=REGION, ip_configurations=[configuration])
    ).result()
    machine(compute, interface.id)

    try:
        network.virtual_networks.begin_delete(GROUP, "vnet")
        code = None
    except HttpResponseError as error:
        code = error.error.code if error.error else None
    expect("refuse to delete a network in use", code, "InUseSubnetCannotBeDeleted")

    delete("VM", compute.virtual_machines, "vm")
    delete("interface", network.network_interfaces, "nic")
    delete("load balancer", network.load_balancers, "lb")
    delete("network", network.virtual_networks, "vnet")
    resources.resource_groups.begin_delete(GROUP).result()
    expect("delete group", resources.resource_groups.check_existence(GROUP), False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
