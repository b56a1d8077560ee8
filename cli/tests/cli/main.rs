//! Runs the real binary against the scripted server.

mod binary_formats;
mod bq_flags;
mod catalogue;
mod failures;
mod first_day;
mod fixture;
mod init;
mod insert;
mod invocation;
mod jobs;
mod load;
mod platforms;
mod query;
mod scripts;
mod shell;
mod sign_in;
mod text_formats;
#[cfg(unix)]
mod unix;
