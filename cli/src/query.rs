//! `bqsql query`

use bigquery_driver::{Connection, ResultSet, Statement};
use clap::{Arg, ArgMatches, Command};

use crate::failure::Failure;
use crate::interrupt::Interrupt;
use crate::output::{Format, Output};
use crate::{report, settings, sql_input};

pub const NAME: &str = "query";
const SQL: &str = "SQL";

const EXAMPLES: &str = "Examples:
  bqsql --project my-project query 'SELECT 1 AS one'
  bqsql query --format parquet < report.sql > report.parquet";

pub fn command() -> Command {
    Command::new(NAME)
        .about("Run a statement or script, and print its rows")
        .after_help(EXAMPLES)
        .arg(Arg::new(SQL).help("The text to run [default: standard input]"))
}

pub async fn run(matches: &ArgMatches, interrupt: &Interrupt) -> Result<(), Failure> {
    let config = settings::config(matches)?;
    let output = Output::stdout(Format::chosen(matches))?;
    let sql = sql_input::read(matches.get_one(SQL))?;
    let statement = Statement::new(&sql)
        .last_result_only()
        .with_cancel(interrupt.token().clone());
    statement.check()?;
    let connection = config.connect().await?;

    interrupt.defer_exit();
    let printed = match connection.run(statement).await {
        Ok(rows) => print(rows, output, interrupt).await,
        Err(error) => Err(Failure::Statement { error, sql }),
    };
    interrupt.defer_exit();
    let closed = connection.close().await;
    printed.and(closed.map_err(Failure::from))
}

async fn print(mut rows: ResultSet, output: Output, interrupt: &Interrupt) -> Result<(), Failure> {
    report::warnings(rows.statistics());
    if rows.columns().is_empty() {
        report::completion(rows.statistics());
    } else {
        interrupt.allow_exit();
        output.write(&mut rows).await?;
    }
    Ok(())
}
