//! One Cluster's topology, and the objects that follow from it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    OWNED, Obstacle,
    class::{Class, Section, Slot, WorkerKind, class_of},
    current::Current,
    either,
    names::Names,
    patches::{Patching, Scope},
    schema,
    settings::Settings,
    variables::Variables,
};
use crate::{
    api::{LAST_APPLIED, capi, json::text},
    cli::{
        finding::Finding,
        manifests::{Manifest, Origin, Source},
    },
    model::{lay_over, without_nulls},
};

const DEFER_UPGRADE: &str = "topology.cluster.x-k8s.io/defer-upgrade";
const HOLD_UPGRADES: &str = "topology.cluster.x-k8s.io/hold-upgrade-sequence";
const CLONED_FROM_NAME: &str = "cluster.x-k8s.io/cloned-from-name";
/// The annotations that Cluster API passes on to no copy and no patch.
const PRIVATE: [&str; 2] = [LAST_APPLIED, "cluster.x-k8s.io/conversion-data"];

/// A topology that Cluster API would admit.
pub(super) struct Topology<'a> {
    cluster: &'a Manifest,
    class: &'a Class<'a>,
    current: &'a Current<'a>,
    version: String,
    variables: Variables,
    control_plane: Entry<'a>,
    workers: Vec<(WorkerKind, Entry<'a>)>,
    objects: Vec<Manifest>,
    warnings: Vec<Finding>,
}

/// The control plane, or one entry of the workers.
#[derive(Clone)]
struct Entry<'a> {
    spec: &'a Value,
    source: Source,
    section: &'a Section<'a>,
    /// The Cluster's, with its overrides.
    variables: Variables,
    /// Whether it stays at its version while the rest is upgraded.
    is_held: bool,
}

impl<'a> Entry<'a> {
    fn settings(&self) -> Settings<'a> {
        Settings {
            topology: self.spec,
            class: self.section.spec,
        }
    }
}

impl<'a> Topology<'a> {
    pub fn read(
        cluster: &'a Manifest,
        class: &'a Class<'a>,
        current: &'a Current<'a>,
    ) -> Result<Self, Obstacle> {
        // An extension may also define variables.
        class
            .patches
            .iter()
            .try_for_each(|it| it.check_is_inline())?;
        let (spec, at) = (
            &cluster.object["spec"]["topology"],
            cluster.source("spec.topology"),
        );
        let mut errors = Vec::new();
        let version = match text(&spec["version"]) {
            "" => {
                errors.push(Finding::error_at(
                    &at.below(".version"),
                    "must be a version such as v1.34.3",
                ));
                String::new()
            }
            given => format!("v{}", given.trim_start_matches('v')),
        };
        let list = at.below(".variables");
        let variables = Variables::default()
            .with((&spec["variables"], &list), class, &mut errors)
            .with_defaults(&list, class, &mut errors)
            .with_builtin(json!({ "cluster": builtin(cluster, &version) }));
        let entry = |spec: &'a Value, source: Source, section, errors: &mut Vec<_>| {
            if !spec["replicas"].is_null() && !spec["replicas"].is_u64() {
                errors.push(Finding::error_at(
                    &source.below(".replicas"),
                    "must be a whole number",
                ));
            }
            let overrides = (
                &spec["variables"]["overrides"],
                &source.below(".variables.overrides"),
            );
            let variables = variables.clone().with(overrides, class, errors);
            Entry {
                spec,
                source,
                section,
                variables,
                is_held: false,
            }
        };
        let control_plane = entry(
            &spec["controlPlane"],
            at.below(".controlPlane"),
            &class.control_plane,
            &mut errors,
        );

