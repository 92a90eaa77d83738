//! Each region's list of sizes, read once an hour for all who need it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::Instant;

use crate::{
    arm::{Client, Cloud},
    engine::{Problem, Reason},
    plan::Infra,
    services::sizes::Catalog,
    sync::lock,
};

const LIFE: Duration = Duration::from_secs(3600);
const API_VERSION: &str = "2021-07-01";

type Slot = Arc<tokio::sync::Mutex<Option<(Instant, Arc<Catalog>)>>>;

/// By cloud, subscription and region.
#[derive(Default)]
pub struct Catalogs(Mutex<HashMap<(Cloud, String, String), Slot>>);

impl Catalogs {
    /// An old list serves for as long as a new one cannot be had.
    pub async fn of(&self, client: &Client, infra: &Infra) -> Result<Arc<Catalog>, Problem> {
        let region = &infra.site.location;
        let slot = lock(&self.0)
            .entry((
                infra.cloud,
                infra.subscription.to_lowercase(),
                region.clone(),
            ))
            .or_default()
            .clone();
        let mut slot = slot.lock().await;
        if let Some((_, catalog)) = slot.as_ref().filter(|(read, _)| read.elapsed() < LIFE) {
            return Ok(catalog.clone());
        }
        let path = format!(
            "{}/providers/Microsoft.Compute/skus",
            crate::arm::Id::of_subscription(&infra.subscription)
        );
        let catalog = match client
            .list(&path, API_VERSION, Some(&format!("location eq '{region}'")))
            .await
            .map(Catalog::new)
        {
            Ok(catalog) if catalog.is_empty() => {
                let message = format!(
                    "Azure offers this subscription no VM size in {region}. Check the AzureCluster's spec.location."
                );
                Err(Problem::new(Reason::InvalidSpec, message))
            }
            Ok(catalog) => Ok(slot.insert((Instant::now(), Arc::new(catalog))).1.clone()),
            Err(error) => Err(Problem::of_read(
                &format!("the VM sizes of {region}"),
                &error,
            )),
        };
        catalog.or_else(|problem| slot.as_ref().map(|(_, old)| old.clone()).ok_or(problem))
    }
}
