//! The sandbox's directory. One sandbox uses it at a time, starts it afresh, and never
//! removes what a sandbox did not put there.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

const LOCK: &str = "sandbox.lock";
/// Files that tell others that the sandbox is up.
const SIGNALS: [&str; 2] = ["env", "manager.pid"];
const FOLDERS: [&str; 2] = ["logs", "state"];

pub struct Dir {
    root: PathBuf,
    _lock: File,
}

impl Dir {
    pub fn claim(root: &Path) -> Result<Self> {
        fs::create_dir_all(root).with_context(|| format!("cannot create {}", root.display()))?;
        let root = root.canonicalize()?;
        if !root.join(LOCK).exists() {
            for name in SIGNALS.iter().chain(&FOLDERS) {
                let path = root.join(name);
                let empty = path
                    .read_dir()
                    .is_ok_and(|mut entries| entries.next().is_none());
                ensure!(
                    empty || !path.exists(),
                    "{} exists and no sandbox made it: choose another directory",
                    path.display()
                );
            }
        }
        let lock = File::create(root.join(LOCK))
            .with_context(|| format!("cannot write in {}", root.display()))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!("another sandbox is running in {}", root.display())
            }
            Err(TryLockError::Error(error)) => {
                return Err(error).context("cannot lock the directory");
            }
        }
        let dir = Self { root, _lock: lock };
        dir.withdraw();
        for folder in FOLDERS.map(|name| dir.root.join(name)) {
            if folder.exists() {
                fs::remove_dir_all(&folder)
                    .with_context(|| format!("cannot clear {}", folder.display()))?;
            }
            // Keys and tokens go in here.
            DirBuilder::new().mode(0o700).create(&folder)?;
        }
        Ok(dir)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.root.join(format!("logs/{name}.log"))
    }

    /// A folder for the files of one process, created if need be.
    pub fn state(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join("state").join(name);
        fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// Stops telling others that the sandbox is up.
    pub fn withdraw(&self) {
        for name in SIGNALS {
            let _ = fs::remove_file(self.root.join(name));
        }
    }
}

/// Writes a file that a reader sees whole or not at all.
pub fn write_atomically(path: &Path, content: &str) -> Result<()> {
    let draft = path.with_added_extension("new");
    fs::write(&draft, content)
        .and_then(|()| fs::rename(&draft, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The last `count` lines of a log that contain `word`, under a heading, for an error message.
pub fn tail(log: &Path, word: &str, count: usize) -> String {
    let bytes = fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut lines: Vec<&str> = text
        .lines()
        .rev()
        .filter(|line| line.contains(word))
        .take(count)
        .collect();
    lines.reverse();
    format!("--- {}\n{}", log.display(), lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(root: &Path) -> String {
        Dir::claim(root).err().expect("a refusal").to_string()
    }

    #[test]
    fn a_directory_serves_one_sandbox_at_a_time() {
        let root = tempfile::tempdir().unwrap();
        let _first = Dir::claim(root.path()).unwrap();
        assert!(refusal(root.path()).contains("another sandbox is running"));
    }

    #[test]
    fn an_earlier_run_is_cleared_and_other_files_stay() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("logs")).unwrap();
        for file in [LOCK, "env", "logs/old.log", "notes.txt"] {
            fs::write(root.path().join(file), "").unwrap();
        }
        let dir = Dir::claim(root.path()).unwrap();
        assert!(!dir.log("old").exists() && !root.path().join("env").exists());
        assert!(root.path().join("notes.txt").exists());
    }

    #[test]
    fn the_users_own_logs_are_not_cleared() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("logs")).unwrap();
        fs::write(root.path().join("logs/mine"), "").unwrap();
        assert!(refusal(root.path()).contains("no sandbox made it"));
        assert!(root.path().join("logs/mine").exists());
    }
}
