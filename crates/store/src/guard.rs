//! The guard that a store returns for a run's lock or for a subscription, and the wake-ups that come with it.

use std::sync::Arc;

/// Holds a run's lock, or keeps listening to the queue, until this is dropped or its process dies. Child processes do
/// not inherit it.
pub struct StoreGuard {
    wakeups: Wakeups,
    _held: Box<dyn Send + Sync>,
}

impl StoreGuard {
    /// Dropping `held` must release the lock. `recv` implements [`Wakeups::recv`].
    pub(crate) fn new(held: impl Send + Sync + 'static, recv: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { wakeups: Wakeups(Arc::new(recv)), _held: Box::new(held) }
    }

    pub fn wakeups(&self) -> Wakeups {
        self.wakeups.clone()
    }
}

/// The wake-ups of a guard, for one thread to wait on. Keeping this does not keep the lock.
#[derive(Clone)]
pub struct Wakeups(Arc<dyn Fn() -> bool + Send + Sync>);

impl Wakeups {
    /// Blocks until the next wake-up; several may arrive as one. Returns false once the guard has been dropped.
    pub fn recv(&self) -> bool {
        (self.0)()
    }
}
