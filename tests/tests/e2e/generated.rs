//! The checked-in gRPC messages are what their `.proto` file gives.

use std::{env, fs, path::Path};

#[test]
fn generated_messages_match_the_proto_file() {
    let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("../driver");
    let descriptors = protox::compile(["storage.proto"], [driver.join("proto")]).unwrap();
    let output = tempfile::tempdir().unwrap();
    let mut config = prost_build::Config::new();
    config.bytes(["."]).out_dir(output.path());
    config.compile_fds(descriptors).unwrap();
    let generated = fs::read_to_string(output.path().join("storage.rs")).unwrap();

    let checked_in = driver.join("src/storage/proto.rs");
    if env::var_os("UPDATE_GENERATED").is_some_and(|value| value == "1") {
        fs::write(&checked_in, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(checked_in)
            .unwrap()
            .lines()
            .eq(generated.lines()),
        "proto.rs is stale: run `UPDATE_GENERATED=1 cargo test -p bigquery-tests generated`"
    );
}
