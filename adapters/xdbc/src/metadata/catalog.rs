//! The standard's catalogue calls, as searches. None runs a query.
//!
//! In ODBC, external tables and snapshots are listed as `TABLE`, and materialized views as `VIEW`.
//! Its calls for keys take a name for the table that it means in SQL. With no schema and no default
//! dataset, they look in every dataset of the project. Foreign keys that refer to a table are
//! looked for in its own dataset, unless the call names another.

use std::cell::RefCell;
use std::collections::BTreeSet;

use bigquery_driver::{
    DatasetName, Depth, Error, ErrorKind, Found, Pattern, Result, Search, TableKind,
    unreachable_warning,
};

use super::rows::{KeyRow, Table, table_type};
use crate::Connection;

/// Tools ask for these, and would never show the other kinds of table under their own names.
pub const TABLE_TYPES: [&str; 2] = ["TABLE", "VIEW"];

/// What a call asks for. Many tools pass an empty part where they mean any, so it counts as none.
#[derive(Clone, Debug, Default)]
pub struct Name {
    /// The project.
    pub catalog: Option<String>,
    /// The dataset.
    pub schema: Option<String>,
    /// The table or procedure.
    pub object: Option<String>,
}

impl Name {
    fn parts(&self) -> [Option<&str>; 3] {
        [&self.catalog, &self.schema, &self.object]
            .map(|part| part.as_deref().filter(|text| !text.is_empty()))
    }
}

/// The catalogue as one connection sees it. Each list is sorted by project, dataset and name.
#[derive(Debug)]
pub struct Catalog {
    pub(super) conn: Connection,
    takes_identifiers: bool,
    unreachable: RefCell<BTreeSet<String>>,
}

impl Catalog {
    /// With `takes_identifiers`, no argument is a pattern, and any may be in backticks.
    pub fn new(conn: Connection, takes_identifiers: bool) -> Self {
        Self {
            conn,
            takes_identifiers,
            unreachable: RefCell::default(),
        }
    }

    fn search(&self, search: Search) -> Result<Vec<Found>> {
        let found = (self.conn).call(async |client| client.search(search).fetch_all().await)?;
        for item in &found {
            if let Found::Unreachable { location, .. } = item {
                self.unreachable.borrow_mut().insert(location.clone());
            }
        }
        Ok(found)
    }

    /// A warning for each location that the lists so far had to leave out.
    pub fn take_warnings(&self) -> impl Iterator<Item = String> + use<> {
        let locations = self.unreachable.take().into_iter();
        locations.map(|location| unreachable_warning(&location))
    }

    /// The connection's projects.
    pub fn catalogs(&self) -> Result<Vec<String>> {
        let found = self.search(Search::new(Depth::Projects))?.into_iter();
        let projects = found.filter_map(|item| match item {
            Found::Project(project) => Some(project),
            _ => None,
        });
        Ok(projects.collect())
    }

    /// The datasets that match.
    pub fn schemas(&self, name: &Name) -> Result<Vec<DatasetName>> {
        let found = self.search(self.matching(Depth::Datasets, name))?;
        let datasets = found.iter().filter_map(|item| match item {
            Found::Dataset { project, dataset } => Some(DatasetName::new(Some(project), dataset)),
            _ => None,
        });
        datasets.collect()
    }

    /// The tables that match, without columns. `types` are of [`TABLE_TYPES`] or BigQuery's own,
    /// and none means all.
    pub fn tables(&self, name: &Name, types: &[&str]) -> Result<Vec<Table>> {
        let takes = |kind: &TableKind| {
            let is = |word| word == table_type(kind) || TableKind::from_name(word) == *kind;
            types.is_empty() || types.iter().any(|&word| word == "%" || is(word))
        };
        let mut search = self.matching(Depth::Tables, name);
        if !TableKind::ALL.iter().all(takes) {
            search = search.kinds(TableKind::ALL.into_iter().filter(takes));
        }
        self.tables_of(search)
    }

    /// The tables that match, each with its columns that do.
    pub fn columns(&self, name: &Name, column: Option<&str>) -> Result<Vec<Table>> {
        let search = self.matching(Depth::Columns, name);
        self.tables_of(search.column(self.pattern(column)))
    }

