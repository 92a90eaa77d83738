//! Sends one scenario to a new simulator.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};

use super::allowances::{self, Occasion};
use super::compare::{Answer, Difference, Differences};
use super::history::History;
use super::{Exchange, Findings, Scenario, aks, is_running, unsimulated};
use crate::json::Json;
use crate::wire::Call;
use crate::{
    Chance, Config, Contention, Grant, Principal, Role, Simulator, Switches, TENANT, arm, entra,
};

const POLLING_HEADERS: [&str; 2] = ["azure-asyncoperation", "location"];
const PRINCIPAL: &str = "properties.principalId";

struct Session {
    simulator: Simulator,
    /// The simulator's counterparts of recorded next pages, ETags, principals and made-up ids.
    counterparts: BTreeMap<String, String>,
    /// The recorded operations, each with the simulator's polling URL. There is none if the write
    /// was left out, or is a mismatch already.
    operations: BTreeMap<String, Option<String>>,
    history: History,
}

/// `seed` runs before each exchange, and makes what the scenario needs there and does not create.
pub fn replay(scenario: &Scenario, mut seed: impl FnMut(&Simulator, &Exchange)) -> Findings {
    let mut session = Session::new(scenario);
    let mut findings = Findings::default();
    // Only some recorders keep this header, and then on every running operation.
    let with_retry_after = scenario.name.starts_with("Test_")
        || scenario
            .exchanges
            .iter()
            .any(|exchange| exchange.headers.contains_key("retry-after"));
    let order = in_order_of_arrival(&scenario.exchanges);
    let mut unpolled = Vec::new();
    for (index, exchange) in order.iter().enumerate() {
        let poll = operation_of(&exchange.url);
        let url = match (&poll, unsimulated(&exchange.path())) {
            (Some(operation), _) if !session.operations.contains_key(operation) => {
                let stray = Difference {
                    place: "operation".into(),
                    azure: Some("one that no answer had named".into()),
                    simulator: None,
                };
                findings.mismatches.push((label(exchange), stray));
                findings.compared += 1;
                None
            }
            (Some(operation), _) => session.operations.get(operation).cloned().flatten(),
            (None, Some(kind)) => {
                findings.left_out.insert(kind);
                session.note_operations(exchange, &BTreeMap::new());
                None
            }
            (None, None) => Some(session.url_of(exchange)),
        };
        let Some(url) = url else { continue };
        seed(&session.simulator, exchange);
        session.history.note_request(exchange);
        let running = meets_running_work(exchange, poll.is_some());
        if !running {
            session.simulator.settle();
        }
        let answer = session.send(exchange, &url);
        if poll.is_some()
            && running
            && answer.status != 202
            && !is_running(answer.body.text("status"))
        {
            // A request in between has let this operation finish; its end is still compared.
            continue;
        }

        let mut differences = Differences::after(&session.history);
        differences.outcome(exchange, &answer);
        if poll.is_none() {
            differences.headers(exchange, &answer, with_retry_after);
        }
        let earlier = order.get(..index).unwrap_or_default();
        let occasion = Occasion {
            scenario,
            earlier,
            exchange,
            answer: &answer,
        };
        let mut reasons = BTreeSet::new();
        for difference in differences.found {
            match allowances::reason(&difference, &occasion) {
                Some(reason) => drop(reasons.insert(reason)),
                None => findings.mismatches.push((label(exchange), difference)),
            }
        }
        reasons
            .into_iter()
            .for_each(|reason| *findings.allowed.entry(reason).or_default() += 1);
        findings.compared += 1;
        session.learn(exchange, &answer);
        if poll.is_none() && !is_polled(exchange, scenario) {
            let url = POLLING_HEADERS
                .iter()
                .find_map(|name| answer.headers.get(*name));
            let url = url.filter(|url| operation_of(url).is_some());
            unpolled.extend(url.map(|url| (*exchange, url.clone())));
        }
    }
    for (write, url) in unpolled {
        let failure = session.follow(write, &url);
        findings
            .mismatches
            .extend(failure.map(|it| (label(write), it)));
    }
    findings
}

fn label(exchange: &Exchange) -> String {
    let (n, method) = (exchange.n, &exchange.method);
    format!("#{n} {method} {:.40}", exchange.path().name())
}

/// Whether the recording shows how this write's operation went.
fn is_polled(write: &Exchange, scenario: &Scenario) -> bool {
    let urls = POLLING_HEADERS
        .iter()
        .filter_map(|name| write.headers.get(*name));
    let operations: Vec<_> = urls.filter_map(|url| operation_of(url)).collect();
    let mut polls = scenario
        .exchanges
        .iter()
        .filter_map(|it| operation_of(&it.url));
    polls.any(|poll| operations.contains(&poll))
}

