//! Query parameters.

use crate::Value;

/// A value bound to a placeholder. [`params!`](crate::params) makes a list of them.
///
/// A time is cut to microseconds, since a clock gives nanoseconds that no parameter can hold.
///
/// A NULL array, struct or range is sent as a NULL scalar is, since Google documents no other way.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    name: Option<String>,
    value: Value,
}

impl Param {
    /// The value of `@name`. The `@` may be left out.
    pub fn named(name: impl AsRef<str>, value: impl Into<Value>) -> Self {
        let name = name.as_ref();
        let name = name.strip_prefix('@').unwrap_or(name);
        Self {
            name: Some(name.to_owned()),
            ..Self::positional(value)
        }
    }

    /// The value of the next `?`.
    pub fn positional(value: impl Into<Value>) -> Self {
        let mut value = value.into();
        value.cut_times();
        Self { name: None, value }
    }

    /// The name, unless the parameter is positional.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The value.
    pub fn value(&self) -> &Value {
        &self.value
    }
}

/// A `&[Param]` for `@name` or `?` placeholders. The values are borrowed, not moved.
///
/// ```
/// # use bigquery_resultset::params;
/// let named = params! { "corpus" => "hamlet", "least" => 10, "words" => ["to", "be"] };
/// let positional = params!["hamlet", None::<i64>];
/// ```
#[macro_export]
macro_rules! params {
    () => {
        &[] as &[$crate::Param]
    };
    ($($name:expr => $value:expr),+ $(,)?) => {
        &[$($crate::Param::named($name, &$value)),+]
    };
    ($($value:expr),+ $(,)?) => {
        &[$($crate::Param::positional(&$value)),+]
    };
}