        let mut workers = Vec::new();
        for kind in WorkerKind::ALL {
            let mut names = HashSet::new();
            for (path, spec, is_held) in with_holds(kind, spec) {
                let (name, source) = (text(&spec["class"]), at.below(&format!(".{path}")));
                if text(&spec["name"]).is_empty() || !names.insert(text(&spec["name"])) {
                    let why = format!("must be given, and differ for each {}", kind.name());
                    errors.push(Finding::error_at(&source.below(".name"), why));
                }
                let Some((_, section)) = class.workers_of(kind).find(|it| it.0 == name) else {
                    let remedy = schema::remedy(name, class.workers_of(kind).map(|it| it.0));
                    let (kind, class) = (kind.name(), class.manifest.name());
                    let why =
                        format!("{name} is not a {kind} class of ClusterClass {class}. {remedy}");
                    errors.push(Finding::error_at(&source.below(".class"), why));
                    continue;
                };
                workers.push((
                    kind,
                    Entry {
                        is_held,
                        ..entry(spec, source, section, &mut errors)
                    },
                ));
            }
        }
        if !errors.is_empty() || !class.is_valid {
            return Err(Obstacle::Invalid(errors));
        }
        let (objects, warnings) = Default::default();
        Ok(Self {
            cluster,
            class,
            current,
            version,
            variables,
            control_plane,
            workers,
            objects,
            warnings,
        })
    }

    /// The objects, and the warnings about them.
    pub fn objects(mut self, names: &mut Names) -> Result<(Vec<Manifest>, Vec<Finding>), Obstacle> {
        let name = self.cluster.name();
        let named = |findings: Vec<Finding>| {
            Vec::from_iter(findings.into_iter().map(|it| it.for_cluster(name)))
        };
        match self.generate(names) {
            Ok(()) => Ok((self.objects, named(self.warnings))),
            Err(Obstacle::Invalid(errors)) => Err(Obstacle::Invalid(named(errors))),
            Err(other) => Err(other),
        }
    }

    fn generate(&mut self, names: &mut Names) -> Result<(), Obstacle> {
        let section = &self.class.infrastructure;
        let name = self.name(
            names,
            section,
            section.main.kind(),
            self.referenced("infrastructureRef"),
            None,
        )?;
        let scope = Scope::new(self.variables.clone());
        let infrastructure = self.instance(&section.main, &name, &Value::Null, &scope)?;
        let control_plane = self.control_plane(names)?;
        for (kind, entry) in std::mem::take(&mut self.workers) {
            self.workers(kind, &entry, names)?;
        }

        let (mut cluster, version) = (self.cluster.clone(), self.cluster.text("/apiVersion"));
        let mut spec = json!({
            "infrastructureRef": reference(&infrastructure, version),
            "controlPlaneRef": reference(&control_plane, version),
            "topology": { "version": self.version },
        });
        if let list @ [_, ..] = &self.variables.list()[..] {
            spec["topology"]["variables"] = list.into();
        }
        lay_over(
            &mut cluster.object,
            json!({ "metadata": { "labels": labels(self.cluster) }, "spec": spec }),
        );
        self.objects
            .extend([infrastructure, control_plane, cluster]);
        Ok(())
    }

    /// The name that the Cluster has, or had, in one of its references.
    fn referenced(&self, field: &str) -> Option<&'a str> {
        let clusters = [Some(self.cluster), self.current.get(&self.cluster.key())];
        (clusters.into_iter().flatten()).find_map(|it| it.object["spec"][field]["name"].as_str())
    }

    /// The name of a section's object. Workers give their kind and their name in the topology.
    fn name(
        &self,
        names: &mut Names,
        section: &Section<'a>,
        kind: &str,
        current: Option<&str>,
        workers: Option<(WorkerKind, &str)>,
    ) -> Result<String, Finding> {
        if let Some(name) = current {
            return Ok(name.into());
        }
        let (cluster, mut data) = (
            self.cluster.name(),
            json!({ "cluster": { "name": self.cluster.name() } }),
        );
        let mut prefix = format!("{cluster}-");
        if let Some((kind, name)) = workers {
            (data[kind.key()], prefix) =
                (json!({ "topologyName": name }), format!("{prefix}{name}-"));
        }
        let key = self.cluster.referenced_key(kind, &prefix, "");
        match self.class.naming(section) {
            Some((naming, at)) => {
                (names.by_template(key, naming, data)).map_err(|why| Finding::error_at(&at, why))
            }
            None => names
                .with_prefix(key)
                .map_err(|why| Finding::error_at(&section.source, why)),
        }
    }

    /// The name of a copy of a template, or of a pool's object. `current` is the reference to it.
    fn plain_name(
        &self,
        names: &mut Names,
        slot: &Slot,
        prefix: &str,
        current: &Value,
    ) -> Result<String, Finding> {
        match current["name"]
            .as_str()
            .filter(|_| current["kind"] == slot.kind())
        {
            Some(name) => Ok(name.into()),
            None => (names.with_prefix(self.cluster.referenced_key(slot.kind(), prefix, "")))
                .map_err(|why| Finding::error_at(&self.cluster.source("metadata.name"), why)),
        }
    }

    fn control_plane(&mut self, names: &mut Names) -> Result<Manifest, Obstacle> {
        let entry = self.control_plane.clone();
        let (section, settings) = (entry.section, entry.settings());
        let (slot, kind) = (&section.main, section.main.kind());
        let name = self.name(
            names,
            section,
            kind,
            self.referenced("controlPlaneRef"),
            None,
        )?;
        let mut metadata = settings.metadata();
        lay_over(&mut metadata, json!({ "labels": labels(self.cluster) }));

        let current = self
            .current
            .get(&self.cluster.referenced_key(kind, &name, ""));
        let paths = [
            "spec.machineTemplate.spec.infrastructureRef",
            "spec.machineTemplate.infrastructureRef",
        ];
        let current = current.map_or(&Value::Null, |it| either(&it.object, &paths).1);
        let prefix = format!("{}-", self.cluster.name());
        let machines = section.machines.as_ref();
        let machines = machines.map(|it| {
            self.plain_name(names, it, &prefix, current)
                .map(|name| (it, name))
        });
        let machines = machines.transpose()?;
        let builtin = without_nulls(json!({
            "name": name,
            "version": self.version,
            "replicas": entry.spec["replicas"],
            "metadata": self.metadata(slot, &metadata)?,
            "machineTemplate": machines.as_ref().map(|it| json!({ "infrastructureRef": { "name": it.1 } })),
        }));
        let scope = Scope::new(
            entry
                .variables
                .with_builtin(json!({ "controlPlane": builtin })),
        );

        // Only a CRD's labels tell which contract it meets, and versions are named after theirs.
        let is_current = slot.api_version.ends_with("/v1beta2");
        let mut machine = if is_current {
            settings.of_machines()
        } else {
            settings.of_former_machines()
        };
        let mut spec = settings.of_owner();
        spec["version"] = json!(self.version);
        if let Some((machines, name)) = machines {
            let template = self.instance(machines, &name, &Value::Null, &scope)?;
            machine["infrastructureRef"] = reference(&template, slot.api_version);
            spec["machineTemplate"] = json!({ "metadata": without_empty(metadata.clone()) });
            self.objects.push(template);
        }
        if machine != json!({}) {
            let machine = if is_current {
                json!({ "spec": machine })
            } else {
                machine
            };
            lay_over(&mut spec, json!({ "machineTemplate": machine }));
        }
        let mut object = self.instance(slot, &name, &metadata, &scope)?;
        lay_over(&mut object.object, json!({ "spec": spec }));
        object.attribute("spec.version", self.cluster.source("spec.topology.version"));
        Ok(object)
    }

    fn workers(
        &mut self,
        kind: WorkerKind,
        entry: &Entry<'a>,
        names: &mut Names,
    ) -> Result<(), Obstacle> {
        let (section, settings, own_name) =
            (entry.section, entry.settings(), text(&entry.spec["name"]));
        let current = self.current.workers(self.cluster.key(), kind, own_name);
        let name = self.name(
            names,
            section,
            kind.name(),
            current.map(Manifest::name),
            Some((kind, own_name)),
        )?;
        let current = current.map_or(&Value::Null, |it| &it.object["spec"]["template"]["spec"]);
        let version = current["version"].as_str().filter(|_| entry.is_held);
        let version = version.unwrap_or(&self.version).to_owned();

        let mut selected = labels(self.cluster);
        selected[kind.label()] = json!(own_name);
        let mut metadata = settings.metadata();
        let annotations = json!({ DEFER_UPGRADE: null, HOLD_UPGRADES: null });
        json_patch::merge(
            &mut metadata,
            &json!({ "labels": selected, "annotations": annotations }),
        );
        let metadata = without_empty(metadata);

        let (bootstrap, prefix) = (
            &section.main,
            format!("{}-{own_name}-", self.cluster.name()),
        );
        let Some(machines) = &section.machines else {
            return Ok(());
        };
        let bootstrap_name = self.plain_name(
            names,
            bootstrap,
            &prefix,
            &current["bootstrap"]["configRef"],
        )?;
        let machines_name =
            self.plain_name(names, machines, &prefix, &current["infrastructureRef"])?;
        let builtin = without_nulls(json!({
            "name": name,
            "topologyName": own_name,
            "class": entry.spec["class"],
            "version": version,
            "replicas": entry.spec["replicas"],
            "metadata": metadata,
            "bootstrap": { "configRef": { "name": bootstrap_name } },
            "infrastructureRef": { "name": machines_name },
        }));
        let scope = Scope::new(
            entry
                .variables
                .clone()
                .with_builtin(json!({ kind.key(): builtin })),
        );
        let marked = json!({ "labels": selected });
        let bootstrap = self.instance(bootstrap, &bootstrap_name, &marked, &scope)?;
        let machines = self.instance(machines, &machines_name, &marked, &scope)?;

        let (cluster, api_version) = (self.cluster.name(), format!("{}/v1beta2", capi::GROUP));
        let (mut spec, mut machine) = (settings.of_owner(), settings.of_machines());
        let own = json!({
            "clusterName": cluster,
            "version": version,
            "bootstrap": { "configRef": reference(&bootstrap, &api_version) },
            "infrastructureRef": reference(&machines, &api_version),
        });
        lay_over(&mut machine, own);
        lay_over(
            &mut spec,
            json!({ "clusterName": cluster, "template": { "metadata": metadata, "spec": machine } }),
        );
        if kind == WorkerKind::Deployment {
            spec["selector"] = json!({ "matchLabels": selected });
        }
        let origin = self.origin(entry.source.clone());
        let owner = self.object((&api_version, kind.name(), &name), metadata, spec, origin);
        self.objects.extend([bootstrap, machines, owner]);
        Ok(())
    }

    /// The labels and annotations of what a slot gives, with those that are `added`, before any patch.
    fn metadata(&self, slot: &Slot, added: &Value) -> Result<Value, Obstacle> {
        let template = &slot.template()?.object;
        let holder = if slot.is_copied {
            template
        } else {
            &template["spec"]["template"]
        };
        let mut metadata = Settings {
            topology: holder,
            class: &Value::Null,
        }
        .metadata();
        let marks = json!({
            "labels": labels(self.cluster),
            "annotations": {
                CLONED_FROM_NAME: slot.key.name,
                capi::CLONED_FROM: format!("{}.{}", slot.key.kind, slot.group()),
                PRIVATE[0]: null,
                PRIVATE[1]: null,
            },
        });
        for part in [added, &marks].into_iter().filter(|it| it.is_object()) {
            json_patch::merge(&mut metadata, part);
        }
        Ok(metadata)
    }

    /// What a slot gives this cluster, after the patches.
    fn instance(
        &mut self,
        slot: &Slot,
        name: &str,
        added: &Value,
        scope: &Scope,
    ) -> Result<Manifest, Obstacle> {
        let (template, metadata) = (slot.template()?, self.metadata(slot, added)?);
        let (holder, spec) = match slot.is_copied {
            true => ("", "spec"),
            false => ("/spec/template", "spec.template.spec"),
        };
        let mut target = Patching {
            slot,
            template: json!({ "spec": template.object["spec"] }),
            origin: self.origin(template.source(spec)),
            warnings: Vec::new(),
        };
        let own = json!({ "metadata": metadata });
        let own = if slot.is_copied {
            own
        } else {
            json!({ "spec": { "template": own } })
        };
        lay_over(&mut target.template, own);
        for patch in &self.class.patches {
            patch.apply(&mut target, scope)?;
        }
        self.warnings.extend(target.warnings);

        let patched = target.template.pointer(holder).unwrap_or(&Value::Null);
        let mut metadata = Settings {
            topology: patched,
            class: &Value::Null,
        }
        .metadata();
        lay_over(&mut metadata, json!({ "labels": labels(self.cluster) }));
        let spec = patched.get("spec").cloned().unwrap_or(json!({}));
        Ok(self.object(
            (slot.api_version, slot.kind(), name),
            metadata,
            spec,
            target.origin,
        ))
    }

    fn origin(&self, spec: Source) -> Origin {
        Origin {
            cluster: Some(self.cluster.name().into()),
            spec,
            written: vec![("metadata.name".into(), self.cluster.source("metadata.name"))],
        }
    }

    fn object(
        &self,
        (api_version, kind, name): (&str, &str, &str),
        mut metadata: Value,
        spec: Value,
        origin: Origin,
    ) -> Manifest {
        lay_over(
            &mut metadata,
            json!({ "name": name, "namespace": self.cluster.key().namespace }),
        );
        let mut object = json!({ "apiVersion": api_version, "kind": kind });
        (object["metadata"], object["spec"]) = (metadata, spec);
        Manifest::generated(object, origin)
    }
}