/// What identifies a polling URL, whose other parameters recorders reorder.
fn operation_of(url: &str) -> Option<String> {
    let (path, query) = url.split_once('?')?;
    let mut parts = path.rsplit('/');
    let (name, collection) = (parts.next()?, parts.next()?.to_ascii_lowercase());
    let monitor = query.contains("monitor=true");
    collection
        .contains("operation")
        .then(|| format!("{collection}/{name}/{monitor}"))
}

/// What identifies the page that follows the last one of a list.
fn next_page(exchange: &Exchange) -> String {
    format!("{}/next", exchange.path())
}

fn contention(exchange: &Exchange) -> Option<Contention> {
    match (exchange.code(), exchange.detail()) {
        ("AnotherOperationInProgress", _) => Some(Contention::Conflict),
        (_, "RetryableErrorDueToAnotherOperation") => Some(Contention::Retry),
        _ => None,
    }
}

/// Concurrent requests are recorded as they finish, so the loser of a race can precede the write
/// that it lost to. That write is put first again.
fn in_order_of_arrival(exchanges: &[Exchange]) -> Vec<&Exchange> {
    let mut order: Vec<&Exchange> = exchanges.iter().collect();
    for (index, loser) in exchanges
        .iter()
        .enumerate()
        .filter(|(_, exchange)| contention(exchange).is_some())
    {
        let rival = |other: &&Exchange| {
            !other.is_read()
                && other.status < 300
                && other.path().root() == loser.path().root()
                && other.path() != loser.path()
        };
        let preceded = index
            .checked_sub(1)
            .and_then(|before| order.get(before))
            .is_some_and(rival);
        let winner = order
            .iter()
            .enumerate()
            .skip(index)
            .take(4)
            .find(|(_, other)| rival(other))
            .map(|(at, _)| at);
        if let Some(span) = winner
            .filter(|_| !preceded)
            .and_then(|winner| order.get_mut(index..=winner))
        {
            span.rotate_right(1);
        }
    }
    order
}

/// Whether the recorded answer shows that earlier work had not finished.
fn meets_running_work(exchange: &Exchange, is_poll: bool) -> bool {
    let unfinished = |path| is_running(exchange.response.text(path));
    if is_poll {
        return exchange.status == 202 || exchange.status >= 500 || unfinished("status");
    }
    let transient = [
        "Retryable",
        "AnotherOperation",
        "NotProvisioned",
        "InUse",
        "CannotBeDeleted",
        "CannotDelete",
        "PrincipalNotFound",
    ];
    transient.iter().any(|word| exchange.code().contains(word))
        || (exchange.status == 409 && exchange.response.text("code") == "OperationNotAllowed")
        || (exchange.is_read() && unfinished("properties.provisioningState"))
}

impl Session {
    fn new(scenario: &Scenario) -> Self {
        // Undated recordings are taken to be from before Basic SKUs were retired.
        let date = scenario
            .recorded
            .as_deref()
            .and_then(|date| format!("{date:.10}T00:00:00Z").parse().ok());
        let simulator = Simulator::new(Config {
            epoch: date.unwrap_or(jiff::Timestamp::constant(1_735_689_600, 0)),
            manual_clock: true,
            switches: Switches {
                nic_reservation: Chance::Never,
                throttling: false,
                ..Switches::default()
            },
            ..Config::default()
        });
        let mut seen = BTreeSet::new();
        for exchange in &scenario.exchanges {
            let (path, group) = (exchange.path(), exchange.path().group());
            simulator.add_subscription(path.subscription(), TENANT);
            let in_group = group.collection().eq_ignore_ascii_case("resourceGroups");
            let creates = path == group && exchange.method == "PUT" && exchange.status != 200;
            let absent = exchange.code() == "ResourceGroupNotFound"
                || (path == group && exchange.status == 404);
            if in_group && seen.insert(group.key().to_owned()) && !creates && !absent {
                // The group was there before; the first answer that shows it tells how.
                let shown = scenario
                    .exchanges
                    .iter()
                    .find(|other| other.path() == group && other.response.has("location"));
                let body = shown.map_or(json!({ "location": "westus" }), |shown| {
                    shown.response.clone()
                });
                simulator.admin("PUT", group.as_str(), body);
            }
        }
        Self {
            simulator,
            counterparts: BTreeMap::new(),
            operations: BTreeMap::new(),
            history: History::default(),
        }
    }

    fn counterpart<'a>(&'a self, recorded: &'a str) -> &'a str {
        self.counterparts
            .get(recorded)
            .map_or(recorded, String::as_str)
    }

    /// Where a request that is no poll goes.
    fn url_of(&self, exchange: &Exchange) -> String {
        if exchange.url.contains("skipToken=") {
            return self.counterpart(&next_page(exchange)).to_owned();
        }
        let path = exchange.path();
        (exchange.url).replacen(path.as_str(), self.counterpart(path.as_str()), 1)
    }

