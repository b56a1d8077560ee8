use bigquery_conformance::server::{Call, Fault, Outcome, ids};
use bigquery_driver::OPTIONS;

use crate::fixture::{FORMATS, SQL, bare, bqsql, query, run, run_with_input, serving};

#[test]
fn a_small_query_is_one_request_and_a_table() {
    let server = serving(ids(1));
    let table = run(bare(&server).args(["--url", &server.url(), "query", SQL])).ok();
    assert_eq!(table, "+----+\n| id |\n+----+\n|  0 |\n+----+\n");
    assert_eq!(server.calls(), [Call::Query]);
}

#[test]
fn flags_go_anywhere_and_override_the_url() {
    let server = serving(ids(5));
    let url = format!("{}&location=US&max_rows=4", server.url());
    let mut command = bare(&server);
    command.env("BIGQUERY_URL", "not a URL");
    command.args(["--format=csv", "--location", "EU", "query", SQL]);
    command.args(["--max_rows", "2", "--url", &url]);
    assert_eq!(run(&mut command).ok(), "id\n0\n1\n");
    assert_eq!(server.requests(Call::Query)[0].body["location"], "EU");
}

#[test]
fn flags_alone_need_no_url() {
    let server = serving(ids(1));
    let mut command = bare(&server);
    command.args(["--project", &server.project(), "--auth", "none"]);
    command.args(["--endpoint", server.endpoint()]);
    command.args(["--storage_endpoint", server.storage_endpoint()]);
    let csv = run(command.args(["query", "--format", "csv", SQL])).ok();
    assert_eq!(csv, "id\n0\n");
}

#[test]
fn help_lists_each_option_that_is_no_secret() {
    let server = serving(ids(1));
    let help = run(&mut bqsql(&server, &["--help"])).ok();
    for option in OPTIONS {
        let flag = format!("--{}", option.key);
        let mut words = help.split([' ', '[', ']']);
        assert_eq!(words.any(|word| word == flag), !option.secret, "{flag}");
    }
    assert!(!help.contains(server.endpoint()));
}

#[test]
fn sql_may_start_with_a_comment() {
    let server = serving(ids(1));
    for sql in ["-- a = b\nSELECT 1", "--format\nSELECT 2", "--\r\nSELECT 3"] {
        let forms: [&[&str]; 2] = [
            &["query", sql, "--format", "csv"],
            &["query", "--format", "csv", "--", sql],
        ];
        for args in forms {
            assert_eq!(run(&mut bqsql(&server, args)).ok(), "id\n0\n");
        }
        assert_eq!(server.runs(sql), 2);
    }
}

#[test]
fn sql_comes_from_standard_input() {
    let server = serving(ids(1));
    let piped = |input: &[u8]| run_with_input(&mut bqsql(&server, &["query"]), input);
    piped("\u{feff}SELECT 'é'\n".as_bytes()).ok();
    piped(b"SELECT '\xe9'").fails(1, "not UTF-8");
    piped(b"\xff\xfeS\0E").fails(1, "not UTF-8");
    piped(&vec![b' '; 10_000_001]).fails(1, "longer than 10 MB");
    piped(b" \n").fails(2, "SQL");
    assert_eq!((server.runs("SELECT 'é'"), server.calls().len()), (1, 1));
}

#[test]
fn statements_without_rows_report_on_standard_error() {
    let cases = [
        (
            "DELETE t WHERE a",
            Outcome::delete(1),
            "DELETE: 1 row affected\n",
        ),
        (
            "MERGE t USING u ON a WHEN MATCHED THEN DELETE",
            Outcome::merge(1, 2, 3),
            "MERGE: 6 rows affected (1 inserted, 2 updated, 3 deleted)\n",
        ),
        (
            "CREATE TABLE t (a INT64)",
            Outcome::ddl("CREATE_TABLE").schema("a INT64"),
            "CREATE TABLE: done\n",
        ),
    ];
    for (sql, outcome, report) in cases {
        let server = serving(outcome);
        for format in FORMATS {
            let ended = run(&mut bqsql(&server, &["query", "--format", format, sql]));
            assert_eq!((ended.code, ended.stderr.as_str()), (Some(0), report));
            assert_eq!(ended.stdout, b"");
        }
    }
}

