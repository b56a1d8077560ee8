//! `query!` and its kin. Each takes what sqlx's macro of the same name takes.

/// A query that a dry run checks as it compiles. Its rows have a field for each column.
///
/// The dry run goes to `DATABASE_URL`, or its answer comes from `.sqlx/`. An alias overrides a
/// column's type: `` AS `id!` `` is never NULL, and `` AS `id: Uuid` `` is an `Option<Uuid>`.
/// `status as _` skips the check of an argument's type. `@name`s take the arguments in the order in
/// which the names first appear.
#[macro_export]
macro_rules! query {
    ($sql:expr $(, $($args:tt)*)?) => {
        $crate::__expand_query!(source = $sql $(, args = [$($args)*])?)
    };
}

/// [`query!`](crate::query), with no check of the Rust types.
#[macro_export]
macro_rules! query_unchecked {
    ($sql:expr $(, $($args:tt)*)?) => {
        $crate::__expand_query!(source = $sql, checked = false $(, args = [$($args)*])?)
    };
}

/// [`query!`](crate::query), with the SQL in a file whose path starts at the crate's folder.
#[macro_export]
macro_rules! query_file {
    ($path:literal $(, $($args:tt)*)?) => {
        $crate::__expand_query!(source_file = $path $(, args = [$($args)*])?)
    };
}

/// [`query_file!`](crate::query_file), with no check of the Rust types.
#[macro_export]
macro_rules! query_file_unchecked {
    ($path:literal $(, $($args:tt)*)?) => {
        $crate::__expand_query!(source_file = $path, checked = false $(, args = [$($args)*])?)
    };
}

/// [`query!`](crate::query), whose rows are the struct that is named first.
#[macro_export]
macro_rules! query_as {
    ($record:path, $sql:expr $(, $($args:tt)*)?) => {
        $crate::__expand_query!(record = $record, source = $sql $(, args = [$($args)*])?)
    };
}

/// [`query_as!`](crate::query_as), with no check of the Rust types.
#[macro_export]
macro_rules! query_as_unchecked {
    ($record:path, $sql:expr $(, $($args:tt)*)?) => {
        $crate::__expand_query!(record = $record, source = $sql, checked = false $(, args = [$($args)*])?)
    };
}

/// [`query_as!`](crate::query_as), with the SQL in a file whose path starts at the crate's folder.
#[macro_export]
macro_rules! query_file_as {
    ($record:path, $path:literal $(, $($args:tt)*)?) => {
        $crate::__expand_query!(record = $record, source_file = $path $(, args = [$($args)*])?)
    };
}

/// [`query_file_as!`](crate::query_file_as), with no check of the Rust types.
#[macro_export]
macro_rules! query_file_as_unchecked {
    ($record:path, $path:literal $(, $($args:tt)*)?) => {
        $crate::__expand_query!(record = $record, source_file = $path, checked = false $(, args = [$($args)*])?)
    };
}

/// [`query!`](crate::query), whose rows are the values of its one column.
#[macro_export]
macro_rules! query_scalar {
    ($sql:expr $(, $($args:tt)*)?) => {
        $crate::__expand_query!(scalar = _, source = $sql $(, args = [$($args)*])?)
    };
}

/// [`query_scalar!`](crate::query_scalar), with no check of the Rust types.
#[macro_export]
macro_rules! query_scalar_unchecked {
    ($sql:expr $(, $($args:tt)*)?) => {
        $crate::__expand_query!(scalar = _, source = $sql, checked = false $(, args = [$($args)*])?)
    };
}

/// [`query_scalar!`](crate::query_scalar), with the SQL in a file whose path starts at the crate's folder.
#[macro_export]
macro_rules! query_file_scalar {
    ($path:literal $(, $($args:tt)*)?) => {
        $crate::__expand_query!(scalar = _, source_file = $path $(, args = [$($args)*])?)
    };
}

/// [`query_file_scalar!`](crate::query_file_scalar), with no check of the Rust types.
#[macro_export]
macro_rules! query_file_scalar_unchecked {
    ($path:literal $(, $($args:tt)*)?) => {
        $crate::__expand_query!(scalar = _, source_file = $path, checked = false $(, args = [$($args)*])?)
    };
}
