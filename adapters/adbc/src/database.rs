//! The driver, and a database: options, and the client that its connections share.
//!
//! An unknown key is refused when it is set. `get_option` gives any value but a secret, from the
//! URI or a default too. Without `uri` and `project`, `BIGQUERY_URL` is used.

use std::sync::Mutex;

use adbc_core::Optionable;
use adbc_core::error::Result;
use adbc_core::options::{OptionConnection, OptionDatabase, OptionValue};
use bigquery_driver::Config;
use bigquery_xdbc::{self as xdbc, vendor::go};

use crate::Connection;
use crate::error::ToAdbc;
use crate::options::{self, Extras, Given, RunOptions};

/// The driver's entry point.
#[derive(Debug, Default)]
pub struct Driver;

/// A set of options. Its connections share credentials and sockets.
pub struct Database {
    given: Given,
    /// Made for the first connection, and never used to run anything.
    first: Mutex<Option<xdbc::Connection>>,
}

impl adbc_core::Driver for Driver {
    type DatabaseType = Database;

    fn new_database(&mut self) -> Result<Database> {
        self.new_database_with_opts([])
    }

    fn new_database_with_opts(
        &mut self,
        options: impl IntoIterator<Item = (OptionDatabase, OptionValue)>,
    ) -> Result<Database> {
        let mut database = Database {
            given: Given::new(),
            first: Mutex::default(),
        };
        for (key, value) in options {
            database.set_option(key, value)?;
        }
        database.configure().map(|_| database)
    }
}

impl Database {
    fn configure(&self) -> Result<(Config, Extras)> {
        let mut extras = Extras::new();
        let mut others = Given::new();
        for (key, value) in self.given.iter().filter(|(_, value)| !value.is_empty()) {
            if !extras.set(key, value)? {
                others.insert(key.clone(), value.clone());
            }
        }
        Ok((go::config(&others).adbc()?, extras))
    }
}

impl Optionable for Database {
    type Option = OptionDatabase;

    /// Whether options fit each other is checked later, by the next new connection.
    fn set_option(&mut self, key: OptionDatabase, value: OptionValue) -> Result<()> {
        let value = options::text(key.as_ref(), value)?;
        let key = options::short_key(key.as_ref());
        let restores_default = value.is_empty() && Extras::has_default(&key);
        if !restores_default && !Extras::new().set(&key, &value)? {
            go::check(&key, &value).adbc()?;
        }
        self.given.insert(key, value);
        self.first = Mutex::default();
        Ok(())
    }

    fn get_option_string(&self, key: OptionDatabase) -> Result<String> {
        let short = options::short_key(key.as_ref());
        let given = self.given.get(&short);
        let given = given.filter(|value| !value.is_empty() && go::is_shown(&short));
        let value = given.cloned().or_else(|| {
            let (config, extras) = self.configure().ok()?;
            extras.get(&short).or_else(|| go::get(&config, &short))
        });
        value.ok_or_else(|| options::not_set(key.as_ref()))
    }

    options::typed_getters!();
}

impl adbc_core::Database for Database {
    type ConnectionType = Connection;

    fn new_connection(&self) -> Result<Connection> {
        self.new_connection_with_opts([])
    }

    fn new_connection_with_opts(
        &self,
        options: impl IntoIterator<Item = (OptionConnection, OptionValue)>,
    ) -> Result<Connection> {
        let (config, extras) = self.configure()?;
        let mut first = crate::lock(&self.first);
        let first = match &*first {
            Some(first) => first,
            None => first.insert(xdbc::Connection::open(config).adbc()?),
        };
        let conn = first.sibling().adbc()?;
        let mut connection = Connection::new(RunOptions { conn, extras });
        // They come in no order, and a schema is looked for in the current catalog.
        let mut options = Vec::from_iter(options);
        options.sort_by_key(|(key, _)| *key == OptionConnection::CurrentSchema);
        for (key, value) in options {
            connection.set_option(key, value)?;
        }
        Ok(connection)
    }
}
