//! Each region's list of VM sizes, read once an hour for all who need it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    arm::Client,
    model::{Cloud, Id, Problem, Reason},
    plan::Infra,
    services::sizes::SkuCatalog,
};

const LIFETIME: Duration = Duration::from_secs(3600);
/// A refusal may be one of a role that is still being assigned.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(60);
const API_VERSION: &str = "2021-07-01";

/// By cloud, subscription and region.
#[derive(Default)]
pub struct SkuCache(Mutex<HashMap<(Cloud, String, String), Arc<Region>>>);

#[derive(Default)]
struct Region {
    catalog: Mutex<Option<(Instant, Arc<SkuCatalog>)>>,
    /// When each client was last refused the list.
    refusals: Mutex<HashMap<u64, Instant>>,
    /// A lock for each client that is reading. Nobody waits for the sign-in of another identity.
    reads: Mutex<HashMap<u64, Arc<tokio::sync::Mutex<()>>>>,
}

impl SkuCache {
    pub async fn get(&self, client: &Client, infra: &Infra) -> Result<Arc<SkuCatalog>, Problem> {
        let subscription = infra.subscription.to_lowercase();
        let key = (infra.cloud, subscription, infra.context.location.clone());
        let region = self.0.lock().entry(key).or_default().clone();
        region.get(client.cache_key(), read(client, infra)).await
    }
}

impl Region {
    /// An old list serves for as long as a new one cannot be read.
    async fn get(
        &self,
        client: u64,
        read: impl Future<Output = Result<SkuCatalog, Problem>>,
    ) -> Result<Arc<SkuCatalog>, Problem> {
        let lock = {
            let mut reads = self.reads.lock();
            reads.retain(|_, lock| Arc::strong_count(lock) > 1);
            reads.entry(client).or_default().clone()
        };
        let _reading = lock.lock().await;
        let cached = self.catalog.lock().clone();
        if let Some((_, catalog)) = cached.as_ref().filter(|it| it.0.elapsed() < LIFETIME) {
            return Ok(catalog.clone());
        }
        self.refusals
            .lock()
            .retain(|_, at| at.elapsed() < REFUSAL_LIFETIME);
        let was_refused = self.refusals.lock().contains_key(&client);
        let result = if was_refused {
            Ok(SkuCatalog::forbidden())
        } else {
            read.await
        };
        match result.map(Arc::new) {
            Ok(none) if none.is_forbidden => {
                self.refusals
                    .lock()
                    .entry(client)
                    .or_insert_with(Instant::now);
                Ok(cached.map_or(none, |(_, old)| old))
            }
            Ok(new) => Ok(self.catalog.lock().insert((Instant::now(), new)).1.clone()),
            Err(problem) => cached.map(|(_, old)| old).ok_or(problem),
        }
    }
}

async fn read(client: &Client, infra: &Infra) -> Result<SkuCatalog, Problem> {
    let (subscription, region) = (
        Id::of_subscription(&infra.subscription),
        &infra.context.location,
    );
    let path = format!("{subscription}/providers/Microsoft.Compute/skus");
    let query = [("$filter", format!("location eq '{region}'"))];
    let catalog = match client.list(&path, API_VERSION, &query).await {
        Ok(skus) => SkuCatalog::new(skus),
        Err(error) if error.code == "AuthorizationFailed" => return Ok(SkuCatalog::forbidden()),
        Err(error) => {
            return Err(Problem::of_read(
                &format!("the VM sizes of {region}"),
                &error,
            ));
        }
    };
    if catalog.is_empty() {
        let message = format!(
            "Azure offers this subscription no VM size in {region}. Check the AzureCluster's spec.location."
        );
        return Err(Problem::new(Reason::InvalidSpec, message));
    }
    Ok(catalog)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The edition of the list that is served while Azure would give this one, or none.
    async fn served(region: &Region, edition: Option<i32>) -> Option<i32> {
        let mut catalog = SkuCatalog::default();
        catalog.fault_domains = edition;
        let outage = Problem::new(Reason::AzureUnavailable, "");
        let read = edition.map(|_| catalog).ok_or(outage);
        region.get(0, async { read }).await.ok()?.fault_domains
    }

    #[tokio::test(start_paused = true)]
    async fn a_list_in_constant_use_is_renewed_and_outlasts_an_outage() {
        let region = Region::default();
        assert_eq!(served(&region, None).await, None);
        assert_eq!(served(&region, Some(1)).await, Some(1));
        for (offered, expected) in [
            (Some(2), 1),
            (Some(2), 2),
            (None, 2),
            (None, 2),
            (Some(3), 3),
        ] {
            tokio::time::advance(LIFETIME / 2).await;
            assert_eq!(served(&region, offered).await, Some(expected));
        }
    }
}
