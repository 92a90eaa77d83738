//! Each failure in `errors.json`, met again by sending the recorded request to seeded resources.

use std::collections::BTreeSet;

use azure_sim::replay::{Exchange, Recording, Scenario, cues};
use azure_sim::{Config, Contention, Fault, Phase, TENANT};
use serde_json::{Value, json};

use crate::support::{Answer, Azure, IP, SET, SET_ADDRESS, SUBNET, subnet, with};

/// One recorded scenario, an Azure that has its group, and the failures that it has met so far.
struct Case<'a> {
    scenario: &'a Scenario,
    azure: Azure,
    met: BTreeSet<u64>,
}

/// The status, whether the error has its wrapper, its code, that of its first detail, and the
/// phrases in its message that clients look for.
fn failure(status: u16, body: &Value) -> Option<(u16, bool, &Value, &Value, Vec<&str>)> {
    let ended_badly = body["status"] == "Failed" || body["status"] == "Canceled";
    let (wrapped, error) = body
        .get("error")
        .map_or((false, body), |error| (true, error));
    (status >= 400 || ended_badly).then(|| {
        (
            status,
            wrapped,
            &error["code"],
            &error["details"][0]["code"],
            cues(error["message"].as_str().unwrap_or_default()),
        )
    })
}

impl<'a> Case<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        let grouped = scenario
            .exchanges
            .iter()
            .find(|exchange| exchange.url.contains("/resourceGroups/"));
        let parts: Vec<&str> = grouped.unwrap().url.split(['/', '?']).take(5).collect();
        let region = scenario
            .exchanges
            .iter()
            .find_map(|exchange| exchange.request["location"].as_str());
        let azure = Azure::with(Config {
            manual_clock: true,
            ..Config::default()
        });
        azure
            .sim
            .switch(|switches| switches.nic_reservation = azure_sim::Chance::Never);
        azure.sim.add_subscription(parts[2], TENANT);
        Self {
            scenario,
            azure: azure.in_group(&parts.join("/"), region.unwrap_or("westus")),
            met: BTreeSet::new(),
        }
    }

    fn recorded(&self, n: u64) -> &'a Exchange {
        self.scenario
            .exchanges
            .iter()
            .find(|exchange| exchange.n == n)
            .unwrap()
    }

    /// The id that a recorded request named.
    fn id(&self, n: u64) -> &'a str {
        self.recorded(n).url.split('?').next().unwrap()
    }

    #[track_caller]
    fn compare(&mut self, n: u64, answer: &Answer) {
        let recorded = self.recorded(n);
        let context = format!("{} #{n}: {answer:?}", self.scenario.name);
        assert_eq!(answer.status, recorded.status, "{context}");
        assert_eq!(
            answer.body.is_string(),
            recorded.response_text.is_some(),
            "{context}"
        );
        assert_eq!(
            failure(answer.status, &answer.body),
            failure(recorded.status, &recorded.response),
            "{context}"
        );
        self.met.insert(n);
    }

    /// Sends recorded requests, checks each answer, and returns the last.
    #[track_caller]
    fn send(&mut self, numbers: &[u64]) -> Answer {
        let mut last = None;
        for &n in numbers {
            let recorded = self.recorded(n);
            let answer = self
                .azure
                .send(&recorded.method, &recorded.url, &[], &recorded.request);
            self.compare(n, &answer);
            last = Some(answer);
        }
        last.unwrap()
    }

    fn settle(&self) {
        self.azure.sim.settle();
    }

    fn contention(&self, outcome: Contention) {
        self.azure
            .sim
            .switch(|switches| switches.contention = Some(outcome));
    }

    fn network_of(&self, subnet_id: &str) {
        self.azure.make(
            subnet_id.split("/subnets/").next().unwrap(),
            self.azure.vnet("10.0.0.0/16"),
        );
    }

    /// Makes a VM of this id, with what it needs.
    fn vm(&mut self, id: &str) {
        self.azure = self
            .azure
            .in_group(&self.azure.group, &self.azure.region)
            .with_nic();
        self.azure.make(id, self.azure.vm());
    }
}

