use std::sync::Arc;

/// The sole right to coordinate a run, until this is dropped or its process dies. Children do not inherit it.
pub struct StoreGuard {
    wakeups: Wakeups,
    _held: Box<dyn Send + Sync>,
}

impl StoreGuard {
    /// `held` frees the run when it is dropped. `recv` does what [`Wakeups::recv`] says.
    pub(crate) fn new(held: impl Send + Sync + 'static, recv: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { wakeups: Wakeups(Arc::new(recv)), _held: Box::new(held) }
    }

    pub fn wakeups(&self) -> Wakeups {
        self.wakeups.clone()
    }
}

/// For one thread to wait on. It does not keep the run held.
#[derive(Clone)]
pub struct Wakeups(Arc<dyn Fn() -> bool + Send + Sync>);

impl Wakeups {
    /// Blocks until the run is woken; several wake-ups may come as one. Gives false once the guard is gone.
    pub fn recv(&self) -> bool {
        (self.0)()
    }
}