/// The workers of a topology, each with its path and whether its upgrade is held back.
fn with_holds(kind: WorkerKind, topology: &Value) -> impl Iterator<Item = (String, &Value, bool)> {
    let mut holds = false;
    kind.entries(topology).map(move |(path, spec)| {
        let has = |key| spec["metadata"]["annotations"].get(key).is_some();
        holds |= has(HOLD_UPGRADES);
        (path, spec, holds || has(DEFER_UPGRADE))
    })
}

/// The workers whose upgrade `old` holds back and `new` does not, by their kind and their name in it.
pub fn no_longer_held(new: &Manifest, old: &Manifest) -> Vec<String> {
    let mut released = Vec::new();
    for kind in WorkerKind::ALL {
        let [new, old] = [new, old].map(|it| with_holds(kind, &it.object["spec"]["topology"]));
        let held = HashSet::<&str>::from_iter(old.filter(|it| it.2).map(|it| text(&it.1["name"])));
        let free = new.filter(|it| !it.2).map(|it| text(&it.1["name"]));
        released.extend(
            (free.filter(|it| held.contains(it))).map(|it| format!("{} {it}", kind.name())),
        );
    }
    released
}

fn labels(cluster: &Manifest) -> Value {
    json!({ capi::CLUSTER_NAME: cluster.name(), OWNED: "" })
}

