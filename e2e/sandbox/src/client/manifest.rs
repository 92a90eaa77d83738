//! A stream of Kubernetes objects that a scenario can edit before applying it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde_json::{Value, json};

use super::name;
use crate::json::text;

/// The bootstrap Secret of machines that never become Nodes.
const NO_BOOTSTRAP: &str = "no-bootstrap";

#[derive(Clone)]
pub struct Manifest(pub Vec<Value>);

impl Manifest {
    /// Our default template less everything of kubeadm. Its workers get VMs that do nothing, which
    /// costs far less than a control plane.
    pub fn without_nodes(mut self) -> Result<Self> {
        self.0.retain(|object| {
            !text(&object["kind"]).starts_with("Kubeadm")
                && !name(object).ends_with("-control-plane")
        });
        if let Some(cluster) = self.spec("Cluster")?.as_object_mut() {
            cluster.remove("controlPlaneRef");
        }
        for object in &mut self.0 {
            if let "MachineDeployment" | "MachinePool" = text(&object["kind"]) {
                object["spec"]["template"]["spec"]["bootstrap"] =
                    json!({ "dataSecretName": NO_BOOTSTRAP });
            }
        }
        self.0.push(json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": NO_BOOTSTRAP },
            "stringData": { "value": "#cloud-config\n" },
        }));
        Ok(self)
    }

    /// Adds a Machine and an AzureMachine that are like the workers, but come from no template.
    pub fn with_lone_machine(mut self, name: &str) -> Result<Self> {
        let mut machine = self.spec("MachineDeployment")?["template"]["spec"].clone();
        machine["infrastructureRef"]["kind"] = json!("AzureMachine");
        machine["infrastructureRef"]["name"] = json!(name);
        let vm = self.spec("AzureMachineTemplate")?["template"]["spec"].clone();
        for (api, kind, spec) in [
            ("cluster.x-k8s.io/v1beta2", "Machine", machine),
            (
                "infrastructure.cluster.x-k8s.io/v1beta1",
                "AzureMachine",
                vm,
            ),
        ] {
            let metadata = json!({ "name": name });
            self.0.push(
                json!({ "apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec }),
            );
        }
        Ok(self)
    }

    /// Takes out the first object of a kind.
    pub fn take(&mut self, kind: &str) -> Result<Value> {
        let at = self.0.iter().position(|object| object["kind"] == kind);
        let at = at.with_context(|| format!("the manifest has no {kind}"))?;
        Ok(self.0.remove(at))
    }

    /// The `spec` of the first object of a kind.
    pub fn spec(&mut self, kind: &str) -> Result<&mut Value> {
        let object = self.0.iter_mut().find(|object| object["kind"] == kind);
        object
            .and_then(|object| object.get_mut("spec"))
            .with_context(|| format!("the manifest has no {kind}"))
    }
}

impl FromStr for Manifest {
    type Err = Error;

    fn from_str(yaml: &str) -> Result<Self> {
        Ok(Self(serde_saphyr::from_multiple(yaml)?))
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|object| writeln!(f, "---\n{object}"))
    }
}
