//! Turns Google credentials into fresh request headers.
