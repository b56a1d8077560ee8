//! The database that a URL names.

use std::path::PathBuf;
use std::sync::Arc;

use bigquery_driver::sql::Dialect;
use bigquery_driver::{Error, ErrorKind, Result, async_trait};
use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use super::errors::failure;
use super::{Sqlite, blocking, tables};
use crate::shared::{Catalogue, Database, Engine};

pub struct File {
    /// A path, or one of SQLite's own URIs.
    name: PathBuf,
    scratch: Option<Arc<TempDir>>,
}

impl File {
    /// `rest` is the URL after its scheme and colon.
    pub fn new(rest: &str) -> Result<Self> {
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let path = path.trim_start_matches("//");
        let mut options = Vec::from_iter(query.split('&').filter(|pair| !pair.is_empty()));
        let is_known = |pair: &&str| match pair.split_once('=').unwrap_or_default() {
            ("mode", "ro" | "rw" | "rwc" | "memory") | ("cache", "private" | "shared") => true,
            (name, value) => {
                name == "vfs" || name == "immutable" && ["true", "1", "false", "0"].contains(&value)
            }
        };
        if !options.iter().all(is_known) {
            let message = "the URL is malformed; the forms are sqlite::memory: and \
                           sqlite:PATH?mode=ro|rw|rwc";
            return Err(Error::new(ErrorKind::Config, message));
        }
        // In true memory a second session would see another database, or be locked out by the
        // first's transaction.
        if matches!(path, ":memory:" | "") || options.contains(&"mode=memory") {
            let failed = |why: std::io::Error| Error::new(ErrorKind::Unavailable, why.to_string());
            return Self::scratch().map_err(failed);
        }
        if !options.iter().any(|pair| pair.starts_with("mode=")) {
            options.push("mode=rw");
        }
        let path = path
            .strip_prefix("file:")
            .unwrap_or(path)
            .replace('#', "%23");
        Ok(Self {
            name: format!("file:{path}?{}", options.join("&")).into(),
            scratch: None,
        })
    }

    fn scratch() -> std::io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("sqlite").tempdir()?;
        let name = folder.path().join("scratch.db");
        let mut create = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut create, 0o600);
        create.write(true).create_new(true).open(&name)?;
        Ok(Self {
            name,
            scratch: Some(Arc::new(folder)),
        })
    }
}

#[async_trait]
impl Database for File {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn catalogue(&self) -> &'static dyn Catalogue {
        &tables::Tables
    }

    async fn open(&self) -> Result<Box<dyn Engine>> {
        let (name, scratch) = (self.name.clone(), self.scratch.clone());
        let open = move || {
            let connection = Connection::open_with_flags(name, OpenFlags::default())?;
            connection.execute_batch("PRAGMA foreign_keys = ON")?;
            if scratch.is_some() {
                connection.pragma_update(None, "journal_mode", "WAL")?;
                connection.pragma_update(None, "synchronous", "OFF")?;
            }
            Sqlite::new(connection, scratch)
        };
        Ok(Box::new(blocking(move || open().map_err(failure)).await?))
    }
}
