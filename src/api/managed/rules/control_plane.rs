//! The rules of AzureManagedControlPlane and its template.

use super::{Form, addons, autoscaler, check_gate, check_patches, network, security, update};
use crate::api::{
    AzureManagedControlPlaneSpec, AzureManagedControlPlaneTemplateSpec, IdentityRef,
    ManagedControlPlaneClass,
    admission::{
        Entropy, EntropyError, Field, Request, Rules,
        formats::{self, check_tags},
    },
    cluster::rules::{check_api_endpoint, check_identity_ref, check_site},
    machine::rules::check_ssh_key,
};

impl Rules for AzureManagedControlPlaneSpec {
    const HAS_PLACEHOLDERS: bool = false;

    fn set_defaults(&mut self, request: &Request) {
        self.default_control_plane(request.name(), request.cluster_name().unwrap_or_default());
    }

    fn generate(&mut self, entropy: &dyn Entropy) -> Result<(), EntropyError> {
        if let Some(key) = self.ssh_public_key.as_mut().filter(|key| key.is_empty()) {
            *key = entropy.ssh_public_key()?;
        }
        Ok(())
    }

    fn keep_generated(&mut self, old: &Self) {
        if self.ssh_public_key.as_deref() == Some("") && old.ssh_public_key.is_some() {
            self.ssh_public_key.clone_from(&old.ssh_public_key);
        }
    }

    fn review(&self, old: Option<&Self>, request: &Request, root: &Field) {
        let at = root.field("spec");
        check_name(request, root);
        check(&self.class, Form::Object, request, &at);
        at.field("nodeResourceGroupName")
            .should_be(&self.node_resource_group_name, &formats::NODE_GROUP_NAME);
        at.field("dnsPrefix")
            .must_be(&self.dns_prefix, &formats::DNS_PREFIX);
        if let Some(key) = self.ssh_public_key.as_ref().filter(|key| !key.is_empty()) {
            check_ssh_key(key, &at.field("sshPublicKey"));
        }
        if let Some(member) = &self.fleets_member {
            let at = at.field("fleetsMember");
            addons::check_fleet(&member.class, &at);
            at.field("name")
                .must_be_if_given(&member.name, &formats::FLEET_NAME);
        }
        check_api_endpoint(&self.control_plane_endpoint, &at);
        if let Some(old) = old {
            // The Cluster's label comes after creation, and brings defaults of its own.
            let mut old = old.clone();
            old.set_defaults(request);
            update::check_control_plane(&old, self, request, &at);
        }
    }
}

impl Rules for AzureManagedControlPlaneTemplateSpec {
    const HAS_PLACEHOLDERS: bool = false;

    fn set_defaults(&mut self, request: &Request) {
        self.template.spec.class.default_class(request.name());
    }

    fn review(&self, old: Option<&Self>, request: &Request, root: &Field) {
        let (spec, at) = (&self.template.spec, root.field("spec.template.spec"));
        check_name(request, root);
        check(&spec.class, Form::Template, request, &at);
        if let Some(member) = &spec.fleets_member {
            addons::check_fleet(member, &at.field("fleetsMember"));
        }
        if let Some(old) = old.filter(|_| !request.is_topology_dry_run()) {
            let mut old = old.template.spec.class.clone();
            old.default_class(request.name());
            update::check_class(&old, &spec.class, Form::Template, &at);
        }
    }
}

fn check_name(request: &Request, root: &Field) {
    let name = request.name().to_lowercase();
    for word in ["microsoft", "windows"] {
        if name.contains(word) {
            root.field("metadata.name")
                .forbid(format!("cannot contain {word:?}, which Azure reserves"));
        }
    }
}

/// The rules that a control plane and its template have.
fn check(class: &ManagedControlPlaneClass, form: Form, request: &Request, at: &Field) {
    check_gate(request, at);
    at.field("version")
        .must_be(&class.version, &formats::KUBERNETES_VERSION);
    let cloud = Some(class.azure_environment.as_str()).filter(|it| !it.is_empty());
    check_site(&class.location, &class.subscription_id, cloud, at);
    at.field("resourceGroupName")
        .should_be(&class.resource_group_name, &formats::GROUP_NAME);
    if let Some(identity) = &class.identity_ref {
        // CAPZ takes any kind here, and reads an AzureClusterIdentity all the same.
        let (at, kind) = (at.field("identityRef"), "AzureClusterIdentity".to_owned());
        if identity.kind != kind {
            let why = "the identity is always an AzureClusterIdentity";
            at.field("kind").no_effect(&identity.kind, why);
        }
        check_identity_ref(
            &IdentityRef {
                kind,
                ..identity.clone()
            },
            &at.lenient(),
        );
    }
    check_tags(&class.additional_tags, &at.field("additionalTags"));
    let (version, version_at) = (&class.preview_api_version, at.field("previewAPIVersion"));
    version_at.must_be_if_given(version, &formats::PREVIEW_VERSION);
    if !version.is_empty() && !class.enable_preview_features {
        version_at.forbid("needs enablePreviewFeatures");
    }
    at.field("machineTemplate")
        .no_effect(&class.machine_template, "AKS has no control-plane machines");

    let labelled = form == Form::Object && request.cluster_name().is_some();
    network::check(class, form, labelled, at);
    security::check(class, form, at);
    addons::check(class, at);
    if let Some(profile) = &class.autoscaler_profile {
        autoscaler::check(profile, &at.field("autoscalerProfile"));
    }
    check_patches(
        "asoManagedClusterPatches",
        &class.aso_managed_cluster_patches,
        &at.lenient(),
    );
    check_patches("armPatches", &class.arm_patches, at);
}
