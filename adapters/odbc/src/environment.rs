//! An environment, which holds only the version of ODBC that the application speaks.

use crate::codes::*;
use crate::diagnostics::{Problem, Result};
use crate::ffi::{Answer, Unit, Wide};

/// iODBC asks for this since 3.52.14, and converts if the application's wide text is another.
const SQL_ATTR_DRIVER_UNICODE_TYPE: i32 = 1065;
const SQL_DM_CP_UTF16: i32 = 1;
const SQL_DM_CP_UCS4: i32 = 3;

pub struct Environment {
    pub version: i32,
}

impl Environment {
    pub fn set(&mut self, attribute: i32, value: i32) -> Result {
        match (attribute, value) {
            (SQL_ATTR_ODBC_VERSION, SQL_OV_ODBC2 | SQL_OV_ODBC3 | SQL_OV_ODBC3_80) => {
                self.version = value
            }
            (SQL_ATTR_ODBC_VERSION, _) => {
                return Err(Problem::new("HY024", "no such version of ODBC"));
            }
            (SQL_ATTR_OUTPUT_NTS, SQL_FALSE) => {
                return Err(Problem::unsupported("unterminated text"));
            }
            // Pooling is the driver manager's.
            (SQL_ATTR_OUTPUT_NTS | SQL_ATTR_CONNECTION_POOLING | SQL_ATTR_CP_MATCH, _) => {}
            _ => return Err(Problem::unknown_attribute(attribute)),
        }
        Ok(())
    }

    pub fn get(&self, attribute: i32) -> Result<Answer> {
        match attribute {
            SQL_ATTR_ODBC_VERSION => Ok(Answer::Int(self.version)),
            SQL_ATTR_DRIVER_UNICODE_TYPE if Wide::bytes() == 4 => Ok(Answer::Int(SQL_DM_CP_UCS4)),
            SQL_ATTR_DRIVER_UNICODE_TYPE => Ok(Answer::Int(SQL_DM_CP_UTF16)),
            SQL_ATTR_OUTPUT_NTS => Ok(Answer::Int(SQL_TRUE)),
            SQL_ATTR_CONNECTION_POOLING | SQL_ATTR_CP_MATCH => Ok(Answer::Int(0)),
            _ => Err(Problem::unknown_attribute(attribute)),
        }
    }
}
