//! The scripted server, seen through a plain hyper client and the generated gRPC client.

mod client;
mod prepared;
mod recordings;
mod rest;
mod sessions;
mod sign_in;
mod storage;
