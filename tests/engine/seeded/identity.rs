//! How the provider signs in. Certificates are left out: their assertions go by the real clock.

use azure_sim::{CLIENT_ID, FEDERATED_SUBJECT};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use capz::arm::{Proof, Secret};
use fastrand::Rng;
use serde_json::json;
use tempfile::NamedTempFile;

use crate::harness::World;

pub enum Identity {
    /// With a secret that Entra has, and the Secret does not have yet.
    ServicePrincipal(Option<String>),
    Workload {
        _token: NamedTempFile,
    },
    Managed,
}

impl Identity {
    pub fn draw(rng: &mut Rng, world: &World) -> Self {
        let mut proof = world.store.proof.lock().unwrap();
        match rng.u8(..4) {
            0 => {
                let claims = json!({ "sub": FEDERATED_SUBJECT, "aud": ["api://AzureADTokenExchange"], "exp": 4_000_000_000_u64 });
                let parts = [json!({ "alg": "RS256" }), claims, json!(0)];
                let parts = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
                let file = NamedTempFile::new().unwrap();
                std::fs::write(&file, parts.join(".")).unwrap();
                *proof = Proof::TokenFile(file.path().into());
                Self::Workload { _token: file }
            }
            1 => {
                *proof = Proof::ManagedIdentity;
                Self::Managed
            }
            _ => Self::ServicePrincipal(None),
        }
    }

    /// Ends every token. A secret is rotated in two steps, between which sign-in fails.
    pub fn disturb(&mut self, rng: &mut Rng, world: &World) {
        world.sim.expire_tokens();
        match self {
            Self::ServicePrincipal(pending @ None) if rng.bool() => {
                let secret = format!("secret{}", rng.u32(..));
                world.sim.set_secret(CLIENT_ID, Some(&secret)).unwrap();
                *pending = Some(secret);
            }
            _ => self.mend(world),
        }
    }

    pub fn mend(&mut self, world: &World) {
        if let Self::ServicePrincipal(pending) = self
            && let Some(secret) = pending.take()
        {
            *world.store.proof.lock().unwrap() = Proof::ClientSecret(Secret::new(secret));
        }
    }
}
