//! What differs between systems: paths, shells, and how text is saved.

use std::fs;

use bigquery_conformance::server::{Server, Table, ids, row};

use crate::fixture::{SQL, bqsql, query, run, run_with_input, serving};

#[test]
fn sql_may_be_saved_as_powershell_saves_it() {
    let (server, sql) = (serving(ids(1)), "SELECT 'é😀'\r\nFROM t");
    let saved = format!("\u{feff}{sql}");
    let saved = Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes));
    run_with_input(&mut bqsql(&server, &["query"]), &saved).ok();
    assert_eq!(server.runs(sql), 1);
}

#[test]
fn a_load_expands_the_wildcards_that_no_shell_has() {
    let folder = tempfile::Builder::new().prefix("é [1]").tempdir().unwrap();
    for (name, id) in [("b.csv", 2), ("a.csv", 1), (".a.csv", 3), ("c.txt", 4)] {
        fs::write(folder.path().join(name), format!("id\n{id}\n")).unwrap();
    }
    let server = Server::start();
    server.table("d.t", Table::new("id INT64", []));
    let load = |pattern| run(bqsql(&server, &["load", "d.t"]).arg(folder.path().join(pattern)));
    load("*.tsv").fails(1, "*.tsv");
    load("*.csv").fails(0, "2 rows loaded");
    assert_eq!(server.rows("d.t"), [row![1], row![2]]);
}

#[test]
fn a_wildcard_may_stand_for_folders() {
    let folder = tempfile::tempdir().unwrap();
    for (day, name, id) in [("2", "a.csv", 2), ("1", "a.csv", 1), ("3", "b.csv", 3)] {
        let day = folder.path().join(day);
        fs::create_dir(&day).unwrap();
        fs::write(day.join(name), format!("id\n{id}\n")).unwrap();
    }
    fs::write(folder.path().join("4"), "no folder").unwrap();
    let server = Server::start();
    server.table("d.t", Table::new("id INT64", []));
    run(bqsql(&server, &["load", "d.t", "?/a.csv"]).current_dir(&folder)).fails(0, "2 rows loaded");
    assert_eq!(server.rows("d.t"), [row![1], row![2]]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_unicode_fails_only_a_load_that_it_matches() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let folder = tempfile::tempdir().unwrap();
    for name in [&b"a.csv"[..], b"caf\xe9.csv"] {
        fs::write(folder.path().join(OsStr::from_bytes(name)), "id\n1\n").unwrap();
    }
    let server = Server::start();
    server.table("d.t", Table::new("id INT64", []));
    let load = |pattern| run(bqsql(&server, &["load", "d.t", pattern]).current_dir(&folder));
    load("*.csv").fails(1, "can't read caf");
    load("?.csv").fails(0, "1 row loaded");
    assert_eq!(server.rows("d.t"), [row![1]]);
}

#[test]
fn output_may_go_to_the_null_device() {
    let server = serving(ids(1));
    let device = if cfg!(windows) { "NUL" } else { "/dev/null" };
    let printed = run(query(&server, "csv", "auto").args(["--output", device])).ok();
    assert_eq!((printed.as_str(), server.runs(SQL)), ("", 1));
}

#[cfg(windows)]
#[test]
fn a_file_that_another_program_holds_is_refused_before_the_query() {
    use std::os::windows::fs::OpenOptionsExt;

    let (server, folder) = (serving(ids(1)), tempfile::tempdir().unwrap());
    let path = folder.path().join("rows.csv");
    fs::write(&path, "old").unwrap();
    let held = fs::File::options().read(true).share_mode(0).open(&path);
    run(query(&server, "csv", "auto").arg("--output").arg(&path)).fails(1, "os error 32");
    assert_eq!(server.runs(SQL), 0);
    drop(held);
    run(query(&server, "csv", "auto").arg("--output").arg(&path)).ok();
    assert_ne!(fs::read_to_string(path).unwrap(), "old");
}
