//! ggml's worker threads. Without a pool, it starts new ones for every pass.

use super::{cpu::backend, sys};
use std::cell::RefCell;
use std::rc::{Rc, Weak};

pub(super) struct Pool {
    pub raw: sys::ggml_threadpool_t,
    pub threads: i32,
}

thread_local! {
    static LATEST: RefCell<Weak<Pool>> = const { RefCell::new(Weak::new()) };
}

impl Pool {
    /// The contexts of one thread never run at once, so they share their workers.
    pub fn shared(threads: i32) -> Rc<Self> {
        LATEST.with_borrow_mut(|latest| {
            let pool = latest.upgrade().filter(|pool| pool.threads == threads);
            let pool = pool.unwrap_or_else(|| Rc::new(Self::new(threads)));
            *latest = Rc::downgrade(&pool);
            pool
        })
    }

    fn new(threads: i32) -> Self {
        // SAFETY: the parameters are plain values, and are copied.
        let raw = unsafe {
            let mut params = sys::ggml_threadpool_params_default(threads);
            // The workers spin for a moment, which bridges two passes, and then sleep.
            params.poll = 1;
            (backend().new_pool)(&mut params)
        };
        Self { raw, threads }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: every context holds an `Rc` of its pool, so none is left.
        unsafe { (backend().free_pool)(self.raw) }
    }
}
