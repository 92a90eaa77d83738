//! The real controllers, planners, engine and ARM client, in one process and on a paused clock. Azure is
//! simulated, and Kubernetes is in memory.

mod absence;
mod aks;
mod aso;
mod capacity;
mod company;
mod controllers;
mod cost;
mod crashes;
mod failures;
mod groups;
mod harness;
mod in_place;
mod landing_zone;
mod ledgers;
#[path = "../support/microsoft.rs"]
mod microsoft;
mod network_features;
mod ownership;
mod pacing;
mod pools;
mod power;
mod real_azure;
mod recovery;
mod schemas;
mod seeded;
mod sign_in;
mod tags;
mod updates;
mod upstream;
mod vm_features;
mod witnesses;
