//! How the library is linked.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // The driver manager exports the same names, and must not stand in for ours.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic");
    }
}
