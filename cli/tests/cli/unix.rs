//! Terminals and signals.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use bigquery_conformance::server::{Call, Fate, Fault, Outcome, Server, Table, ids, row};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};

use crate::fixture::{Ended, SQL, bqsql, query, run, serving};

/// The side that a person sees, and the side that a program gets.
pub fn terminal() -> (File, File) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&screen, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&screen).unwrap();
    pty::unlockpt(&screen).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let device = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    (screen.into(), device.into())
}

/// Each with its exit code.
const STOPS: [(Signal, i32); 3] = [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)];

pub fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

pub fn press_ctrl_c(child: &Child) {
    send(child, Signal::INT);
}

/// Starts the command with SIGHUP ignored or not, whatever the tests were started with.
fn with_hangup(command: &Command, handling: &str) -> Command {
    let mut wrapped = Command::new("env");
    // Only GNU's env can undo an ignored signal.
    if cfg!(target_os = "linux") {
        wrapped.arg(format!("--{handling}-signal=HUP"));
    } else if handling == "ignore" {
        wrapped.args(["sh", "-c", r#"trap '' HUP; exec "$@""#, "sh"]);
    }
    wrapped.arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    wrapped.stdin(Stdio::null());
    wrapped.stdout(Stdio::piped()).stderr(Stdio::piped());
    wrapped
}

pub fn stoppable(server: &Server, args: &[&str]) -> Command {
    with_hangup(&bqsql(server, args), "default")
}

/// The id of the one job that was asked to stop.
pub fn cancelled_job(server: &Server) -> String {
    let cancels = server.requests(Call::CancelJob);
    assert_eq!(cancels.len(), 1);
    cancels[0].path.rsplit('/').nth(1).unwrap().to_owned()
}

#[test]
fn a_terminal_gets_no_control_characters() {
    let server = serving(Table::new("s STRING", [row!["\x1b[2J\u{9b}\u{202e}end"]]));
    for format in ["table", "csv", "json", "jsonl"] {
        let (screen, device) = terminal();
        run(query(&server, format, "auto").stdout(device.try_clone().unwrap())).ok();
        let mut lines = BufReader::new(screen).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains("end")).unwrap();
        assert!(line.contains(r"\u001b[2J\u009b\u202eend"), "{line:?}");
    }
}

#[test]
fn a_terminal_is_refused_binary_formats_before_anything_runs() {
    let server = serving(ids(1));
    for format in ["arrow", "parquet"] {
        let (_screen, device) = terminal();
        run(query(&server, format, "auto").stdout(device)).fails(2, "terminal");
    }
    assert_eq!(server.calls(), []);
}

#[tokio::test]
async fn a_signal_cancels_the_job_names_it_and_cuts_the_output() {
    let cases = [
        (SQL, Outcome::rows(ids(1)), "cancelled"),
        ("DELETE t WHERE a", Outcome::delete(1), "may have committed"),
    ];
    for (sql, outcome, report) in cases {
        for (signal, code) in STOPS {
            let server = serving(outcome.clone().until_cancelled());
            let mut query = stoppable(&server, &["query", "--format=jsonl", sql]);
            let child = query.spawn().unwrap();
            server.wait_until(|server| server.runs(sql) == 1).await;
            send(&child, signal);
            let ended = Ended::from(child.wait_with_output().unwrap()).fails(code, report);
            assert_eq!(ended.fails(code, &cancelled_job(&server)).stdout, b"{");
        }
    }
}

#[tokio::test]
async fn sigterm_cancels_a_load_a_copy_and_an_extract() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rows.csv"), "id\n1\n").unwrap();
    for line in [
        "load d.t rows.csv",
        "cp d.t d.u",
        "extract d.t gs://b/t.csv",
    ] {
        let server = Server::start();
        server.table("d.t", ids(1));
        server.data_job(Outcome::done().until_cancelled());
        let mut command = stoppable(&server, &Vec::from_iter(line.split(' ')));
        let child = command.current_dir(&folder).spawn().unwrap();
        server
            .wait_until(|server| server.calls().contains(&Call::GetJob))
            .await;
        send(&child, Signal::TERM);
        Ended::from(child.wait_with_output().unwrap()).fails(143, &cancelled_job(&server));
    }
}