fn deletes_in_use(case: &mut Case) {
    let [vm, nic, nsg, ip, vnet] = [16, 17, 18, 19, 20].map(|n| case.id(n));
    let (azure, subnet_id) = (&case.azure, format!("{vnet}/subnets/default"));
    case.network_of(&subnet_id);
    azure.make(&subnet_id, subnet("10.0.0.0/24"));
    azure.make(nsg, azure.located(json!({})));
    azure.make(ip, azure.ip());
    let addresses = json!({ "subnet": azure.to(&subnet_id), "publicIPAddress": azure.to(ip) });
    let body = with(
        azure.nic(),
        "/properties/ipConfigurations/0/properties",
        addresses,
    );
    azure.make(
        nic,
        with(body, "/properties/networkSecurityGroup", azure.to(nsg)),
    );
    azure.make(
        vm,
        with(
            azure.vm(),
            "/properties/networkProfile/networkInterfaces/0",
            azure.to(nic),
        ),
    );
    for wave in [
        &[16, 17, 18, 19, 20][..],
        &[23, 24, 25, 26],
        &[28, 29, 30],
        &[35],
    ] {
        case.send(wave);
        case.settle();
    }
}

fn balancer_in_use(case: &mut Case) {
    let (azure, balancer) = (&case.azure, case.id(26));
    case.network_of(&azure.id(SUBNET));
    azure.make(SUBNET, subnet("10.0.0.0/24"));
    azure.make(IP, azure.ip());
    let front = azure.to(&format!("{balancer}/frontendIPConfigurations/front"));
    let body = azure.standard(json!({
        "frontendIPConfigurations": [{ "name": "front", "properties": { "publicIPAddress": azure.to(IP) } }],
        "inboundNatPools": [{ "name": "nat", "properties": {
            "frontendIPConfiguration": front, "backendPort": 22,
            "frontendPortRangeStart": 50000, "frontendPortRangeEnd": 51000,
        } }],
    }));
    azure.make(balancer, body);
    let pools = json!([azure.to(&format!("{balancer}/inboundNatPools/nat"))]);
    let place = format!("{SET_ADDRESS}/loadBalancerInboundNatPools");
    azure.make(SET, with(azure.set("Uniform", 1), &place, pools));
    case.send(&[26]);
}

fn superseded(case: &mut Case) {
    case.contention(Contention::Supersede);
    case.send(&[2]);
    // Azure had listed the network's PUT but not yet stored it: a gap that only a fault can open.
    case.azure.sim.add_fault(Fault {
        status: 404,
        code: "NotFound".into(),
        ..Fault::default()
    });
    case.send(&[3]);
    let (network, child) = (case.send(&[5]), case.send(&[4]));
    case.compare(8, &case.azure.poll(&network));
    case.send(&[11]);
    case.compare(18, &case.azure.poll(&child));
    case.settle();
    case.send(&[19]);
}

/// AKS itself answers for a cluster after some deletions, and not after others.
fn cluster_just_gone(case: &mut Case) {
    case.azure = case
        .azure
        .in_group(&case.azure.group, &case.azure.region)
        .with_network();
    let id = case.id(37);
    for _ in 0..20 {
        case.azure.make(id, case.azure.cluster());
        case.azure.remove(id);
        if case.azure.get(id).text("/code") == "NotFound" {
            break;
        }
    }
    case.send(&[37]);
}

