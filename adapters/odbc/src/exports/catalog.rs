//! Exports that list the catalogue.

use bigquery_xdbc::metadata::Name;

use super::Statement;
use crate::diagnostics::Result;
use crate::ffi::{Text, Unit};
use crate::handle::Id;

fn name<C: Unit>([catalog, schema, object]: [(Text<C>, i16); 3]) -> Result<Name> {
    let read = |(text, length): (Text<C>, i16)| text.optional(length);
    Ok(Name {
        catalog: read(catalog)?,
        schema: read(schema)?,
        object: read(object)?,
    })
}

export! {
    fn SQLGetTypeInfo / SQLGetTypeInfoW(id: Id, code: i16) {
        Statement::call(id, |statement, notes| statement.list(notes, |lookup| Ok(lookup.types(code.into()))))
    }

    fn SQLTables / SQLTablesW(
        id: Id, catalog: Text<C>, a: i16, schema: Text<C>, b: i16, table: Text<C>, c: i16, kinds: Text<C>, d: i16,
    ) {
        Statement::call(id, |statement, notes| {
            let (name, kinds) = (name([(catalog, a), (schema, b), (table, c)])?, kinds.optional(d)?);
            statement.list(notes, |lookup| lookup.tables(&name, kinds.as_deref()))
        })
    }

    fn SQLColumns / SQLColumnsW(
        id: Id, catalog: Text<C>, a: i16, schema: Text<C>, b: i16, table: Text<C>, c: i16, column: Text<C>, d: i16,
    ) {
        Statement::call(id, |statement, notes| {
            let (name, column) = (name([(catalog, a), (schema, b), (table, c)])?, column.optional(d)?);
            statement.list(notes, |lookup| lookup.columns(&name, column.as_deref()))
        })
    }

    fn SQLPrimaryKeys / SQLPrimaryKeysW(id: Id, catalog: Text<C>, a: i16, schema: Text<C>, b: i16, table: Text<C>, c: i16) {
        Statement::call(id, |statement, notes| {
            let name = name([(catalog, a), (schema, b), (table, c)])?;
            statement.list(notes, |lookup| lookup.primary_keys(&name))
        })
    }

    fn SQLForeignKeys / SQLForeignKeysW(
        id: Id, catalog: Text<C>, a: i16, schema: Text<C>, b: i16, table: Text<C>, c: i16,
        own_catalog: Text<C>, d: i16, own_schema: Text<C>, e: i16, own_table: Text<C>, f: i16,
    ) {
        Statement::call(id, |statement, notes| {
            let referenced = name([(catalog, a), (schema, b), (table, c)])?;
            let referring = name([(own_catalog, d), (own_schema, e), (own_table, f)])?;
            statement.list(notes, |lookup| lookup.foreign_keys(&referenced, &referring))
        })
    }

    fn SQLStatistics / SQLStatisticsW(
        id: Id, catalog: Text<C>, a: i16, schema: Text<C>, b: i16, table: Text<C>, c: i16, _unique: u16, _accuracy: u16,
    ) {
        Statement::call(id, |statement, notes| {
            let name = name([(catalog, a), (schema, b), (table, c)])?;
            statement.list(notes, |lookup| lookup.statistics(&name))
        })
    }

    fn SQLSpecialColumns / SQLSpecialColumnsW(
        id: Id, kind: u16, catalog: Text<C>, a: i16, schema: Text<C>, b: i16, table: Text<C>, c: i16, _scope: u16, nullable: u16,
    ) {
        Statement::call(id, |statement, notes| {
            let name = name([(catalog, a), (schema, b), (table, c)])?;
            statement.list(notes, |lookup| lookup.special_columns(&name, kind.into(), nullable.into()))
        })
    }

    fn SQLProcedures / SQLProceduresW(id: Id, catalog: Text<C>, a: i16, schema: Text<C>, b: i16, routine: Text<C>, c: i16) {
        Statement::call(id, |statement, notes| {
            let name = name([(catalog, a), (schema, b), (routine, c)])?;
            statement.list(notes, |lookup| lookup.procedures(&name))
        })
    }

    fn SQLProcedureColumns / SQLProcedureColumnsW(
        id: Id, catalog: Text<C>, a: i16, schema: Text<C>, b: i16, routine: Text<C>, c: i16, column: Text<C>, d: i16,
    ) {
        Statement::call(id, |statement, notes| {
            let (name, column) = (name([(catalog, a), (schema, b), (routine, c)])?, column.optional(d)?);
            statement.list(notes, |lookup| lookup.procedure_columns(&name, column.as_deref()))
        })
    }
}