    /// The admin's token, or a Contributor's if the recorded caller lacked a right.
    fn token(&self, exchange: &Exchange) -> String {
        if exchange.code() != "AuthorizationFailed" {
            return self.simulator.admin_token();
        }
        self.simulator.add_principal(Principal {
            grants: vec![Grant {
                scope: "/".into(),
                role: Role::Contributor,
            }],
            ..Principal::with_secret("contributor", "secret")
        });
        let mut world = self.simulator.world();
        let form = format!(
            "grant_type=client_credentials&client_id=contributor&client_secret=secret&scope={}/.default",
            world.base_url
        );
        let path = format!("/{TENANT}/oauth2/v2.0/token");
        let call = Call::new(http::Method::POST, &path, form.into());
        let issued = entra::serve(&mut world, &call).into_json();
        issued.text("access_token").to_owned()
    }

    fn send(&self, exchange: &Exchange, url: &str) -> Answer {
        let token = format!("Bearer {}", self.token(exchange));
        let mut world = self.simulator.world();
        world.switches.contention = contention(exchange);
        aks::choose_as_recorded(&mut world.switches, exchange);
        let mut request = exchange.request.clone();
        if let Some(principal) = exchange.request.at(PRINCIPAL).as_str() {
            request.set(PRINCIPAL, self.counterpart(principal));
            let known = exchange.code() != "PrincipalNotFound";
            if known && !self.counterparts.contains_key(principal) {
                // A user or application of the recorded tenant.
                world.directory.add_object(principal, Duration::ZERO);
            } else if known {
                // The recorded caller has waited for its new principal to become known.
                world.clock.skip(Duration::from_secs(15));
                world.catch_up();
            }
        }
        // The recorders' stand-in for a password would be too plain for Azure.
        let body = if request.is_null() {
            String::new()
        } else {
            request.to_string().replace("{SECRET}", "Recorded-1234")
        };
        let target = url.strip_prefix(&world.base_url).unwrap_or(url);
        let mut call = Call::new(
            exchange.method.parse().unwrap_or_default(),
            target,
            Bytes::from(body),
        );
        let recorded = exchange
            .request_headers
            .iter()
            .map(|(name, value)| (name.as_str(), self.counterpart(value)));
        for (name, value) in recorded.chain([
            ("authorization", token.as_str()),
            ("content-type", "application/json"),
        ]) {
            if let (Ok(name), Ok(value)) = (name.parse::<http::HeaderName>(), value.parse()) {
                call.headers.insert(name, value);
            }
        }
        let reply = arm::serve(&mut world, call);
        let headers = reply
            .headers
            .iter()
            .map(|(name, value)| (name.to_string(), value.clone()))
            .collect();
        Answer {
            status: reply.status,
            headers,
            body: reply.into_json(),
        }
    }

    /// Polls an operation whose polls the recorder dropped. Its caller went on, so it succeeded.
    fn follow(&self, write: &Exchange, url: &str) -> Option<Difference> {
        self.simulator.settle();
        let mut poll = write.clone();
        (poll.method, poll.request) = ("GET".into(), Value::Null);
        poll.request_headers.clear();
        let Answer { status, body, .. } = self.send(&poll, url);
        let succeeded =
            matches!(status, 200 | 204) && matches!(body.text("status"), "" | "Succeeded");
        (!succeeded).then(|| Difference {
            place: "operation".into(),
            azure: Some("success".into()),
            simulator: Some(json!([status, body])),
        })
    }

    /// Notes the operations that a recorded answer names, given the simulator's headers.
    fn note_operations(&mut self, exchange: &Exchange, headers: &BTreeMap<String, String>) {
        for name in POLLING_HEADERS {
            let Some(operation) = exchange.headers.get(name).and_then(|url| operation_of(url))
            else {
                continue;
            };
            // A poll may repeat the headers, where the simulator's operation has ended.
            if headers.contains_key(name) || !exchange.is_read() {
                self.operations
                    .insert(operation, headers.get(name).cloned());
            }
        }
    }

    fn learn(&mut self, exchange: &Exchange, answer: &Answer) {
        self.history.note_answer(exchange, answer);
        self.note_operations(exchange, &answer.headers);
        if let Some(link) = answer.body.at("nextLink").as_str() {
            // The simulator's links spell out the default port.
            let link = link.replacen(":443/", "/", 1);
            self.counterparts.insert(next_page(exchange), link);
        }
        for pointer in [
            "/etag",
            "/properties/principalId",
            "/identity/principalId",
            "/properties/networkInterfaces/0/id",
        ] {
            if let (Some(Value::String(theirs)), Some(Value::String(ours))) = (
                exchange.response.pointer(pointer),
                answer.body.pointer(pointer),
            ) {
                self.counterparts.insert(theirs.clone(), ours.clone());
            }
        }
    }
}