/// Brings about a scenario's failures, if it has a recipe.
fn reproduce(case: &mut Case) {
    let first = case.scenario.exchanges[0].n;
    let request = &case.recorded(first).request;
    match case.scenario.name.as_str() {
        "test_delete_dependent_resources.excerpt" => deletes_in_use(case),
        "Test_Compute_VMSS_CRUD.excerpt" => superseded(case),
        "Test_Network_v1api20240301_CreationAndDeletion.excerpt" => {
            case.contention(Contention::Retry);
            case.send(&[5, 6, 16, 19]);
            case.settle();
            case.send(&[78, 79, 84]);
            // Now only the remote network is busy.
            case.settle();
            case.azure.put(case.id(79), subnet("172.16.0.0/17"));
            case.send(&[85]);
        }
        "Test_Network_v20250301_CreationAndDeletion.excerpt" => {
            case.contention(Contention::Conflict);
            case.network_of(case.id(82));
            case.send(&[82, 84]);
        }
        "Test_Network_v20250301_CreationAndDeletion.excerpt2" => {
            let id = request["properties"]["ipConfigurations"][0]["properties"]["subnet"]["id"]
                .as_str()
                .unwrap();
            case.network_of(id);
            case.azure.put(id, subnet("10.0.0.0/24"));
            case.send(&[85]);
        }
        // These two were met on types that we do not use; the same rule is tried on one of ours.
        "Test_Network_v20250301_CreationAndDeletion.excerpt3" => {
            case.compare(
                87,
                &case.azure.put("networkInterfaces/nic", case.azure.nic()),
            );
        }
        "test_network_express_route_global_reach_config.excerpt" => {
            case.azure.sim.add_fault(Fault {
                phase: Phase::Operation,
                ..Fault::default()
            });
            case.azure
                .make("virtualNetworks/vnet", case.azure.vnet("10.0.0.0/16"));
            case.compare(
                19,
                &case
                    .azure
                    .put("virtualNetworks/vnet/subnets/a", subnet("10.0.0.0/24")),
            );
        }
        "Test_OperationRejected_SucceedsAfterUpdate.excerpt"
        | "Test_Compute_v1api_CreationAndDeletion.excerpt" => {
            case.send(&[first]);
        }
        "Test_OperationRejected_SucceedsAfterUpdate.excerpt2" => balancer_in_use(case),
        "test_guest_attestation_extension_and_msi.excerpt" => {
            case.contention(Contention::Conflict);
            case.network_of(&case.azure.id(SUBNET));
            case.azure.make(SUBNET, subnet("10.0.0.0/24"));
            let set = case.id(148).trim_end_matches("/manualupgrade");
            case.azure.put(set, case.azure.set("Uniform", 1));
            case.send(&[148]);
        }
        "test_manage_appgw_private_endpoint_without_standard.excerpt" => {
            case.network_of(case.id(42));
            case.send(&[42]);
        }
        "test_vm_vmss_proxy_agent.excerpt" | "test_network_bastion_host_create.excerpt" => {
            case.send(&[first]);
        }
        "test_network_nic_front_ip.excerpt" => {
            while case
                .azure
                .put("", json!({ "location": case.azure.region }))
                .status
                != 429
            {}
            case.send(&[34]);
        }
        "test_aks_availability_zones.excerpt" => {
            case.send(&[1]);
        }
        "test_aks_create_scale_with_custom_nodepool_name_msi.excerpt" => cluster_just_gone(case),
        // Outages have no cause to seed, so these four show only that a fault can stand for them.
        "test_aks_create_nonaad_and_update_with_managed_aad_msi.excerpt" => {
            case.azure.sim.add_fault(Fault {
                code: "GetVnetError".into(),
                ..Fault::default()
            });
            case.send(&[2, 3]);
        }
        "test_aks_approuting_zone_add_delete_list.excerpt" => {
            case.azure
                .sim
                .switch(|switches| switches.aks_version = "1.27.9".into());
            case.azure.make(
                case.id(38),
                with(request.clone(), "/properties/identityProfile", Value::Null),
            );
            let accepted = case.send(&[38]);
            case.azure.sim.add_fault(Fault {
                status: 504,
                code: "GatewayTimeout".into(),
                ..Fault::default()
            });
            case.compare(44, &case.azure.poll(&accepted));
            case.compare(45, &case.azure.finish(&accepted));
        }
        "test_guest_attestation_extension_and_msi.excerpt2" => {
            case.azure.sim.add_fault(Fault {
                status: 503,
                code: "ServerTimeout".into(),
                ..Fault::default()
            });
            case.send(&[1, 2]);
        }
        "test_vm_create_with_default_trusted_launch.excerpt" => {
            case.vm(case.id(16).split("/extensions/").next().unwrap());
            let code = "VMAgentStatusCommunicationError".into();
            case.azure.sim.add_fault(Fault {
                phase: Phase::Operation,
                code,
                ..Fault::default()
            });
            let accepted = case.send(&[16]);
            case.compare(64, &case.azure.finish(&accepted));
        }
        _ => {}
    }
}

#[test]
#[ignore = "needs EVIDENCE"]
fn recorded_failures_are_reproduced() {
    let recording = Recording::read(&crate::recordings_dir().join("errors.json")).unwrap();
    let mut reproduced = 0;
    for scenario in &recording.scenarios {
        let mut case = Case::new(scenario);
        reproduce(&mut case);
        for exchange in scenario
            .exchanges
            .iter()
            .filter(|exchange| failure(exchange.status, &exchange.response).is_some())
        {
            let met = case.met.contains(&exchange.n);
            assert!(met, "{} #{} is not reproduced", scenario.name, exchange.n);
            reproduced += 1;
        }
    }
    println!("{reproduced} recorded failures are reproduced");
    assert!(reproduced > 0);
}
