//! All that one simulated Azure holds, and the passing of its time.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use crate::arm::{self, operations::Operations, throttle::Buckets};
use crate::clock::Clock;
use crate::drives::Drives;
use crate::entra::Directory;
use crate::faults::Faults;
use crate::journal::Journal;
use crate::store::Store;
use crate::{Chance, Config, SUBSCRIPTION, Switches};

pub struct World {
    pub base_url: String,
    pub seed: u64,
    pub switches: Switches,
    pub clock: Clock,
    /// The clock's last reading; while operations are being finished, the end of each in turn.
    pub now: Duration,
    pub rng: fastrand::Rng,
    pub directory: Directory,
    /// Resource groups by key.
    pub groups: BTreeMap<String, arm::groups::Group>,
    /// Role assignments by key.
    pub assignments: BTreeMap<String, Value>,
    pub store: Store,
    pub drives: Drives,
    pub operations: Operations,
    pub buckets: Buckets,
    pub replicas: arm::replication::Replicas,
    pub faults: Faults,
    pub journal: Journal,
    /// How many public addresses have been handed out.
    pub public_addresses: u32,
}

impl World {
    pub fn new(config: Config) -> Self {
        let mut rng = fastrand::Rng::with_seed(config.seed);
        let mut world = Self {
            clock: Clock::new(&config),
            base_url: config.base_url.trim_end_matches('/').to_owned(),
            seed: config.seed,
            switches: Switches::default(),
            now: Duration::ZERO,
            directory: Directory::new(format!("admin-{:032x}", rng.u128(..))),
            rng,
            groups: BTreeMap::new(),
            assignments: BTreeMap::new(),
            store: Store::default(),
            drives: Drives::new(config.disks.clone()),
            operations: Operations::default(),
            buckets: Buckets::default(),
            replicas: Default::default(),
            faults: Faults::default(),
            journal: Journal::default(),
            public_addresses: 0,
        };
        world.furnish();
        world.switches = config.switches;
        world
    }

    /// Creates what the published cluster templates expect to exist.
    fn furnish(&mut self) {
        let group = format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/capz-ci");
        let identities =
            format!("{group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities");
        for path in [group, format!("{identities}/cloud-provider-user-identity")] {
            arm::as_admin(
                self,
                "PUT",
                &path,
                Some(json!({ "location": "westeurope" })),
            );
        }
        self.directory.replicate();
        self.journal = Journal::default();
    }

    /// Finishes, in order, the operations whose time has come.
    pub fn catch_up(&mut self) {
        let now = self.clock.read().max(self.now);
        while let Some((due, name)) = self.operations.pop_due(now) {
            self.now = due;
            arm::operations::finish(self, &name);
        }
        self.now = now;
        self.operations.forget_old(now);
    }

    pub fn settle(&mut self) {
        while let Some(last) = self.operations.last_due() {
            self.clock.skip(last.saturating_sub(self.now));
            self.catch_up();
        }
    }

    /// The client id that a token was issued to, if an AKS cluster would accept the token now.
    pub fn review_token(&self, token: &str) -> Option<&str> {
        let now = self.clock.unscaled(self.now);
        self.directory.holder_for_aks(token, now)
    }

    pub fn guid(&mut self) -> String {
        uuid::Builder::from_random_bytes(self.rng.u128(..).to_le_bytes())
            .into_uuid()
            .to_string()
    }

    pub fn happens(&mut self, chance: Chance) -> bool {
        match chance {
            Chance::Never => false,
            Chance::Sometimes => self.rng.u8(..4) == 0,
            Chance::Always => true,
        }
    }

    /// The date of a moment, as Compute writes it.
    pub fn date(&self, at: Duration) -> String {
        format!("{:.7}", self.clock.date(at)).replace('Z', "+00:00")
    }

    /// A number that depends only on the seed and `text`: an order that is arbitrary but steady.
    pub fn rank(&self, text: &str) -> u64 {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        fastrand::Rng::with_seed(text.bytes().fold(self.seed, mix)).u64(..)
    }
}
