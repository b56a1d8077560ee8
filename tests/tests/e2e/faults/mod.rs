//! What the driver does when the network or the service fails.

mod jobs;
mod limits;
mod mock;
mod seeded;
mod streams;
