//! The real planners, engine and ARM client against simulated Azure, in one process and on a
//! paused clock. Only Kubernetes is left out: `harness` keeps the objects and plays the controllers.

mod crashes;
mod failures;
mod harness;
mod ownership;
mod pacing;
mod seeded;
mod sign_in;
mod updates;
