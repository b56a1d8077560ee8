//! What `SQLGetInfo` tells. A limit of 0 is none, or none that is known.

use bigquery_driver::sql;
use bigquery_xdbc::escapes::Group;
use bigquery_xdbc::metadata::facts;

use super::Connection;
use crate::codes::*;
use crate::diagnostics::{Problem, Result};
use crate::ffi::Answer;

// ODBC's functions and intervals, in the order of their `SQL_FN_` bits.
const STRING_BITS: &str = "CONCAT INSERT LEFT LTRIM LENGTH LOCATE LCASE REPEAT REPLACE RIGHT RTRIM \
    SUBSTRING UCASE ASCII CHAR DIFFERENCE LOCATE SOUNDEX SPACE BIT_LENGTH CHAR_LENGTH CHARACTER_LENGTH \
    OCTET_LENGTH POSITION";
const NUMERIC_BITS: &str = "ABS ACOS ASIN ATAN ATAN2 CEILING COS COT EXP FLOOR LOG MOD SIGN SIN SQRT \
    TAN PI RAND DEGREES LOG10 POWER RADIANS ROUND TRUNCATE";
const TIMEDATE_BITS: &str = "NOW CURDATE DAYOFMONTH DAYOFWEEK DAYOFYEAR MONTH QUARTER WEEK YEAR CURTIME \
    HOUR MINUTE SECOND TIMESTAMPADD TIMESTAMPDIFF DAYNAME MONTHNAME CURRENT_DATE CURRENT_TIME \
    CURRENT_TIMESTAMP EXTRACT";
const SYSTEM_BITS: &str = "USER DATABASE IFNULL";
const INTERVAL_BITS: &str = "SQL_TSI_FRAC_SECOND SQL_TSI_SECOND SQL_TSI_MINUTE SQL_TSI_HOUR SQL_TSI_DAY \
    SQL_TSI_WEEK SQL_TSI_MONTH SQL_TSI_QUARTER SQL_TSI_YEAR";

/// The words that both GoogleSQL and ODBC reserve, which `SQL_KEYWORDS` leaves out.
const RESERVED_BY_ODBC: &str = "\
    ALL AND ANY AS ASC AT BETWEEN BY CASE CAST COLLATE CREATE CROSS CURRENT DEFAULT DESC \
    DISTINCT ELSE END ESCAPE EXCEPT EXISTS EXTRACT FALSE FETCH FOR FROM FULL GROUP HAVING IN \
    INNER INTERSECT INTERVAL INTO IS JOIN LEFT LIKE NATURAL NO NOT NULL OF ON OR ORDER OUTER \
    RIGHT ROWS SELECT SET SOME THEN TO TRUE UNION USING WHEN WHERE WITH";

fn mask(group: &Group, bits: &str) -> i32 {
    let bits = bits.split(' ').enumerate();
    let working = bits.filter(|(_, name)| group.names().any(|known| known == *name));
    working.map(|(bit, _)| 1 << bit).sum()
}

impl Connection {
    pub fn info(&self, kind: i32) -> Result<Answer> {
        let own = match kind {
            SQL_DATA_SOURCE_NAME => Some(self.data_source.clone()),
            SQL_DATABASE_NAME => Some(self.current_catalog()?),
            SQL_DATA_SOURCE_READ_ONLY if self.attributes.is_read_only => Some("Y".to_owned()),
            SQL_KEYWORDS => {
                let mut words = sql::RESERVED_WORDS.to_vec();
                words.retain(|word| !RESERVED_BY_ODBC.split(' ').any(|known| known == *word));
                Some(words.join(","))
            }
            SQL_DRIVER_VER => {
                let [major, minor, patch] = [
                    env!("CARGO_PKG_VERSION_MAJOR"),
                    env!("CARGO_PKG_VERSION_MINOR"),
                    env!("CARGO_PKG_VERSION_PATCH"),
                ];
                Some(format!("{major:0>2}.{minor:0>2}.{patch:0>4}"))
            }
            SQL_TXN_CAPABLE if self.conn()?.ignores_transactions => {
                return Ok(Answer::Small(SQL_TC_NONE));
            }
            SQL_TXN_CAPABLE if self.conn()?.get("ddl_commits")?.as_deref() == Some("true") => {
                return Ok(Answer::Small(SQL_TC_DDL_COMMIT));
            }
            _ => text(kind).map(str::to_owned),
        };
        let answer = own
            .map(Answer::Text)
            .or(small(kind).map(Answer::Small))
            .or(int(kind).map(Answer::Int));
        answer.ok_or_else(|| Problem::new("HY096", format!("information type {kind} isn't known")))
    }
}

