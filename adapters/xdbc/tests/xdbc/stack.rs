//! The libraries run on their caller's thread, whose stack is 1 MiB on Windows.

use bigquery_driver::SqlType;
use bigquery_xdbc::escapes::Translated;

#[test]
fn the_deepest_escape_and_type_fit_a_small_stack() {
    let nested = |open: &str, core: &str, close: &str, depth| {
        format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
    };
    let work = move || {
        let escapes = |depth| Translated::new(&nested("{fn ABS(", "1", ")}", depth));
        assert!(escapes(200).is_ok() && escapes(201).is_err());
        let deepest = nested("STRUCT<a ", "INT64", ">", SqlType::MAX_NESTING);
        assert_eq!(deepest.parse::<SqlType>().unwrap().to_string(), deepest);
    };
    // What macOS gives a thread other than the main one.
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    thread.spawn(work).unwrap().join().unwrap();
}
