//! End-to-end tests of the driver and its front ends.
