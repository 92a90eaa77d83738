//! Microsoft's Python SDK against the server, on loopback.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Server;

fn beside(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/conformance")
        .join(name)
}

#[track_caller]
fn run(command: &mut Command) {
    let status = command
        .status()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

/// The interpreter of a cached environment that has exactly the pinned packages.
fn python() -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .filter(|dir| !dir.is_empty())
        .map(PathBuf::from);
    let cache = cache
        .unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache"))
        .join("capz");
    std::fs::create_dir_all(&cache).unwrap();
    // Several checkouts may share the cache.
    let lock = std::fs::File::create(cache.join("azure-sdk.lock")).unwrap();
    lock.lock().unwrap();

    let venv = cache.join("azure-sdk");
    let (python, stamp) = (venv.join("bin/python"), venv.join("requirements.txt"));
    let wanted = std::fs::read(beside("requirements.txt")).unwrap();
    if !python.exists() || std::fs::read(&stamp).ok().as_ref() != Some(&wanted) {
        run(Command::new("python3")
            .args(["-m", "venv", "--clear"])
            .arg(&venv));
        let install = [
            "-m",
            "pip",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--no-compile",
            "-r",
        ];
        run(Command::new(&python)
            .args(install)
            .arg(beside("requirements.txt")));
        std::fs::write(stamp, wanted).unwrap();
    }
    python
}

#[test]
#[ignore = "needs Python 3 and its package index"]
fn microsofts_client_manages_a_network_a_load_balancer_and_a_vm() {
    let python = python();
    let dir = tempfile::tempdir().unwrap();
    let server = Server::start(dir.path(), 100);
    // With no environment there is no proxy, and no credential of the user's.
    run(Command::new(python)
        .env_clear()
        .arg(beside("sdk_client.py"))
        .arg(&server.file));
}
