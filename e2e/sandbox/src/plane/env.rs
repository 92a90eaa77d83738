//! `DIR/env`: how everything outside finds a running sandbox. It appears whole, when all is ready.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::NO_PROXY;
use super::cloud::Access;
use crate::host::{Host, write_atomically};
use crate::simulator::{CLIENT, CLIENT_SECRET, SUBSCRIPTION, TENANT};

#[derive(Debug, PartialEq)]
pub struct Env(pub BTreeMap<String, String>);

impl Env {
    pub(super) fn new(
        host: &Host,
        bin: &Path,
        kubeconfig: &Path,
        proxy: &str,
        azure: &Access,
    ) -> Self {
        let path = std::env::var("PATH").unwrap_or_else(|_| "/usr/bin:/bin".into());
        let variables = [
            ("KUBECONFIG", &*kubeconfig.to_string_lossy()),
            ("PATH", &format!("{}:{path}", bin.display())),
            ("HTTPS_PROXY", proxy),
            ("NO_PROXY", NO_PROXY),
        ];
        let simulated = [
            ("AZURE_SIM_URL", &*azure.url),
            ("AZURE_SIM_CA", &azure.ca_file.to_string_lossy()),
            (
                "AZURE_SIM_TOKEN",
                azure.admin_token.as_deref().unwrap_or_default(),
            ),
            // What the cluster templates ask for.
            ("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION),
            ("AZURE_TENANT_ID", TENANT),
            ("AZURE_CLIENT_ID_USER_ASSIGNED_IDENTITY", CLIENT),
            ("AZURE_CLIENT_ID", CLIENT),
            (
                "AZURE_CLIENT_SECRET_B64",
                &BASE64_STANDARD.encode(CLIENT_SECRET),
            ),
            ("AZURE_LOCATION", "westeurope"),
            ("AZURE_CONTROL_PLANE_MACHINE_TYPE", "Standard_D2s_v3"),
            ("AZURE_NODE_MACHINE_TYPE", "Standard_D2s_v3"),
            ("CLUSTER_IDENTITY_NAME", "cluster-identity"),
            ("KUBERNETES_VERSION", &host.tools.kubernetes_version),
        ];
        Self(
            variables
                .into_iter()
                .chain(
                    simulated
                        .into_iter()
                        .filter(|_| azure.admin_token.is_some()),
                )
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
        )
    }

    pub fn get(&self, name: &str) -> Result<&str> {
        self.0
            .get(name)
            .map(String::as_str)
            .with_context(|| format!("the sandbox's env has no {name}"))
    }

    pub(super) fn write(&self, dir: &Path) -> Result<()> {
        let lines: String = self
            .0
            .iter()
            .map(|(name, value)| format!("export {name}={}\n", quote(value)))
            .collect();
        write_atomically(&dir.join("env"), &lines)
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let lines = std::fs::read_to_string(dir.join("env"))
            .with_context(|| format!("no sandbox is ready in {}", dir.display()))?;
        let variables = lines
            .lines()
            .filter_map(|line| line.strip_prefix("export ")?.split_once('='));
        Ok(Self(
            variables
                .map(|(name, value)| (name.to_owned(), unquote(value)))
                .collect(),
        ))
    }
}

/// A word for the shell, quoted only if it has to be.
pub fn quote(word: &str) -> String {
    if word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-./:,=+@".contains(c))
    {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn unquote(word: &str) -> String {
    let inner = word
        .strip_prefix('\'')
        .and_then(|rest| rest.strip_suffix('\''));
    inner.map_or_else(|| word.to_owned(), |inner| inner.replace(r"'\''", "'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_and_the_reader_get_back_what_was_written() {
        let (dir, path) = (
            tempfile::tempdir().unwrap(),
            "/home/o'hara/my $files/config",
        );
        let env = Env([
            ("KUBECONFIG".into(), path.into()),
            ("PLAIN".into(), "a:b".into()),
        ]
        .into());
        env.write(dir.path()).unwrap();
        assert_eq!(Env::read(dir.path()).unwrap(), env);
        let script = r#". ./env && printf %s "$KUBECONFIG""#;
        let shell = std::process::Command::new("/bin/sh")
            .current_dir(&dir)
            .args(["-c", script])
            .output()
            .unwrap();
        assert_eq!(String::from_utf8(shell.stdout).unwrap(), path);
    }
}
