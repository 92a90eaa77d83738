//! What steps are made of: changes to objects, and waits for the provider and for Azure.

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::client::{Kind, Manifest, check_reason, condition, management};
use crate::e2e_azure::pace::Stuck;
use crate::e2e_azure::{Run, probes};
use crate::json::{Client, text};
use crate::plane::Env;

pub struct Driver<'a> {
    pub run: &'a Run,
    pub kube: Client,
}

/// One of the provider's objects, and the resource in Azure that stands for it.
pub struct Part {
    /// What the report calls it.
    pub title: String,
    pub kind: Kind,
    pub name: String,
    /// The reason of its `Ready` condition when the provider has done all that it can.
    pub at_rest: &'static str,
    pub id: String,
}

/// The path of an object, or of its kind for "".
pub fn path(Kind(api, plural): Kind, name: &str) -> String {
    format!("/{api}/namespaces/default/{plural}/{name}")
        .trim_end_matches('/')
        .into()
}

impl<'a> Driver<'a> {
    pub fn connect(run: &'a Run) -> Result<Self> {
        let kube = management(&Env::read(&run.flags.dir)?)?;
        Ok(Self { run, kube })
    }

    /// Runs a step, in whose name `{}` stands for the part. Returns whether it has passed.
    pub async fn step(&self, name: &str, part: &Part, work: impl AsyncFn() -> Result<()>) -> bool {
        let name = name.replace("{}", &part.title);
        self.run.report.step(name, work()).await
    }

    /// Creates the objects of a manifest, with the run's variables and these filled in. Put owners
    /// last: Cluster API looks again for an object that it missed only after half a minute.
    pub async fn create(&self, manifest: &str, more: &[(&str, &str)]) -> Result<()> {
        let Run { flags, groups, .. } = self.run;
        let variables = [
            ("SUBSCRIPTION", &*flags.subscription.to_string()),
            ("TENANT", &flags.tenant.to_string()),
            ("CLIENT_ID", &flags.client_id.to_string()),
            ("CLOUD", &flags.cloud),
            ("LOCATION", &flags.location),
            ("VERSION", &flags.kubernetes_version),
            ("VM_SIZE", &flags.vm_size),
            ("UBUNTU", &probes::ubuntu().to_string()),
            ("CLUSTER", &groups.cluster),
            ("AKS", &groups.aks),
            ("AKS_NODES", &groups.aks_nodes),
            ("TAGS", &groups.tags().to_string()),
        ];
        let mut manifest = manifest.to_owned();
        for (name, value) in variables.iter().chain(more) {
            manifest = manifest.replace(&format!("${{{name}}}"), value);
        }
        for object in manifest.parse::<Manifest>()?.0 {
            let (version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
            let root = if version == "v1" { "api" } else { "apis" };
            let plural = format!("{}s", kind.to_lowercase()).replace("tys", "ties");
            let path = format!("/{root}/{version}/namespaces/default/{plural}");
            let create = async || self.kube.ensure(&path, &object).await.context(Stuck);
            self.run.pace.until(create).await?;
        }
        Ok(())
    }

    /// Changes an object's spec, and tries again if a controller has changed it meanwhile.
    pub async fn edit(&self, kind: Kind, name: &str, change: impl Fn(&mut Value)) -> Result<()> {
        let path = path(kind, name);
        let edit = async || {
            let mut object = self.kube.get(&path).await.context(Stuck)?;
            change(&mut object["spec"]);
            self.kube.put(&path, &object).await.context(Stuck)
        };
        self.run.pace.until(edit).await.map(drop)
    }

    /// The object, if the provider has done all that its spec asks for.
    pub async fn at_rest(&self, part: &Part) -> Result<Value> {
        let object = self.kube.get(&path(part.kind, &part.name)).await?;
        check_not_stalled(&object)?;
        check_reason(&object, part.at_rest).map(|()| object)
    }

    /// Succeeds if a resource is idle and has these values at these JSON pointers.
    pub async fn shows(&self, id: &str, wanted: &[(&str, Value)]) -> Result<()> {
        let live = self.run.arm.get(id).await.context(Stuck)?;
        let (name, state) = (&live["name"], &live["properties"]["provisioningState"]);
        ensure!(state == "Succeeded", "Azure has {name} as {state}");
        for (pointer, value) in wanted {
            let found = live.pointer(pointer).unwrap_or(&Value::Null);
            if found != value {
                let error = anyhow!("Azure has {found} and not {value} at {pointer} of {name}");
                return Err(error.context(Stuck));
            }
        }
        Ok(())
    }

    /// Waits until the provider is done with a part, and its resource [shows](Self::shows) that.
    pub async fn settle(&self, part: &Part, wanted: &[(&str, Value)]) -> Result<()> {
        let check = async || {
            self.at_rest(part).await?;
            self.shows(&part.id, wanted).await
        };
        self.run.pace.until(check).await
    }

    /// This is where a value shows that Azure has rewritten.
    pub async fn note_what_is_not_applied(&self, part: &Part) {
        let object = self.kube.get(&path(part.kind, &part.name)).await;
        let note = object.map_or_else(
            |error| format!("it cannot be read: {error:#}"),
            |object| text(&condition(&object, "SpecApplied")["message"]).to_owned(),
        );
        if !note.is_empty() {
            self.run.report.note(format!("Of {}: {note}", part.title));
        }
    }

    /// Deletes the Cluster API object that owns a part and has its name, and waits for both.
    pub async fn delete(&self, part: &Part, owner: Kind) -> Result<()> {
        let (owner, ours) = (path(owner, &part.name), path(part.kind, &part.name));
        self.kube.delete(&owner).await?;
        let check = async || {
            let object = self.kube.find(&ours).await?;
            check_not_stalled(&object)?;
            ensure!(object.is_null(), "it says {}", condition(&object, "Ready"));
            ensure!(self.kube.find(&owner).await?.is_null(), "{owner} remains");
            Ok(())
        };
        self.run.pace.until(check).await
    }

    /// The step that deletes a Cluster, after which its resource groups must be gone.
    pub async fn delete_cluster(&self, part: &Part, groups: &[&str]) {
        let check = async || {
            for name in groups {
                let live = self.run.arm.find(&self.run.groups.id(name)).await?;
                ensure!(live.is_none(), "Azure still has the resource group {name}");
            }
            Ok(())
        };
        let work = async || {
            self.delete(part, Kind::CLUSTER).await?;
            (self.run.pace.until(async || check().await.context(Stuck))).await
        };
        self.step("Delete {}", part, work).await;
    }
}

fn check_not_stalled(object: &Value) -> Result<()> {
    let stalled = condition(object, "Stalled");
    let [reason, message] = ["reason", "message"].map(|key| text(&stalled[key]));
    if stalled["status"] == "True" {
        return Err(anyhow!("the provider says {reason}: {message}").context(Stuck));
    }
    Ok(())
}
