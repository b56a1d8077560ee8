//! What the drivers share, where no driver's own tests can see it.

mod jdbc_keys;
mod routines;
mod stack;