fn text(kind: i32) -> Option<&'static str> {
    Some(match kind {
        SQL_DRIVER_NAME if cfg!(windows) => "bigquery_odbc.dll",
        SQL_DRIVER_NAME if cfg!(target_os = "macos") => "libbigquery_odbc.dylib",
        SQL_DRIVER_NAME => "libbigquery_odbc.so",
        SQL_DRIVER_ODBC_VER => "03.80",
        SQL_DBMS_NAME | SQL_SERVER_NAME => facts::PRODUCT,
        // The version of the REST API. BigQuery itself has none.
        SQL_DBMS_VER => "02.00.0000",
        SQL_XOPEN_CLI_YEAR => "1995",
        SQL_CATALOG_TERM => facts::CATALOG_TERM,
        SQL_SCHEMA_TERM => facts::SCHEMA_TERM,
        SQL_TABLE_TERM => "table",
        SQL_PROCEDURE_TERM => "procedure",
        SQL_CATALOG_NAME_SEPARATOR => ".",
        SQL_IDENTIFIER_QUOTE_CHAR => facts::IDENTIFIER_QUOTE,
        SQL_SEARCH_PATTERN_ESCAPE => facts::PATTERN_ESCAPE,
        SQL_USER_NAME | SQL_SPECIAL_CHARACTERS | SQL_COLLATION_SEQ => "",
        SQL_CATALOG_NAME
        | SQL_COLUMN_ALIAS
        | SQL_DESCRIBE_PARAMETER
        | SQL_EXPRESSIONS_IN_ORDERBY
        | SQL_LIKE_ESCAPE_CLAUSE
        | SQL_MAX_ROW_SIZE_INCLUDES_LONG
        | SQL_MULT_RESULT_SETS
        | SQL_MULTIPLE_ACTIVE_TXN
        | SQL_OUTER_JOINS
        | SQL_PROCEDURES => "Y",
        SQL_ACCESSIBLE_PROCEDURES
        | SQL_ACCESSIBLE_TABLES
        | SQL_DATA_SOURCE_READ_ONLY
        | SQL_INTEGRITY
        | SQL_NEED_LONG_DATA_LEN
        | SQL_ORDER_BY_COLUMNS_IN_SELECT
        | SQL_ROW_UPDATES => "N",
        _ => return None,
    })
}

fn small(kind: i32) -> Option<i32> {
    Some(match kind {
        SQL_CATALOG_LOCATION => SQL_CL_START,
        SQL_CONCAT_NULL_BEHAVIOR => SQL_CB_NULL,
        SQL_CORRELATION_NAME => SQL_CN_ANY,
        SQL_CURSOR_COMMIT_BEHAVIOR | SQL_CURSOR_ROLLBACK_BEHAVIOR => SQL_CB_PRESERVE,
        SQL_FILE_USAGE => SQL_FILE_NOT_SUPPORTED,
        SQL_GROUP_BY => SQL_GB_GROUP_BY_CONTAINS_SELECT,
        // Of datasets and tables. Columns ignore case.
        SQL_IDENTIFIER_CASE | SQL_QUOTED_IDENTIFIER_CASE => SQL_IC_SENSITIVE,
        SQL_NON_NULLABLE_COLUMNS => SQL_NNC_NON_NULL,
        SQL_NULL_COLLATION => SQL_NC_LOW,
        SQL_TXN_CAPABLE => SQL_TC_DML,
        SQL_ODBC_API_CONFORMANCE => SQL_OAC_LEVEL1,
        SQL_ODBC_SQL_CONFORMANCE => SQL_OSC_MINIMUM,
        SQL_ODBC_SAG_CLI_CONFORMANCE => SQL_OSCC_NOT_COMPLIANT,
        SQL_MAX_COLUMN_NAME_LEN => facts::LONGEST_COLUMN_NAME,
        SQL_MAX_PROCEDURE_NAME_LEN => facts::LONGEST_PROCEDURE_NAME,
        SQL_MAX_SCHEMA_NAME_LEN | SQL_MAX_TABLE_NAME_LEN | SQL_MAX_IDENTIFIER_LEN => {
            facts::LONGEST_TABLE_NAME
        }
        SQL_MAX_CATALOG_NAME_LEN => facts::LONGEST_CATALOG_NAME,
        SQL_MAX_COLUMNS_IN_SELECT | SQL_MAX_COLUMNS_IN_TABLE => facts::MOST_COLUMNS,
        SQL_MAX_TABLES_IN_SELECT => facts::MOST_TABLES_IN_A_QUERY,
        SQL_ACTIVE_ENVIRONMENTS
        | SQL_MAX_DRIVER_CONNECTIONS
        | SQL_MAX_CONCURRENT_ACTIVITIES
        | SQL_MAX_COLUMNS_IN_GROUP_BY
        | SQL_MAX_COLUMNS_IN_INDEX
        | SQL_MAX_COLUMNS_IN_ORDER_BY
        | SQL_MAX_CURSOR_NAME_LEN
        | SQL_MAX_USER_NAME_LEN => 0,
        _ => return None,
    })
}

