//! The guard that a store returns for a run's lock or for a subscription, and the wake-ups that come with it.

use std::sync::Arc;

/// Holds a run's lock, or keeps listening to the queue, until this is dropped or its process dies. Child processes do
/// not inherit it.
pub struct StoreGuard {
    wakeups: Wakeups,
    _release_on_drop: Box<dyn Send + Sync>,
}

impl StoreGuard {
    /// Dropping `held` must release the lock. `recv` implements [`Wakeups::recv`].
    pub(crate) fn new(held: impl Send + Sync + 'static, recv: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { wakeups: Wakeups(Arc::new(recv)), _release_on_drop: Box::new(held) }
    }

    pub fn wakeups(&self) -> Wakeups {
        self.wakeups.clone()
    }
}

/// A wake-up says that there may be something new in the store, such as a command or a job. One thread waits for them.
/// Keeping this does not keep the lock.
#[derive(Clone)]
pub struct Wakeups(Arc<dyn Fn() -> bool + Send + Sync>);

impl Wakeups {
    /// Blocks until the next wake-up; several may arrive as one. Returns false once the guard has been dropped.
    pub fn recv(&self) -> bool {
        (self.0)()
    }
}
