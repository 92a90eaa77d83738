//! Every body that the field audit and the case tables plan, against Microsoft's schemas.

use std::collections::BTreeSet;

use crate::{cases, coverage, microsoft::Schemas};

#[test]
#[ignore = "needs EVIDENCE"]
fn every_planned_body_passes_microsofts_schemas() {
    let mut schemas = Schemas::default();
    let bodies = coverage::bodies().chain(cases::run_all().flat_map(|run| run.bodies));
    let faults: BTreeSet<_> = bodies
        .flat_map(|(id, body)| schemas.faults(id.as_str(), &body))
        .collect();
    println!("{schemas}");
    assert!(faults.is_empty(), "{faults:#?}");
    for rare in ["network.bastionHosts", "compute.virtualMachines.extensions"] {
        assert!(schemas.has_seen(rare), "no body of {rare} was checked");
    }
}
