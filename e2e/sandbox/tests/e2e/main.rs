//! Our own template from end to end: real Kubernetes and Cluster API, and simulated Azure.

mod command;
mod crash;
mod guests;
mod identity;
mod lifecycle;
mod quiet;

use std::process::ExitCode;

use sandbox::suite::Suite;

fn main() -> anyhow::Result<ExitCode> {
    Suite::new(
        env!("CARGO_BIN_EXE_sandbox"),
        concat!(env!("CARGO_TARGET_TMPDIR"), "/e2e"),
    )
    .scenario(
        "a_cluster_is_created_scaled_and_deleted",
        "scaled",
        lifecycle::scaled,
    )
    .scenario(
        "a_control_plane_grows_and_is_upgraded",
        "upgraded",
        lifecycle::upgraded,
    )
    .scenario("a_converged_cluster_is_quiet", "quiet", quiet::quiet)
    .scenario(
        "killing_the_manager_changes_nothing",
        "killed",
        crash::killed,
    )
    .scenario(
        "a_client_secret_signs_in",
        "by-secret",
        identity::client_secret,
    )
    .scenario(
        "broken_wiring_keeps_a_node_out",
        "miswired",
        guests::kept_out,
    )
    .standalone("the_demo_leaves_no_process", command::demo)
    .standalone("a_sandbox_confines_what_it_runs", command::confinement)
    .run()
}