fn int(kind: i32) -> Option<i32> {
    const TEXT: i32 = SQL_CVT_CHAR
        | SQL_CVT_VARCHAR
        | SQL_CVT_LONGVARCHAR
        | SQL_CVT_WCHAR
        | SQL_CVT_WVARCHAR
        | SQL_CVT_WLONGVARCHAR;
    const WHOLE: i32 = SQL_CVT_TINYINT | SQL_CVT_SMALLINT | SQL_CVT_INTEGER | SQL_CVT_BIGINT;
    const NUMBER: i32 =
        WHOLE | SQL_CVT_NUMERIC | SQL_CVT_DECIMAL | SQL_CVT_REAL | SQL_CVT_FLOAT | SQL_CVT_DOUBLE;
    const BYTES: i32 = SQL_CVT_BINARY | SQL_CVT_VARBINARY | SQL_CVT_LONGVARBINARY;
    const MOMENT: i32 = SQL_CVT_DATE | SQL_CVT_TIME | SQL_CVT_TIMESTAMP;
    Some(match kind {
        SQL_STRING_FUNCTIONS => mask(&Group::STRING, STRING_BITS),
        SQL_NUMERIC_FUNCTIONS => mask(&Group::NUMERIC, NUMERIC_BITS),
        SQL_TIMEDATE_FUNCTIONS => mask(&Group::TIMEDATE, TIMEDATE_BITS),
        SQL_SYSTEM_FUNCTIONS => mask(&Group::SYSTEM, SYSTEM_BITS),
        SQL_TIMEDATE_ADD_INTERVALS | SQL_TIMEDATE_DIFF_INTERVALS => {
            mask(&Group::INTERVALS, INTERVAL_BITS)
        }
        SQL_CONVERT_FUNCTIONS => SQL_FN_CVT_CONVERT | SQL_FN_CVT_CAST,
        SQL_CONVERT_CHAR
        | SQL_CONVERT_VARCHAR
        | SQL_CONVERT_LONGVARCHAR
        | SQL_CONVERT_WCHAR
        | SQL_CONVERT_WVARCHAR
        | SQL_CONVERT_WLONGVARCHAR => TEXT | NUMBER | BYTES | MOMENT | SQL_CVT_BIT,
        SQL_CONVERT_TINYINT | SQL_CONVERT_SMALLINT | SQL_CONVERT_INTEGER | SQL_CONVERT_BIGINT => {
            TEXT | NUMBER | SQL_CVT_BIT
        }
        SQL_CONVERT_NUMERIC | SQL_CONVERT_DECIMAL | SQL_CONVERT_REAL | SQL_CONVERT_FLOAT
        | SQL_CONVERT_DOUBLE => TEXT | NUMBER,
        SQL_CONVERT_BIT => TEXT | WHOLE | SQL_CVT_BIT,
        SQL_CONVERT_BINARY | SQL_CONVERT_VARBINARY | SQL_CONVERT_LONGVARBINARY => TEXT | BYTES,
        SQL_CONVERT_DATE => TEXT | SQL_CVT_DATE | SQL_CVT_TIMESTAMP,
        SQL_CONVERT_TIME => TEXT | SQL_CVT_TIME,
        SQL_CONVERT_TIMESTAMP => TEXT | MOMENT,
        SQL_AGGREGATE_FUNCTIONS => {
            SQL_AF_AVG | SQL_AF_COUNT | SQL_AF_MAX | SQL_AF_MIN | SQL_AF_SUM | SQL_AF_DISTINCT
        }
        SQL_ALTER_TABLE => {
            SQL_AT_ADD_COLUMN
                | SQL_AT_DROP_COLUMN
                | SQL_AT_ADD_COLUMN_SINGLE
                | SQL_AT_SET_COLUMN_DEFAULT
                | SQL_AT_DROP_COLUMN_DEFAULT
        }
        SQL_BATCH_ROW_COUNT => SQL_BRC_EXPLICIT | SQL_BRC_PROCEDURES,
        SQL_BATCH_SUPPORT => {
            SQL_BS_SELECT_EXPLICIT
                | SQL_BS_ROW_COUNT_EXPLICIT
                | SQL_BS_SELECT_PROC
                | SQL_BS_ROW_COUNT_PROC
        }
        SQL_CATALOG_USAGE | SQL_SCHEMA_USAGE => {
            SQL_SU_DML_STATEMENTS
                | SQL_SU_PROCEDURE_INVOCATION
                | SQL_SU_TABLE_DEFINITION
                | SQL_SU_PRIVILEGE_DEFINITION
        }
        SQL_CREATE_SCHEMA => SQL_CS_CREATE_SCHEMA,
        SQL_CREATE_TABLE => {
            SQL_CT_CREATE_TABLE
                | SQL_CT_COLUMN_DEFAULT
                | SQL_CT_COLUMN_CONSTRAINT
                | SQL_CT_COLUMN_COLLATION
        }
        SQL_CREATE_VIEW => SQL_CV_CREATE_VIEW,
        SQL_DROP_SCHEMA => SQL_DS_DROP_SCHEMA | SQL_DS_RESTRICT | SQL_DS_CASCADE,
        SQL_DROP_TABLE => SQL_DT_DROP_TABLE,
        SQL_DROP_VIEW => SQL_DV_DROP_VIEW,
        SQL_CURSOR_SENSITIVITY => SQL_INSENSITIVE,
        SQL_DATETIME_LITERALS => SQL_DL_SQL92_DATE | SQL_DL_SQL92_TIME | SQL_DL_SQL92_TIMESTAMP,
        SQL_DEFAULT_TXN_ISOLATION | SQL_TXN_ISOLATION_OPTION => SQL_TXN_READ_COMMITTED,
        SQL_FETCH_DIRECTION => SQL_FD_FETCH_NEXT,
        SQL_FORWARD_ONLY_CURSOR_ATTRIBUTES1 => SQL_CA1_NEXT,
        SQL_FORWARD_ONLY_CURSOR_ATTRIBUTES2 => {
            SQL_CA2_READ_ONLY_CONCURRENCY | SQL_CA2_MAX_ROWS_SELECT | SQL_CA2_MAX_ROWS_CATALOG
        }
        SQL_GETDATA_EXTENSIONS => SQL_GD_ANY_COLUMN | SQL_GD_ANY_ORDER | SQL_GD_BOUND,
        SQL_INSERT_STATEMENT => SQL_IS_INSERT_LITERALS | SQL_IS_INSERT_SEARCHED,
        SQL_MAX_STATEMENT_LEN => facts::LONGEST_STATEMENT,
        SQL_MAX_ROW_SIZE => facts::LARGEST_ROW,
        SQL_ODBC_INTERFACE_CONFORMANCE => SQL_OIC_CORE,
        // ODBC has no lower level. GoogleSQL falls short of it in its type names and quoting.
        SQL_SQL_CONFORMANCE => SQL_SC_SQL92_ENTRY,
        SQL_OJ_CAPABILITIES => {
            SQL_OJ_LEFT
                | SQL_OJ_RIGHT
                | SQL_OJ_FULL
                | SQL_OJ_NESTED
                | SQL_OJ_NOT_ORDERED
                | SQL_OJ_INNER
        }
        SQL_PARAM_ARRAY_ROW_COUNTS => SQL_PARC_NO_BATCH,
        SQL_PARAM_ARRAY_SELECTS => SQL_PAS_BATCH,
        SQL_SCROLL_CONCURRENCY => SQL_SCCO_READ_ONLY,
        SQL_SCROLL_OPTIONS => SQL_SO_FORWARD_ONLY,
        SQL_SQL92_DATETIME_FUNCTIONS => {
            SQL_SDF_CURRENT_DATE | SQL_SDF_CURRENT_TIME | SQL_SDF_CURRENT_TIMESTAMP
        }
        SQL_SQL92_NUMERIC_VALUE_FUNCTIONS => {
            SQL_SNVF_CHAR_LENGTH
                | SQL_SNVF_CHARACTER_LENGTH
                | SQL_SNVF_EXTRACT
                | SQL_SNVF_OCTET_LENGTH
        }
        SQL_SQL92_PREDICATES => {
            SQL_SP_BETWEEN
                | SQL_SP_COMPARISON
                | SQL_SP_EXISTS
                | SQL_SP_IN
                | SQL_SP_ISNOTNULL
                | SQL_SP_ISNULL
                | SQL_SP_LIKE
        }
        SQL_SQL92_RELATIONAL_JOIN_OPERATORS => {
            SQL_SRJO_CROSS_JOIN
                | SQL_SRJO_FULL_OUTER_JOIN
                | SQL_SRJO_INNER_JOIN
                | SQL_SRJO_LEFT_OUTER_JOIN
                | SQL_SRJO_RIGHT_OUTER_JOIN
        }
        SQL_SQL92_ROW_VALUE_CONSTRUCTOR => {
            SQL_SRVC_VALUE_EXPRESSION | SQL_SRVC_NULL | SQL_SRVC_DEFAULT
        }
        SQL_SQL92_STRING_FUNCTIONS => SQL_SSF_LOWER | SQL_SSF_UPPER,
        SQL_SQL92_VALUE_EXPRESSIONS => {
            SQL_SVE_CASE | SQL_SVE_CAST | SQL_SVE_COALESCE | SQL_SVE_NULLIF
        }
        SQL_SUBQUERIES => {
            SQL_SQ_COMPARISON | SQL_SQ_CORRELATED_SUBQUERIES | SQL_SQ_EXISTS | SQL_SQ_IN
        }
        // A bare UNION is an error in GoogleSQL.
        SQL_UNION => SQL_U_UNION_ALL,
        SQL_ALTER_DOMAIN
        | SQL_ASYNC_DBC_FUNCTIONS
        | SQL_ASYNC_MODE
        | SQL_ASYNC_NOTIFICATION
        | SQL_BOOKMARK_PERSISTENCE
        | SQL_CONVERT_GUID
        | SQL_CONVERT_INTERVAL_DAY_TIME
        | SQL_CONVERT_INTERVAL_YEAR_MONTH
        | SQL_CREATE_ASSERTION
        | SQL_CREATE_CHARACTER_SET
        | SQL_CREATE_COLLATION
        | SQL_CREATE_DOMAIN
        | SQL_CREATE_TRANSLATION
        | SQL_DDL_INDEX
        | SQL_DRIVER_AWARE_POOLING_SUPPORTED
        | SQL_DROP_ASSERTION
        | SQL_DROP_CHARACTER_SET
        | SQL_DROP_COLLATION
        | SQL_DROP_DOMAIN
        | SQL_DROP_TRANSLATION
        | SQL_DYNAMIC_CURSOR_ATTRIBUTES1
        | SQL_DYNAMIC_CURSOR_ATTRIBUTES2
        | SQL_INDEX_KEYWORDS
        | SQL_INFO_SCHEMA_VIEWS
        | SQL_KEYSET_CURSOR_ATTRIBUTES1
        | SQL_KEYSET_CURSOR_ATTRIBUTES2
        | SQL_LOCK_TYPES
        | SQL_MAX_ASYNC_CONCURRENT_STATEMENTS
        | SQL_MAX_BINARY_LITERAL_LEN
        | SQL_MAX_CHAR_LITERAL_LEN
        | SQL_MAX_INDEX_SIZE
        | SQL_POS_OPERATIONS
        | SQL_POSITIONED_STATEMENTS
        | SQL_SQL92_FOREIGN_KEY_DELETE_RULE
        | SQL_SQL92_FOREIGN_KEY_UPDATE_RULE
        | SQL_SQL92_GRANT
        | SQL_SQL92_REVOKE
        | SQL_STANDARD_CLI_CONFORMANCE
        | SQL_STATIC_CURSOR_ATTRIBUTES1
        | SQL_STATIC_CURSOR_ATTRIBUTES2
        | SQL_STATIC_SENSITIVITY => 0,
        _ => return None,
    })
}