#[test]
fn a_script_prints_its_last_result_when_asked() {
    let server = serving(Outcome::script([
        (SQL, ids(3).into()),
        (SQL, ids(1).into()),
    ]));
    let args = [
        "query",
        "--format",
        "csv",
        "--last_result",
        "SELECT 1; SELECT 2",
    ];
    assert_eq!(run(&mut bqsql(&server, &args)).ok(), "id\n0\n");
}

#[test]
fn a_session_is_ended_whatever_happens_in_it() {
    let failure = Outcome::failure(400, "invalidQuery", "boom");
    for (outcome, can_be_read, code) in [
        (ids(1).into(), true, 0),
        (failure, true, 1),
        (ids(1500).into(), false, 1),
    ] {
        let server = serving(outcome);
        if !can_be_read {
            server.hook(|request| {
                let is_later_page = request.param("pageToken").or(request.param("startIndex"));
                is_later_page.map(|_| Fault::error(403, "accessDenied", "no"))
            });
        }
        let ended = run(&mut bqsql(
            &server,
            &["query", "--session", "true", "--format", "csv", SQL],
        ));
        assert_eq!(ended.code, Some(code), "{}", ended.stderr);
        assert!(server.sessions()[0].ended);
    }
}

#[test]
fn warnings_are_escaped_and_stay_out_of_the_data() {
    let server = serving(Outcome::rows(ids(1)).warning("odd\x1b[2J"));
    let ended = run(&mut query(&server, "csv", "auto"));
    assert_eq!((ended.code, &ended.stdout[..]), (Some(0), &b"id\n0\n"[..]));
    assert_eq!(ended.stderr, "warning: odd\\u001b[2J\n");
}

#[test]
fn wrong_usage_exits_2_and_sends_nothing() {
    let server = serving(ids(1));
    let cases: [(&[&str], &str); 6] = [
        (&[], "Usage"),
        (&["quary"], "'query'"),
        (&["query", "--formt=csv"], "'--format'"),
        (&["query", "--format", "xml", SQL], "'xml'"),
        (&["query", "--max_rows", "few", SQL], "whole number"),
        (&["insert", "t", "a", "b"], "unexpected argument"),
    ];
    for (args, cause) in cases {
        assert_eq!(run(&mut bqsql(&server, args)).fails(2, cause).stdout, b"");
    }
    let projectless = ["--auth=none", "--api", server.endpoint(), "query", SQL];
    run(bare(&server).args(projectless)).fails(1, "no project");
    assert_eq!(server.calls(), []);
}

#[test]
fn a_misplaced_secret_is_neither_shown_nor_sent() {
    let server = serving(ids(1));
    let url = format!("{}&access_token=hunter2", server.url());
    let (mistyped, broken) = (format!("--uri={url}"), format!("{url}&max_rows=x"));
    let cases: [(&[&str], i32); 9] = [
        (&[&url, "query", SQL], 2),
        (&["query", &url], 2),
        (&["query", SQL, &url], 2),
        (&["query", &mistyped], 2),
        (&["query", "--format", &url], 2),
        (&["query", "--location", &url, SQL], 2),
        (&["query", "--access_token", "hunter2"], 2),
        (&["query", "--private_key=a\nhunter2"], 2),
        (&["query", "--url", &broken, SQL], 1),
    ];
    for (args, code) in cases {
        let ended = run(&mut bqsql(&server, args)).fails(code, "error");
        assert!(!ended.stderr.contains("hunter2"), "{}", ended.stderr);
    }
    assert_eq!(server.calls(), []);
}
