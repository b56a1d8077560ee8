//! Compiles the manual's Rust examples. The end-to-end tests are in `tests/`.

macro_rules! pages {
    ($($name:ident: $path:literal,)+) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        struct $name;
    )+};
}

pages! {
    Readme: "README.md",
    DriverReadme: "driver/README.md",
    SqlxReadme: "adapters/sqlx/README.md",
    Backends: "docs/backends.md",
    Jobs: "docs/jobs.md",
    Options: "docs/options.md",
    Queries: "docs/queries.md",
    Sqlx: "docs/sqlx.md",
    Transactions: "docs/transactions.md",
    Writing: "docs/writing.md",
}
