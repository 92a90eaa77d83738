//! Token buckets and their headers.

use azure_sim::{Config, TENANT};
use serde_json::json;

use crate::support::*;

/// How many calls succeed before the first 429, and that answer.
fn drain(call: impl Fn() -> Answer) -> (usize, Answer) {
    (0..2000)
        .map(|n| (n, call()))
        .find(|(_, answer)| answer.status == 429)
        .expect("a 429")
}

#[test]
fn arm_has_a_bucket_for_each_subscription_and_kind_of_call() {
    let azure = Azure::new();
    assert_eq!(
        azure
            .get("")
            .header("x-ms-ratelimit-remaining-subscription-reads"),
        Some("249")
    );
    let (granted, refused) = drain(|| azure.get(""));
    assert_eq!(
        (granted, refused.outcome(), refused.retry_after()),
        (249, (429, "SubscriptionRequestsThrottled"), Some(1))
    );
    assert_eq!(azure.get("").status, 429, "an early retry is refused again");

    let write = azure.put("", json!({ "location": REGION }));
    assert_eq!(
        write.header("x-ms-ratelimit-remaining-subscription-global-writes"),
        Some("2999")
    );
    azure.sim.add_subscription("other", TENANT);
    assert_eq!(
        azure
            .in_group("/subscriptions/other/resourceGroups/a", REGION)
            .get("")
            .status,
        200
    );
    azure.wait(1);
    assert_eq!(drain(|| azure.get("")).0, 25);
}

#[test]
fn compute_has_a_bucket_for_each_vm() {
    let azure = Azure::new().with_vm();
    azure.wait(600);
    let left = "Microsoft.Compute/LowCostGetSubscriptionMaximum;23999,Microsoft.Compute/LowCostGetResource;35";
    assert_eq!(
        azure.get(VM).header("x-ms-ratelimit-remaining-resource"),
        Some(left)
    );
    let (granted, refused) = drain(|| azure.get(VM));
    assert_eq!(
        (granted, refused.outcome(), refused.detail()),
        (35, (429, "OperationNotAllowed"), "TooManyRequests")
    );
    assert_eq!(
        (
            refused.retry_after(),
            azure.get("virtualMachines/other").status
        ),
        (Some(5), 404)
    );
    azure.wait(5);
    assert_eq!(azure.get(VM).status, 200);
}

#[test]
fn network_has_a_slower_bucket_than_arms_and_no_header() {
    let azure = Azure::new();
    let (granted, refused) = drain(|| {
        azure.sim.advance(std::time::Duration::from_millis(100));
        azure.delete(VNET)
    });
    assert_eq!(
        (granted / 100, refused.outcome()),
        (14, (429, "TooManyRequests"))
    );
    assert_eq!(refused.header("x-ms-ratelimit-remaining-resource"), None);
}

#[test]
fn the_time_scale_shortens_the_wait_and_the_switch_removes_it() {
    let azure = Azure::with(Config {
        time_scale: 2.0,
        manual_clock: true,
        ..Config::default()
    });
    assert_eq!(drain(|| azure.get(VM)).1.retry_after(), Some(3));
    azure.sim.switch(|switches| switches.throttling = false);
    assert_eq!(azure.get(VM).status, 404);
}
