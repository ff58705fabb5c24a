//! The late accessor (R7).

use std::sync::{Arc, PoisonError};

use super::sync::Mutex;

/// A slot that is filled after its readers were made. Clones share the slot.
pub struct Late<T>(Arc<Mutex<Option<Arc<T>>>>);

impl<T> Late<T> {
    /// Fills the slot, or replaces its value as a whole.
    pub fn set(&self, value: T) {
        // The old value is dropped after the lock is released.
        self.locked(|slot| slot.replace(Arc::new(value)));
    }

    /// The value of this moment. The lock is released before the caller uses it.
    pub fn get(&self) -> Option<Arc<T>> {
        self.locked(|slot| slot.clone())
    }

    /// The slot is whole at every instant, so a poisoned lock is still good.
    fn locked<R>(&self, access: impl FnOnce(&mut Option<Arc<T>>) -> R) -> R {
        access(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T> Default for Late<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(None)))
    }
}

impl<T> Clone for Late<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
