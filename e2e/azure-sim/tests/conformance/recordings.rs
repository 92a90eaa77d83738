//! The replay of every recording.

use azure_sim::replay::Report;
use rstest::rstest;

use crate::seeding::{CASES, NOT_REPLAYED};

#[rstest]
#[case::that_is_self_contained(true)]
#[case::once_it_is_seeded(false)]
#[ignore = "needs EVIDENCE"]
fn every_scenario_matches(#[case] self_contained: bool) {
    let mut report = Report::default();
    for case in CASES.iter() {
        if case.scenario.self_contained == self_contained {
            case.replay(&case.scenario, &mut report);
        }
    }
    println!("{report}");
    for (name, reason) in NOT_REPLAYED.iter().filter(|_| !self_contained) {
        println!("{name} is not replayed: {reason}");
    }
    assert!(report.replayed() > 0);
    assert_eq!(report.matched(), report.replayed());
}
