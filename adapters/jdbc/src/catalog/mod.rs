//! What `DatabaseMetaData` asks, by its methods' names. Nothing here runs a query.

mod facts;
mod routines;
mod tables;
mod types;

use bigquery_driver::{Error, Result};
use bigquery_xdbc::Connection;
use bigquery_xdbc::metadata::listing::{Listing, TABLE};
use bigquery_xdbc::metadata::{Catalog, Name};

pub use facts::fact;
pub use types::{code_of, describe};

const PRIVILEGE: &str = "GRANTOR GRANTEE PRIVILEGE IS_GRANTABLE";
const TYPE: &str = "TYPE_CAT TYPE_SCHEM TYPE_NAME";

/// The lists of what BigQuery doesn't have. Its access is by IAM roles, which are no SQL privileges.
#[rustfmt::skip]
const EMPTY: &[(&str, &[&str])] = &[
    ("getAttributes", &[TYPE, "ATTR_NAME DATA_TYPE:4 ATTR_TYPE_NAME ATTR_SIZE:4 DECIMAL_DIGITS:4 \
        NUM_PREC_RADIX:4 NULLABLE:4 REMARKS ATTR_DEF SQL_DATA_TYPE:4 SQL_DATETIME_SUB:4 \
        CHAR_OCTET_LENGTH:4 ORDINAL_POSITION:4 IS_NULLABLE", tables::SCOPE]),
    ("getClientInfoProperties", &["NAME MAX_LEN:4 DEFAULT_VALUE DESCRIPTION"]),
    ("getColumnPrivileges", &[TABLE, "COLUMN_NAME", PRIVILEGE]),
    ("getSuperTables", &[TABLE, "SUPERTABLE_NAME"]),
    ("getSuperTypes", &[TYPE, "SUPERTYPE_CAT SUPERTYPE_SCHEM SUPERTYPE_NAME"]),
    ("getTablePrivileges", &[TABLE, PRIVILEGE]),
    ("getUDTs", &[TYPE, "CLASS_NAME DATA_TYPE:4 REMARKS BASE_TYPE:2"]),
];

/// The listing and its warnings. `arguments` are the method's own, in order, with the table types
/// last for `getTables`.
pub fn list(
    conn: &Connection,
    method: &str,
    arguments: &[Option<String>],
) -> Result<(Listing, Vec<String>)> {
    let catalog = &Catalog::new(conn.clone(), false);
    let text = |position: usize| arguments.get(position).and_then(Option::as_deref);
    let name = |start: usize| Name {
        catalog: text(start).map(str::to_owned),
        schema: text(start + 1).map(str::to_owned),
        object: text(start + 2).map(str::to_owned),
    };
    let list = match method {
        "getCatalogs" => tables::catalogs(catalog)?,
        "getSchemas" => tables::schemas(catalog, &name(0))?,
        "getTableTypes" => tables::table_types(),
        "getTables" => {
            let types = arguments.iter().skip(3).flatten();
            let types: Vec<_> = types.map(|word| word.to_uppercase()).collect();
            tables::tables(catalog, &name(0), &types)?
        }
        "getColumns" => tables::columns(catalog, &name(0), text(3))?,
        "getPseudoColumns" => tables::pseudo_columns(catalog, &name(0), text(3))?,
        "getPrimaryKeys" => tables::primary_keys(catalog, &name(0))?,
        "getImportedKeys" => tables::imported_keys(catalog, &name(0))?,
        "getExportedKeys" | "getCrossReference" => tables::keys_to(catalog, &name(0), &name(3))?,
        "getIndexInfo" => tables::statistics(&catalog.named(&name(0))?),
        "getBestRowIdentifier" => {
            tables::row_identifiers(&catalog.named(&name(0))?, text(3) == Some("true"))
        }
        "getVersionColumns" => tables::row_identifiers(&[], false),
        "getProcedures" => routines::procedures(catalog, &name(0))?,
        "getProcedureColumns" => routines::procedure_columns(catalog, &name(0), text(3))?,
        "getFunctions" => routines::functions(catalog, &name(0))?,
        "getFunctionColumns" => routines::function_columns(catalog, &name(0), text(3))?,
        "getTypeInfo" => types::all(),
        _ => match EMPTY.iter().find(|(known, _)| *known == method) {
            Some((_, heading)) => Listing::new(heading, Vec::new()),
            None => return Err(unknown(method)),
        },
    };
    Ok((list, catalog.take_warnings().collect()))
}

fn unknown(method: &str) -> Error {
    Error::usage(format!("the native library doesn't know {method}"))
}
