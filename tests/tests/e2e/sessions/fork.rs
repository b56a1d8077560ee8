//! The blocking API after a real `fork`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ::fork::{Fork, fork, waitpid};
use bigquery_conformance::server::Fate;
use bigquery_driver::ErrorKind;

use super::blocking::{connect, read_ids};
use super::*;
use crate::harness::{PATHS, assert_counts_up, assert_error, child_case, run_in_child};

const LARGE: &str = "SELECT * FROM large ORDER BY id";
const COUNT: usize = 50_000;

fn in_fork(work: impl FnOnce()) {
    match fork().unwrap() {
        Fork::Parent(child) => assert_eq!(waitpid(child).unwrap(), 0, "the forked child failed"),
        Fork::Child => std::process::exit(catch_unwind(AssertUnwindSafe(work)).is_err().into()),
    }
}

#[test]
fn a_forked_child_works_and_leaves_the_parent_unharmed() {
    // A fork copies the locks that other tests hold, so it needs a process without them.
    let Some(options) = child_case() else {
        for (options, _) in PATHS {
            let test = "sessions::fork::a_forked_child_works_and_leaves_the_parent_unharmed";
            run_in_child(test, options, &[]);
        }
        return;
    };
    let options = format!("{options}&buffer_bytes=65536");
    let server = server().page_rows(2000).message_rows(2000);
    server.on(LARGE, ids(COUNT));
    let url = format!("{}&{options}", server.url());
    let (plain, staged) = (connect(&server, &options), connect(&server, &options));
    staged.execute(TEMP, &[]).unwrap();
    let tx = staged.begin().unwrap();
    tx.execute(WRITE, &[]).unwrap();
    let mut inherited = Some((plain.execute_select(LARGE, &[]).unwrap(), tx, staged));

    in_fork(|| {
        let (mut rows, tx, staged) = inherited.take().unwrap();
        assert_error(read_ids(&mut rows), ErrorKind::Closed, "forked from");
        assert_error(tx.execute(WRITE, &[]), ErrorKind::Closed, "forked from");
        assert_error(tx.commit(), ErrorKind::Closed, "forked from");
        assert_error(
            staged.execute(SQL, &[]),
            ErrorKind::SessionLost,
            "forked from",
        );
        drop((rows, staged));
        let fresh = bigquery_driver::blocking::connect(&url).unwrap();
        let read = || {
            for conn in [&plain, &fresh] {
                let mut rows = conn.execute_select(LARGE, &[]).unwrap();
                assert_counts_up(&read_ids(&mut rows).unwrap(), COUNT);
            }
        };
        read();
        in_fork(read);
        plain.execute(OTHER_WRITE, &[]).unwrap();
        plain.close().unwrap();
    });

    let (mut rows, tx, staged) = inherited.unwrap();
    assert_counts_up(&read_ids(&mut rows).unwrap(), COUNT);
    plain.execute(OTHER_WRITE, &[]).unwrap();
    tx.commit().unwrap();
    staged.close().unwrap();
    assert_eq!(
        in_session(&server),
        [OPEN, TEMP, BEGIN, WRITE, COMMIT, ABORT]
    );
    assert_eq!(server.fates(OTHER_WRITE), [Fate::Autocommitted; 2]);
}
