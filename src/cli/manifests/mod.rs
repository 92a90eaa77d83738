//! Reads manifests from files, directories and standard input, as kubectl does, and remembers the line
//! of every value.

mod apply;
mod document;
mod envsubst;
mod files;
mod origin;

use std::{fmt, path::PathBuf, sync::Arc};

use serde_json::Value;

use crate::{
    api::{
        capi,
        json::{text, text_at},
    },
    model::ObjectName,
};

use self::document::Lines;
pub use self::{
    apply::{apply, has_written_variable, topology_version},
    document::parse_value,
    envsubst::Variables,
    origin::{Blame, Origin, Source, is_within},
};

/// One object of any kind, as its author wrote it or as Cluster API would generate it.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub object: Value,
    file: Arc<str>,
    lines: Arc<Lines>,
    origin: Option<Arc<Origin>>,
}

/// A file, and a line in it if one can be named.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<str>,
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

impl Manifest {
    /// An object from a cluster.
    pub fn stored(object: Value) -> Self {
        Self {
            object,
            file: "the management cluster".into(),
            lines: Arc::default(),
            origin: None,
        }
    }

    pub fn generated(object: Value, origin: Origin) -> Self {
        Self {
            object,
            file: origin.spec.file.clone(),
            lines: origin.spec.lines.clone(),
            origin: Some(origin.into()),
        }
    }

    /// Another state of the same object.
    pub fn with_object(&self, object: Value) -> Self {
        Self {
            object,
            file: self.file.clone(),
            lines: self.lines.clone(),
            origin: self.origin.clone(),
        }
    }

    /// Notes where a field of a generated object comes from.
    pub fn attribute(&mut self, field: &str, source: Source) {
        if let Some(origin) = &mut self.origin {
            Arc::make_mut(origin).written.push((field.into(), source));
        }
    }

    /// The name of the Cluster that it has been generated for, if it has.
    pub fn cluster(&self) -> Option<&str> {
        self.origin.as_ref()?.cluster.as_deref()
    }

    /// Gives it a namespace if it has none, as `kubectl --namespace` does.
    pub fn default_namespace_to(&mut self, namespace: &str) {
        let has_none = self.text("/metadata/namespace").is_empty();
        let metadata = self
            .object
            .get_mut("metadata")
            .and_then(Value::as_object_mut);
        if let Some(metadata) = metadata.filter(|_| has_none) {
            metadata.insert("namespace".into(), namespace.into());
        }
    }

    /// The text at a JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        text_at(&self.object, pointer)
    }

    pub fn group(&self) -> &str {
        let parts = text(&self.object["apiVersion"]).split_once('/');
        parts.map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        text(&self.object["kind"])
    }

    pub fn name(&self) -> &str {
        text(&self.object["metadata"]["name"])
    }

    pub fn is_cluster_api(&self, kind: &str) -> bool {
        (self.group(), self.kind()) == (capi::GROUP, kind)
    }

    /// Azure Service Operator names its versions after Azure's, such as `v1api20200601`.
    pub fn is_service_operators(&self) -> bool {
        let version = self.text("/apiVersion").split_once(".azure.com/");
        version.is_some_and(|(_, it)| {
            ["v1api20", "v1beta20", "v20"]
                .iter()
                .any(|start| it.starts_with(start))
        })
    }

    pub fn key(&self) -> ObjectName {
        self.referenced_key(self.kind(), self.name(), "")
    }

    /// The object that this one refers to: in `namespace`, or in its own if that is empty.
    pub fn referenced_key(&self, kind: &str, name: &str, namespace: &str) -> ObjectName {
        let mut namespaces = [namespace, self.text("/metadata/namespace")].into_iter();
        ObjectName {
            kind: kind.into(),
            namespace: namespaces
                .find(|it| !it.is_empty())
                .unwrap_or("default")
                .into(),
            name: name.into(),
        }
    }

    /// The object that a reference of this one, such as `spec.infrastructureRef`, names.
    pub fn target(&self, reference: &Value) -> ObjectName {
        let [kind, name, namespace] = ["kind", "name", "namespace"].map(|it| text(&reference[it]));
        self.referenced_key(kind, name, namespace)
    }

    /// A field such as `spec.subnets[0].name`, in the manifest itself.
    pub fn source(&self, field: &str) -> Source {
        Source {
            file: self.file.clone(),
            lines: self.lines.clone(),
            object: format!("{} {}", self.kind(), self.name()).trim().into(),
            field: field.into(),
        }
    }

    pub fn blame(&self, field: &str) -> Blame {
        match &self.origin {
            Some(origin) => origin.blame(field),
            None => Blame::Stated(self.source(field)),
        }
    }
}

/// Why the input cannot be read. It never quotes the input, which may hold Secrets.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {why}")]
pub struct Unreadable {
    pub place: Place,
    pub why: String,
}

impl Unreadable {
    fn new(file: impl Into<Arc<str>>, line: Option<u64>, why: impl Into<String>) -> Self {
        let file = file.into();
        Self {
            place: Place { file, line },
            why: why.into(),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Whether subdirectories are read too.
    pub recursive: bool,
    /// What to fill in for `${NAME}`, if anything.
    pub variables: Option<&'a Variables>,
}

/// Every object in these files and directories, in order. `-` is standard input.
pub fn read(paths: &[PathBuf], options: Options) -> Result<Vec<Manifest>, Unreadable> {
    let (mut manifests, mut budget) = (Vec::new(), files::InputBudget::default());
    for path in files::list(paths, options.recursive)? {
        let (file, text) = (files::name(&path), budget.read(&path)?);
        let fail = |(line, why)| Unreadable::new(file.clone(), line, why);
        let text = match options.variables {
            Some(variables) => envsubst::fill(&text, variables).map_err(fail)?,
            None => text,
        };
        let objects = document::parse(&text).map_err(fail)?.into_iter();
        manifests.extend(objects.map(|(object, lines)| Manifest {
            object,
            file: file.clone(),
            lines: lines.into(),
            origin: None,
        }));
    }
    Ok(manifests)
}

/// What is wrong in a text, with its line.
type ParseError = (Option<u64>, String);