#[tokio::test]
async fn a_signal_ends_wait_and_names_the_job_that_runs_on() {
    let server = serving(Outcome::done().until_cancelled());
    let job = run(&mut bqsql(&server, &["query", "--nosync", SQL])).ok();
    let looks = server.calls().len();
    let child = stoppable(&server, &["wait", job.trim()]).spawn().unwrap();
    server
        .wait_until(|server| server.calls().len() > looks + 1)
        .await;
    send(&child, Signal::TERM);
    Ended::from(child.wait_with_output().unwrap()).fails(143, job.trim());
    assert_eq!(server.requests(Call::CancelJob).len(), 0);
}

/// `timeout` signals both the process and its group, and a terminal's shell repeats the SIGHUP.
#[tokio::test]
async fn only_ctrl_c_cuts_the_wait_for_a_cancel_short() {
    let server = serving(Outcome::rows(ids(1)).until_cancelled());
    server.fault(Call::CancelJob, Fault::Delay(Duration::from_secs(1)));
    let child = stoppable(&server, &["query", "--job_id=slow", SQL])
        .spawn()
        .unwrap();
    server.wait_until(|server| server.runs(SQL) == 1).await;
    send(&child, Signal::TERM);
    server
        .wait_until(|server| server.calls().contains(&Call::CancelJob))
        .await;
    send(&child, Signal::TERM);
    send(&child, Signal::HUP);
    Ended::from(child.wait_with_output().unwrap()).fails(143, "(job slow)");
}

#[tokio::test]
async fn a_signal_leaves_no_partial_file() {
    for (signal, code) in STOPS {
        let folder = tempfile::tempdir().unwrap();
        let files = || std::fs::read_dir(&folder).unwrap().count();
        let server = serving(ids(10)).page_rows(2);
        server.always(Call::TableData, Fault::Stall);
        server.always(Call::GetQueryResults, Fault::Stall);
        let args = ["query", "--read_api=rest", "--output=rows.csv"];

        let mut reading = stoppable(&server, &args);
        let child = reading.arg(SQL).current_dir(&folder).spawn().unwrap();
        server.wait_until(|server| server.calls().len() > 1).await;
        assert_eq!(files(), 1);
        send(&child, signal);
        Ended::from(child.wait_with_output().unwrap()).fails(code, "error: ");
        assert_eq!(files(), 0);

        // This one is blocked on its input, and can't unwind.
        let (_screen, device) = terminal();
        let mut blocked = stoppable(&server, &args);
        let mut child = blocked.stdin(device).current_dir(&folder).spawn().unwrap();
        child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(files(), 1);
        send(&child, signal);
        assert_eq!((child.wait().unwrap().code(), files()), (Some(code), 0));
    }
}

#[tokio::test]
async fn a_hangup_stays_ignored_under_nohup() {
    let server = serving(ids(1));
    server.fault(Call::Query, Fault::Delay(Duration::from_millis(500)));
    let mut command = with_hangup(&query(&server, "csv", "auto"), "ignore");
    let child = command.spawn().unwrap();
    server.wait_until(|server| !server.calls().is_empty()).await;
    send(&child, Signal::HUP);
    assert_eq!(
        Ended::from(child.wait_with_output().unwrap()).ok(),
        "id\n0\n"
    );
}

#[tokio::test]
async fn a_closed_terminal_ends_a_query_or_the_shell_in_good_order() {
    for args in [&["query", SQL][..], &["shell", "--location=US"]] {
        let server = serving(Outcome::rows(ids(1)).until_cancelled());
        let (mut screen, device) = terminal();
        let home = tempfile::tempdir().unwrap();
        let mut child = stoppable(&server, args)
            .env("BQSQL_CONFIG_DIR", home.path())
            .stdin(device.try_clone().unwrap())
            .stdout(device.try_clone().unwrap())
            .stderr(device)
            .spawn()
            .unwrap();
        writeln!(screen, "{SQL};").unwrap();
        server.wait_until(|server| server.runs(SQL) == 1).await;
        drop(screen);
        send(&child, Signal::HUP);
        assert_eq!(child.wait().unwrap().code(), Some(129));
        assert_eq!(server.requests(Call::CancelJob).len(), 1);
        let ended = Vec::from_iter(server.sessions().iter().map(|session| session.ended));
        assert_eq!(ended, vec![true; usize::from(args[0] == "shell")]);
    }
}