fn without_empty(mut metadata: Value) -> Value {
    if let Some(fields) = metadata.as_object_mut() {
        fields.retain(|_, it| *it != json!({}));
    }
    metadata
}

/// A reference, as an object of this `apiVersion` holds it.
fn reference(to: &Manifest, api_version: &str) -> Value {
    let (kind, name) = (to.kind(), to.name());
    match api_version.ends_with("/v1beta2") {
        true => json!({ "apiGroup": to.group(), "kind": kind, "name": name }),
        false => {
            json!({ "apiVersion": to.object["apiVersion"], "kind": kind, "name": name, "namespace": to.key().namespace })
        }
    }
}

/// The variable `builtin.cluster`.
fn builtin(cluster: &Manifest, version: &str) -> Value {
    let (class, network) = (class_of(cluster), &cluster.object["spec"]["clusterNetwork"]);
    let network = without_nulls(json!({
        "serviceDomain": network["serviceDomain"],
        "services": network["services"]["cidrBlocks"],
        "pods": network["pods"]["cidrBlocks"],
    }));
    let mut metadata = Settings {
        topology: &cluster.object,
        class: &Value::Null,
    }
    .metadata();
    let annotations = json!({ PRIVATE[0]: null, PRIVATE[1]: null });
    json_patch::merge(
        &mut metadata,
        &json!({ "labels": labels(cluster), "annotations": annotations }),
    );
    let uid = cluster.object["metadata"]["uid"].as_str();
    without_empty(json!({
        "name": cluster.name(),
        "namespace": cluster.key().namespace,
        "uid": uid.map_or_else(|| uuid::Uuid::nil().to_string(), Into::into),
        "metadata": without_empty(metadata),
        "network": network,
        "topology": {
            "version": version,
            "class": class.name,
            "classNamespace": class.namespace,
            "classRef": { "name": class.name, "namespace": class.namespace },
        },
    }))
}
