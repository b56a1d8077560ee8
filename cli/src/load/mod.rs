//! `bqsql load`

mod blocks;
mod cells;
mod columnar;
mod csv;
mod feed;
mod guess;
mod input;
mod json;
mod local;
mod options;
mod sources;
mod spelling;
mod target;
mod times;
mod unread;

use bigquery_driver::{Client, Destination, IngestMode, TableName, TableSchema, WriteDisposition};
use clap::{Arg, Command};

use crate::context::Context;
use crate::failure::Failure;
use crate::layout;
use crate::progress::{Progress, Unit};
use input::Input;
use options::Options;
use sources::Format;

const TABLE: &str = "TABLE";
const SOURCE: &str = "SOURCE";

const EXAMPLES: &str = "Examples:
  bqsql load --autodetect shop.orders orders.csv
  bqsql load shop.orders orders.csv id:INT64,total:NUMERIC,day:DATE
  bqsql load --upsert id --date_format DD/MM/YYYY shop.orders changes-*.csv
  bqsql load --replace shop.orders 'gs://my-bucket/orders-*.parquet'
  bqsql query --format arrow 'SELECT * FROM a.t' | bqsql load b.t -";

pub fn command() -> Command {
    Command::new("load")
        .about("Load files into a table, all of them or nothing")
        .override_usage("bqsql load [OPTIONS] <TABLE> <SOURCE>... [SCHEMA]")
        .after_help(EXAMPLES)
        .args([
            Arg::new(TABLE)
                .required(true)
                .help("[PROJECT:]DATASET.TABLE"),
            Arg::new(SOURCE).required(true).num_args(1..).action(clap::ArgAction::Append).help(
                "Files, - for standard input, or gs:// URIs. A schema may follow, as NAME:TYPE,… or a JSON file [default: the table's]",
            ),
        ])
        .args(options::flags())
        .args(layout::flags())
}

/// What the arguments ask for, whoever reads the files.
struct Request<'a> {
    context: &'a Context,
    client: Client,
    destination: Destination,
    paths: Vec<&'a str>,
    /// Empty for Cloud Storage.
    inputs: Vec<Input>,
    format: Format,
    schema: Option<TableSchema>,
    options: Options,
    progress: Progress,
}

pub async fn run(context: &Context) -> Result<(), Failure> {
    let flags = &context.flags;
    let table: TableName = flags.text(TABLE).unwrap_or_default().parse()?;
    let (paths, schema) = sources::split(flags.all(SOURCE), flags)?;
    let paths = Vec::from_iter(paths.iter().map(String::as_str));
    let config = context.config()?;
    let progress = Progress::start(context, "Loading", Unit::Bytes);
    let local = paths.iter().filter(|path| !sources::is_uri(path));
    if ![0, paths.len()].contains(&local.clone().count()) {
        return Failure::usage("one load takes local files or gs:// URIs, not both");
    }
    let open = |path: &&str| Input::open(path, paths.len() == 1, &progress);
    let inputs: Vec<_> = local.map(open).collect::<Result<_, _>>()?;
    let format = Format::of(flags, &paths, inputs.first().map_or(&[], |it| &it.head))?;
    let options = Options::read(flags, format, config.options())?;
    let write = match options.mode {
        IngestMode::Replace => WriteDisposition::Truncate,
        _ => WriteDisposition::Append,
    };
    let request = Request {
        context,
        destination: layout::destination(flags, table.clone(), write)?,
        client: Client::new(config).await?,
        paths,
        inputs,
        format,
        schema,
        options,
        progress,
    };
    let loaded = match request.inputs.is_empty() || matches!(format, Format::Avro | Format::Orc) {
        true => unread::load(request).await?,
        false => local::load(request).await?,
    };
    match loaded {
        Loaded::NotYet => {}
        Loaded::Rows(Some(1)) => context.status(&format!("1 row loaded into {table}")),
        Loaded::Rows(Some(rows)) => context.status(&format!("{rows} rows loaded into {table}")),
        Loaded::Rows(None) => context.status(&format!("Loaded into {table}")),
    }
    Ok(())
}

enum Loaded {
    /// After a dry run, or with a job that isn't waited for.
    NotYet,
    Rows(Option<u64>),
}
