//! The C types that a buffer may have.

use super::{Unit, Wide};
use crate::codes::*;
use crate::diagnostics::{Problem, Result};

/// An integer, or a unit of wide text, has its number of bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CType {
    Char,
    Wide(u8),
    Binary,
    Bit,
    Signed(u8),
    Unsigned(u8),
    Float,
    Double,
    Numeric { precision: u8, scale: i8 },
    Date,
    Time,
    Timestamp,
    Guid,
}

impl CType {
    /// `SQL_C_DEFAULT` goes by `sql_type`. The digits count for `SQL_C_NUMERIC` alone.
    pub fn new(code: i32, sql_type: i32, (precision, scale): (i32, i32)) -> Result<Self> {
        let code = match (code, sql_type) {
            (SQL_C_DEFAULT, SQL_VARCHAR | SQL_LONGVARCHAR | SQL_NUMERIC | SQL_DECIMAL) => {
                SQL_C_CHAR
            }
            (SQL_C_DEFAULT, SQL_WVARCHAR | SQL_WLONGVARCHAR) => SQL_C_WCHAR,
            (SQL_C_DEFAULT, SQL_VARBINARY | SQL_LONGVARBINARY) => SQL_C_BINARY,
            (SQL_C_DEFAULT, SQL_BIGINT) => SQL_C_SBIGINT,
            (SQL_C_DEFAULT, SQL_FLOAT) => SQL_C_DOUBLE,
            // The other SQL types share their codes with their C types.
            (SQL_C_DEFAULT, code) | (code, _) => code,
        };
        Ok(match code {
            SQL_C_CHAR => Self::Char,
            SQL_C_WCHAR => Self::Wide(Wide::bytes() as u8),
            SQL_C_BINARY => Self::Binary,
            SQL_C_BIT => Self::Bit,
            SQL_C_TINYINT | SQL_C_STINYINT => Self::Signed(1),
            SQL_C_UTINYINT => Self::Unsigned(1),
            SQL_C_SHORT | SQL_C_SSHORT => Self::Signed(2),
            SQL_C_USHORT => Self::Unsigned(2),
            SQL_C_LONG | SQL_C_SLONG => Self::Signed(4),
            SQL_C_ULONG => Self::Unsigned(4),
            SQL_C_SBIGINT => Self::Signed(8),
            SQL_C_UBIGINT => Self::Unsigned(8),
            SQL_C_FLOAT => Self::Float,
            SQL_C_DOUBLE => Self::Double,
            SQL_C_NUMERIC => Self::Numeric {
                // The struct holds no more, whatever a column's own precision is.
                precision: if (1..=38).contains(&precision) {
                    precision as u8
                } else {
                    38
                },
                scale: i8::try_from(scale)
                    .map_err(|_| Problem::new("HY104", "the scale is out of range"))?,
            },
            SQL_C_DATE | SQL_C_TYPE_DATE => Self::Date,
            SQL_C_TIME | SQL_C_TYPE_TIME => Self::Time,
            SQL_C_TIMESTAMP | SQL_C_TYPE_TIMESTAMP => Self::Timestamp,
            SQL_C_GUID => Self::Guid,
            SQL_C_INTERVAL_YEAR..=SQL_C_INTERVAL_MINUTE_TO_SECOND => {
                return Err(Problem::unsupported(
                    "interval structs; an INTERVAL is text",
                ));
            }
            _ => return Err(Problem::new("HY003", format!("{code} is no C type"))),
        })
    }

    /// `None` for text and binary data.
    #[inline]
    pub fn size(self) -> Option<usize> {
        Some(match self {
            Self::Char | Self::Wide(_) | Self::Binary => return None,
            Self::Bit => 1,
            Self::Signed(bytes) | Self::Unsigned(bytes) => bytes.into(),
            Self::Float => 4,
            Self::Date | Self::Time => 6,
            Self::Double => 8,
            Self::Timestamp | Self::Guid => 16,
            Self::Numeric { .. } => 19,
        })
    }

    /// The bytes of the zero that ends a text.
    #[inline(always)]
    pub fn terminator(self) -> usize {
        match self {
            Self::Char => 1,
            Self::Wide(bytes) => bytes.into(),
            _ => 0,
        }
    }
}
