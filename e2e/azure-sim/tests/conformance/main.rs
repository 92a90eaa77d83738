//! Holds the simulator to evidence that we did not write: recordings of real Azure, read from the
//! directory in `EVIDENCE`, and Microsoft's own client.

mod errors;
mod forgeries;
mod python;
mod recordings;
mod seeding;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

fn recordings_dir() -> PathBuf {
    let evidence =
        std::env::var_os("EVIDENCE").expect("EVIDENCE must name the directory of evidence");
    let dir = PathBuf::from(evidence).join("azure/recordings");
    assert!(dir.is_dir(), "{} is missing", dir.display());
    dir
}
