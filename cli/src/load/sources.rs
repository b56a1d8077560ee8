//! Which arguments are files, and of what format.

use std::io;
use std::path::{Component, Path, PathBuf};

use bigquery_driver::{SqlType, TableSchema};

use super::options::{FORMAT, FORMATS, SCHEMA};
use crate::failure::Failure;
use crate::flags::{Flags, takes};
use crate::layout;

/// No schema file is larger.
const SCHEMA_BYTES: u64 = 16 << 20;
const WILDCARDS: [char; 2] = ['*', '?'];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    Json,
    Parquet,
    Arrow,
    Avro,
    Orc,
}

impl Format {
    /// Text has no types of its own, and is fitted to the columns as it is read.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Json)
    }

    fn named(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "csv" | "tsv" => Some(Self::Csv),
            "newline_delimited_json" | "json" | "jsonl" | "ndjson" => Some(Self::Json),
            "parquet" => Some(Self::Parquet),
            "arrow" | "arrows" | "feather" => Some(Self::Arrow),
            "avro" => Some(Self::Avro),
            "orc" => Some(Self::Orc),
            _ => None,
        }
    }

    fn of_extension(path: &str) -> Option<Self> {
        let path = path.to_lowercase();
        Self::named(path.trim_end_matches(".gz").rsplit_once('.')?.1)
    }

    /// What the flag says, or else the extension, or else the first bytes.
    pub fn of(flags: &Flags, paths: &[&str], head: &[u8]) -> Result<Self, Failure> {
        if let Some(name) = flags.filled(FORMAT) {
            return Self::named(name).ok_or_else(|| takes(FORMAT, FORMATS));
        }
        let mut named = paths.iter().filter_map(|path| Self::of_extension(path));
        match (named.next(), head) {
            (Some(first), _) if named.all(|it| it == first) => Ok(first),
            (Some(_), _) => Failure::usage("the files of one load must have one format"),
            (None, [b'P', b'A', b'R', b'1', 0x15, ..]) => Ok(Self::Parquet),
            (None, b"ARROW1\0\0" | [0xff, 0xff, 0xff, 0xff, ..]) => Ok(Self::Arrow),
            (None, _) => Ok(Self::Csv),
        }
    }
}

/// The paths or URIs, and the schema, which the last argument may be.
pub fn split<'a>(
    arguments: impl Iterator<Item = &'a str>,
    flags: &Flags,
) -> Result<(Vec<String>, Option<TableSchema>), Failure> {
    let mut arguments = Vec::from_iter(arguments.flat_map(expand));
    let last = match &arguments[..] {
        [first, .., last] if !is_data(last, first) => arguments.pop(),
        _ => None,
    };
    let last = last.as_deref();
    let schema = match (last.filter(|it| !it.is_empty()), flags.filled(SCHEMA)) {
        (Some(_), Some(_)) => return Failure::usage("the schema is given twice"),
        (argument, flag) => argument.or(flag).map(layout::schema).transpose()?,
    };
    let paths = |argument: String| match Path::new(&argument).exists() {
        true => vec![argument],
        false => argument
            .split(',')
            .map(str::trim)
            .flat_map(expand)
            .collect(),
    };
    Ok((arguments.into_iter().flat_map(paths).collect(), schema))
}

/// A drive's letter is no scheme.
pub fn is_uri(path: &str) -> bool {
    path.find("://").is_some_and(|scheme| scheme > 1)
}

/// What `*` and `?` match, since Windows' shells leave that to the program. As in a Unix shell, the
/// names are sorted, hidden ones are left out, and a pattern that matches nothing stays as it is.
fn expand(argument: &str) -> Vec<String> {
    let path = Path::new(argument);
    let is_pattern = argument.contains(WILDCARDS) && !is_uri(argument) && !path.exists();
    // A folder that can't be listed fails the load, which must not pass for whole without it. So does
    // a name that isn't Unicode, since no file has the name that stands for it.
    match is_pattern.then(|| matches(path).ok()).flatten() {
        Some(paths) if !paths.is_empty() => {
            Vec::from_iter(paths.iter().map(|path| path.display().to_string()))
        }
        _ => vec![argument.to_owned()],
    }
}

/// The glob crate's own walk panics at a name that isn't Unicode, or else passes over it.
fn matches(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = vec![PathBuf::new()];
    for part in pattern.components() {
        match part.as_os_str().to_str() {
            Some(name) if matches!(part, Component::Normal(_)) && name.contains(WILDCARDS) => {
                let found = paths.iter().map(|folder| matches_in(folder, name));
                paths = found.collect::<io::Result<Vec<_>>>()?.concat();
            }
            _ => paths.iter_mut().for_each(|path| path.push(part)),
        }
    }
    paths.retain(|path| !path.symlink_metadata().is_err_and(|why| is_absent(&why)));
    Ok(paths)
}

fn matches_in(folder: &Path, name: &str) -> io::Result<Vec<PathBuf>> {
    let pattern = glob::Pattern::new(&name.replace('[', "[[]")).map_err(io::Error::other)?;
    let options = glob::MatchOptions {
        case_sensitive: !cfg!(windows),
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };
    let entries = match Path::new(".").join(folder).read_dir() {
        Err(why) if is_absent(&why) => return Ok(Vec::new()),
        entries => entries?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| pattern.matches_with(&name.to_string_lossy(), options));
    names.sort();
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

fn is_absent(error: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory)
}

/// Whether `path` is one more file like the `first`, and no schema.
fn is_data(path: &str, first: &str) -> bool {
    let is_schema = || {
        let columns = layout::schema(path).ok().and_then(|it| it.columns().ok());
        let mut types = columns.iter().flat_map(|it| it.iter()).peekable();
        types.peek().is_some() && types.all(|it| !matches!(it.sql_type(), SqlType::Other(_)))
    };
    let format = Format::of_extension(path);
    let is_alike = format == Format::of_extension(first);
    match Path::new(path).metadata() {
        _ if is_uri(path) => true,
        _ if format.is_some_and(|it| it != Format::Json) => true,
        Ok(file) if file.is_file() && is_alike => file.len() > SCHEMA_BYTES || !is_schema(),
        _ => false,
    }
}
