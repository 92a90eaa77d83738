//! Optimised builds are correct, which `hack/rustc.sh` sees to.

use std::{fs, process::Command};

const PROGRAM: &str = r#"
use std::{collections::BTreeMap, hint::black_box};

fn main() {
    let add = black_box(|mut map: Option<BTreeMap<String, u8>>| {
        *black_box(&mut map).get_or_insert_default().entry("n".into()).or_default() += 1;
        map
    });
    print!("{:?} {:?}", add(Some(BTreeMap::new())), add(Some(BTreeMap::new())));
}
"#;

#[test]
fn each_call_of_a_closure_gets_its_own_argument() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("twice.rs"), PROGRAM).unwrap();
    let compiled = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/hack/rustc.sh"))
        .args(["rustc", "--edition=2024", "-C", "opt-level=3", "twice.rs"])
        .current_dir(&dir)
        .status();
    assert!(compiled.unwrap().success());

    let run = Command::new(dir.path().join("twice")).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&run.stdout),
        r#"Some({"n": 1}) Some({"n": 1})"#
    );
    assert!(run.status.success());
}
