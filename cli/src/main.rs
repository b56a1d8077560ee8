//! A command line for BigQuery.

mod args;
mod context;
mod escape;
mod failure;
mod flags;
mod interrupt;
mod json_lines;
mod layout;
mod object;
mod output;
mod progress;
mod properties;
mod report;
mod settings;
mod signals;
mod sql_input;
mod summary;
mod waiting;

mod cancel;
mod completions;
mod cp;
mod extract;
mod head;
mod init;
mod insert;
mod load;
mod ls;
mod mk;
mod odbc;
mod query;
mod rm;
mod shell;
mod show;
mod update;
mod wait;

use std::panic::resume_unwind;
use std::process::ExitCode;

use context::Context;
use failure::Failure;
use interrupt::Interrupt;

/// Each module has `command()`, which is named after it, and `run`.
macro_rules! commands {
    ($($name:ident,)+) => {
        fn commands() -> Vec<clap::Command> {
            vec![$($name::command()),+]
        }

        async fn run_command(name: &str, context: &Context) -> Result<(), Failure> {
            match name {
                $(stringify!($name) => Box::pin($name::run(context)).await,)+
                _ => unreachable!("clap requires one of the commands"),
            }
        }
    };
}

commands! {
    init,
    query,
    shell,
    load,
    insert,
    head,
    ls,
    show,
    mk,
    update,
    rm,
    cp,
    extract,
    wait,
    cancel,
    odbc,
    completions,
}

fn main() -> ExitCode {
    // What the main thread has on Linux and macOS. On Windows it has an eighth of that.
    const STACK_BYTES: usize = 8 << 20;
    if !cfg!(windows) {
        return start();
    }
    match std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(start)
    {
        Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        Err(error) => no_threads(&error),
    }
}

fn start() -> ExitCode {
    let invocation = match args::parse() {
        Ok(invocation) => invocation,
        Err(failure) => return marked(failure.report()),
    };
    // The command runs on this thread, where it may block on input and output. The driver's
    // readers and the wait for a signal run on the workers.
    let runtime = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime,
        Err(error) => return no_threads(&error),
    };
    let code = marked(runtime.block_on(run(invocation)));
    runtime.shutdown_background();
    code
}

fn no_threads(error: &std::io::Error) -> ExitCode {
    marked(Failure::Other(format!("can't start threads: {error}")).report())
}

fn marked(code: ExitCode) -> ExitCode {
    if code != ExitCode::SUCCESS {
        output::cut::mark();
    }
    code
}

async fn run(invocation: args::Invocation) -> ExitCode {
    let interrupt = match Interrupt::watch() {
        Ok(interrupt) => interrupt,
        Err(error) => return Failure::Other(format!("can't catch signals: {error}")).report(),
    };
    let context = Context {
        flags: invocation.flags,
        interrupt,
        rc_options: invocation.rc_options,
    };
    let outcome = run_command(&invocation.command, &context).await;
    let code = outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS);
    context.interrupt.exit_code().map_or(code, ExitCode::from)
}
