//! One runtime for each process, and values that belong to it.

use std::sync::OnceLock;

use tokio::runtime::{Builder, Runtime};

use crate::{Error, ErrorKind, Result};

/// A forked child inherits a runtime without its threads, and so adds one of its own. No lock
/// guards the chain, since another thread might hold it at the fork.
struct Generation {
    process: u32,
    runtime: Result<Runtime>,
    next: OnceLock<Box<Generation>>,
}

static FIRST: OnceLock<Box<Generation>> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct Home {
    process: u32,
    runtime: &'static Runtime,
}

impl Home {
    pub fn current() -> Result<Self> {
        let process = std::process::id();
        let start = || {
            let mut builder = Builder::new_multi_thread();
            let runtime = builder
                .thread_name("bigquery-driver")
                .enable_io()
                .enable_time()
                .build();
            let failed = |why| {
                Error::new(
                    ErrorKind::Other,
                    format!("the driver's threads can't start: {why}"),
                )
            };
            Box::new(Generation {
                process,
                runtime: runtime.map_err(failed),
                next: OnceLock::new(),
            })
        };
        let mut generation = FIRST.get_or_init(|| {
            // The threads never end, but a driver manager unloads a library after its last
            // connection, and the JVM with its class loader.
            bigquery_os::stay_loaded();
            start()
        });
        // Only the last can be this process's: a dead ancestor's id may have been used again.
        while generation.process != process || generation.next.get().is_some() {
            generation = generation.next.get_or_init(start);
        }
        Ok(Self {
            process,
            runtime: generation.runtime.as_ref().map_err(Error::clone)?,
        })
    }

    pub fn is_here(self) -> bool {
        self.process == std::process::id()
    }

    /// Tokio's own `block_on` panics inside another runtime, and that runtime's task budget must
    /// not apply, because its scheduler can't run meanwhile to refill it.
    pub fn block_on<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        if !self.is_here() {
            let message = "this belongs to the process that this one was forked from";
            return Err(Error::new(ErrorKind::Closed, message));
        }
        let _inside = self.runtime.enter();
        pollster::block_on(tokio::task::coop::unconstrained(work))
    }

    /// Drops `value` where it can start its clean-up. In a forked child that would touch the
    /// parent's sockets and session, so there it is forgotten.
    pub fn dispose<T>(self, value: T) {
        if self.is_here() {
            let _inside = self.runtime.enter();
            drop(value);
        } else {
            std::mem::forget(value);
        }
    }
}