#[tokio::test]
async fn sigterm_ends_the_session_of_a_piped_shell() {
    const DELETE: &str = "DELETE t WHERE a";
    // The second keeps the shell inside a write to a pipe that nobody reads.
    let wide = Table::new("s STRING", [row!["x".repeat(2 << 20)]]);
    for (is_blocked, outcome) in [
        (false, Outcome::rows(ids(1)).until_cancelled()),
        (true, wide.into()),
    ] {
        let server = serving(outcome);
        server.on(DELETE, Outcome::delete(1));
        let mut shell = stoppable(&server, &["shell", "--location=US", "--format=jsonl"]);
        let mut child = shell.stdin(Stdio::piped()).spawn().unwrap();
        let input = format!("BEGIN TRANSACTION; {DELETE}; {SQL}; COMMIT;");
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        let mut stdout = child.stdout.take().unwrap();
        match is_blocked {
            true => stdout.read_exact(&mut [0]).unwrap(),
            false => server.wait_until(|server| server.runs(SQL) == 1).await,
        }
        send(&child, Signal::TERM);
        Ended::from(child.wait_with_output().unwrap()).fails(143, "rolled back");
        assert_eq!(server.fates(DELETE), [Fate::RolledBack]);
        assert!(server.sessions()[0].ended);
    }
}

#[test]
fn ctrl_c_ends_a_wait_for_input() {
    let server = serving(ids(1));
    let (_screen, device) = terminal();
    let mut child = bqsql(&server, &["query"]).stdin(device).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(stderr.next().unwrap().unwrap().starts_with("Type the SQL"));
    press_ctrl_c(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn ctrl_c_ends_a_wait_for_the_reader() {
    // One value that no pipe can hold keeps the process inside a single write.
    let server = serving(Table::new("s STRING", [row!["x".repeat(2 << 20)]]));
    let mut child = query(&server, "jsonl", "auto").spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    stdout.read_exact(&mut [0]).unwrap();
    press_ctrl_c(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_pipe_that_output_names_is_cut_too() {
    let server = serving(Outcome::failure(400, "invalidQuery", "bad SQL"));
    let ended = run(query(&server, "jsonl", "auto").arg("--output=/dev/stdout"));
    assert_eq!(ended.fails(1, "bad SQL").stdout, b"{");
}

#[test]
fn ctrl_c_leaves_a_pipe_unreadable() {
    let server = serving(ids(500_000));
    for (format, ending) in [("csv", "\n,\"\r"), ("jsonl", "}\n{")] {
        let mut child = query(&server, format, "auto").spawn().unwrap();
        let stdout = child.stdout.as_mut().unwrap();
        stdout.read_exact(&mut [0]).unwrap();
        press_ctrl_c(&child);
        let ended = Ended::from(child.wait_with_output().unwrap()).fails(130, "");
        assert!(ended.stdout.ends_with(ending.as_bytes()), "{format}");
    }

    let (_screen, device) = terminal();
    let mut command = bqsql(&server, &["query", "--format=jsonl"]);
    let mut child = command.stdin(device).spawn().unwrap();
    let stderr = child.stderr.as_mut().unwrap();
    stderr.read_exact(&mut [0]).unwrap();
    press_ctrl_c(&child);
    assert_eq!(child.wait_with_output().unwrap().stdout, b"{");
}

#[tokio::test]
async fn ctrl_c_ends_an_insert_and_says_how_far_it_got() {
    let server = serving(ids(1));
    server.table("d.t", Table::new("id INT64", []));
    let mut insert = bqsql(&server, &["insert", "d.t"]);
    let mut child = insert.stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"{\"id\": 1}\n").unwrap();
    server
        .wait_until(|server| server.rows("d.t").len() == 1)
        .await;
    press_ctrl_c(&child);
    Ended::from(child.wait_with_output().unwrap())
        .fails(130, "1 row written; nothing after line 1");
}

#[test]
fn an_insert_that_is_stopped_says_which_lines_may_be_stored() {
    let server = Server::start();
    server.table("d.t", Table::new("id INT64", []));
    server.always(Call::InsertAll, Fault::Stall);
    let mut command = stoppable(&server, &["insert", "d.t"]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"{\"id\": 1}\n").unwrap();
    while server.requests(Call::InsertAll).is_empty() {
        std::thread::sleep(Duration::from_millis(10));
    }
    send(&child, Signal::TERM);
    let ended = Ended::from(child.wait_with_output().unwrap());
    assert_eq!(ended.code, Some(143));
    for words in [
        "line 1: may or may not be stored",
        "0 rows written, 1 unknown",
    ] {
        assert!(ended.stderr.contains(words), "{}", ended.stderr);
    }
}
