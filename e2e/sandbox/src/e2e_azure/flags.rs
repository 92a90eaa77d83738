//! The command line. No flag reads a variable, and none that says where or as whom has a default.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use regex::Regex;
use url::Url;
use uuid::Uuid;

#[derive(Args)]
pub struct Flags {
    /// Where the report, the recording and the logs go. Those of an earlier run are replaced.
    #[arg(long)]
    pub(super) dir: PathBuf,
    /// The subscription that pays.
    #[arg(long, value_name = "ID")]
    pub(super) subscription: Uuid,
    /// The tenant of the service principal.
    #[arg(long, value_name = "ID")]
    pub(super) tenant: Uuid,
    /// A service principal that is Contributor on the subscription.
    #[arg(long, value_name = "ID")]
    pub(super) client_id: Uuid,
    /// A file that holds its client secret and nothing else.
    #[arg(long, value_name = "FILE")]
    client_secret_file: PathBuf,
    /// The endpoint of Azure Resource Manager.
    #[arg(long, value_name = "URL", value_parser = endpoint)]
    pub(super) resource_manager: Url,
    /// The endpoint of Microsoft Entra ID, which gets the client secret.
    #[arg(long, value_name = "URL", value_parser = endpoint)]
    pub(super) authority: Url,
    /// The region, best one with three zones.
    #[arg(long, value_name = "REGION", value_parser = like("[a-z][a-z0-9]+", "westeurope"))]
    pub(super) location: String,
    /// A version that AKS offers in the region, and that has a Cluster API reference image there.
    #[arg(long, value_name = "VERSION", value_parser = like(r"v1\.[0-9]+\.[0-9]+", "v1.34.3"))]
    pub(super) kubernetes_version: String,
    /// The size of every VM. It must boot x64 images of Generation 1.
    #[arg(long, value_name = "SIZE", default_value = "Standard_D2s_v5")]
    #[arg(value_parser = like("[A-Za-z0-9_-]+", "Standard_D2s_v5"))]
    pub(super) vm_size: String,
    /// The cloud of those endpoints. It sets the audience of the provider's tokens, and no host.
    #[arg(long, default_value = "AzurePublicCloud")]
    #[arg(value_parser = ["AzurePublicCloud", "AzureChinaCloud", "AzureUSGovernmentCloud"])]
    pub(super) cloud: String,
    /// How the names of the resource groups begin. By default it is random.
    #[arg(long, value_parser = like("[a-z][a-z0-9-]{0,22}[a-z0-9]", "capz-e2e-1, in 2 to 24 characters"))]
    pub(super) name: Option<String>,
    /// Trust only this certificate authority for the endpoints, in place of the system's.
    #[arg(long, value_name = "FILE")]
    pub(super) ca_file: Option<PathBuf>,
    /// How often the provider compares with Azure. The command looks ten times as often.
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = value_parser!(u16).range(1..))]
    pub(super) sync_period: u16,
    /// How long any one wait may last.
    #[arg(long, value_name = "MINUTES", default_value_t = 40, value_parser = value_parser!(u16).range(1..))]
    pub(super) patience: u16,
}

impl Flags {
    /// An error names neither the content nor the path, which may be the secret itself by mistake.
    pub(super) fn read_client_secret(&self) -> Result<String> {
        let content = std::fs::read_to_string(&self.client_secret_file)
            .context("cannot read the file of --client-secret-file")?;
        let secret = content.trim();
        ensure!(
            !secret.is_empty() && !secret.contains('\n'),
            "the file of --client-secret-file must have one line, which is the client secret"
        );
        Ok(secret.to_owned())
    }
}

fn endpoint(text: &str) -> Result<Url, &'static str> {
    let is_origin = |url: &Url| url.as_str() == format!("https://{}/", url.authority());
    let url = Url::parse(text).ok().filter(is_origin);
    url.filter(|url| !url.authority().contains('@'))
        .ok_or("it must be https://HOST or https://HOST:PORT")
}

/// A parser for text that matches `pattern`.
fn like(pattern: &'static str, example: &'static str) -> impl Fn(&str) -> Result<String> + Clone {
    move |text| {
        let matches = Regex::new(&format!("^{pattern}$"))?.is_match(text);
        ensure!(matches, "write it like {example}");
        Ok(text.to_owned())
    }
}
