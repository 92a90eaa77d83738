//! Locking that outlives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Our locks guard caches and bookkeeping that can be rebuilt, so one task's panic is no reason
/// to stop every other cluster.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