    /// The table that SQL would mean by the name, if it exists. With neither a schema nor a current
    /// one, it is each table of that name in the catalog.
    pub fn named(&self, name: &Name) -> Result<Vec<Table>> {
        match name.object.as_deref() {
            None => Err(Error::usage("no table is named").with_sqlstate("HY009")),
            Some("") => Ok(Vec::new()),
            Some(_) => self.tables_of(search_for(Depth::Columns, self.complete(name)?)),
        }
    }

    /// The keys of one table, to one table, or between two. Those to a table are looked for in its
    /// own dataset, unless `referring` names another.
    pub fn foreign_keys(&self, referenced: &Name, referring: &Name) -> Result<Vec<KeyRow>> {
        let target = match referenced.parts() {
            [.., Some(_)] => self.complete(referenced)?,
            parts => parts.map(|part| self.exact(part)),
        };
        let place = match (referenced.parts(), referring.parts()) {
            ([.., None], [.., None]) => {
                return Err(Error::usage("neither table is named").with_sqlstate("HY009"));
            }
            (_, [_, None, None]) => [target[0].clone(), target[1].clone(), Pattern::default()],
            _ => self.complete(referring)?,
        };
        let mut rows = Vec::new();
        for table in self.tables_of(search_for(Depth::Columns, place))? {
            let name = table.info.name()?;
            let mut keys = table.info.foreign_keys()?;
            keys.retain(|key| {
                let table = &key.table;
                let ids = [table.project(), table.dataset(), Some(table.table())];
                let mut parts = target.iter().zip(ids);
                parts.all(|(wanted, id)| wanted.matches(id.unwrap_or_default()))
            });
            keys.sort_by_key(|key| key.table.to_string());
            for key in keys {
                let columns = (1..).zip(key.columns);
                rows.extend(columns.map(|(sequence, (own, theirs))| KeyRow {
                    name: key.name.clone(),
                    sequence,
                    referring: (name.clone(), own),
                    referenced: (key.table.clone(), theirs),
                }));
            }
        }
        Ok(rows)
    }

    fn tables_of(&self, search: Search) -> Result<Vec<Table>> {
        let found = self.search(search)?.into_iter();
        let tables = found.filter_map(|item| match item {
            Found::Table { table, columns } => Some(Table::new(table, columns)),
            _ => None,
        });
        tables.collect()
    }

    fn unquoted<'a>(&self, part: &'a str) -> &'a str {
        match self.takes_identifiers {
            true => part.trim().trim_matches('`'),
            false => part,
        }
    }

    fn exact(&self, part: Option<&str>) -> Pattern {
        part.map_or_else(Pattern::default, |part| Pattern::exact(self.unquoted(part)))
    }

    /// What an argument matches. An empty one matches all.
    pub fn pattern(&self, part: Option<&str>) -> Pattern {
        match part.filter(|text| !text.is_empty()) {
            Some(pattern) if !self.takes_identifiers => Pattern::like(pattern),
            part => self.exact(part),
        }
    }

    /// Without a catalog, a list covers the connection's projects, or the one that was made current.
    fn matching(&self, depth: Depth, name: &Name) -> Search {
        let mut patterns = name.parts().map(|part| self.pattern(part));
        if let ([None, ..], Some(current)) = (name.parts(), &self.conn.options.default_project) {
            patterns[0] = Pattern::exact(current);
        }
        search_for(depth, patterns)
    }

    /// The project, dataset and table that SQL would mean. A part that nothing fills may be any.
    fn complete(&self, name: &Name) -> Result<[Pattern; 3]> {
        let [catalog, schema, table] = name.parts().map(|part| Some(self.unquoted(part?)));
        let full = match self.conn.table(catalog, schema, table.unwrap_or_default()) {
            Ok(full) => Some(full),
            // A list has no row for a malformed name, and no error.
            Err(error) if error.kind() == ErrorKind::Usage => None,
            Err(error) => return Err(error),
        };
        let project = catalog.or(Some(self.conn.scope()?.project()));
        let parts = full.as_ref().map_or([project, schema, table], |full| {
            [full.project(), full.dataset(), Some(full.table())]
        });
        Ok(parts.map(|part| self.exact(part)))
    }
}

fn search_for(depth: Depth, [project, dataset, table]: [Pattern; 3]) -> Search {
    let search = Search::new(depth).project(project);
    search.dataset(dataset).table(table)
}
