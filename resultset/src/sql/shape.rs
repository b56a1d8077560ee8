//! What a text does, whether its rows are ordered, and which placeholders it has.

use super::lexer::{Lexer, Token};
use super::{Changes, Dialect, size, standard};

/// What running a text may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// One read-only query, which `DECLARE`, `SET` and temporary functions may precede.
    Query,
    /// Anything else that is recognised. The words say what makes it so, as in `DELETE`.
    Other(&'static str),
    /// One statement that starts with no known keyword.
    Unknown,
}

/// What a text's tokens tell about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// What running it may do.
    pub effect: Effect,
    /// What it may change.
    pub changes: Changes,
    /// The number of pieces between semicolons, those inside GoogleSQL's blocks included.
    pub statements: usize,
    /// Whether the order of the rows may matter: there is an `ORDER BY` outside windows and
    /// function arguments, or SQL that can't be seen from here.
    pub ordered: bool,
    /// The number of columns that the last statement selects, unless a `*` or the like hides it.
    pub selected: Option<usize>,
    /// The last statement's own `LIMIT`, if that is a number.
    pub limit: Option<u64>,
    /// The number of `?`.
    pub positional_placeholders: usize,
    /// Whether there is any `@name`.
    pub has_named_placeholders: bool,
}

const QUERY_STARTS: &[&str] = &["SELECT", "WITH", "FROM", "GRAPH"];
pub(super) const DML_STARTS: &[&str] = &["INSERT", "UPDATE", "DELETE", "MERGE"];
const WRITING_PIPES: &[&str] = &["INSERT", "CREATE", "EXPORT"];
#[rustfmt::skip]
const OTHER_STARTS: &[&str] = &[
    "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "CREATE", "ALTER", "DROP", "UNDROP",
    "RENAME", "GRANT", "REVOKE", "EXPORT", "LOAD", "CALL", "EXECUTE", "ASSERT", "BEGIN", "START",
    "COMMIT", "ROLLBACK", "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR", "RAISE", "RETURN",
];

impl Shape {
    /// Reads GoogleSQL, in time linear in its length.
    pub fn of(sql: &str) -> Self {
        Self::in_dialect(sql, Dialect::GoogleSql)
    }

    /// Reads `sql` by the rules of `dialect`.
    pub fn in_dialect(sql: &str, dialect: Dialect) -> Self {
        let tokens: Vec<Token<'_>> = Lexer(sql, dialect).collect();
        let statements = standard::split(&tokens, dialect).into_iter();
        let statements: Vec<_> = statements.map(|range| &tokens[range]).collect();
        let (effect, changes) = if dialect == Dialect::GoogleSql {
            let kinds: Vec<Kind> = statements.iter().copied().map(kind).collect();
            let is_query = |statement: &[Token<'_>]| kind(statement) == Kind::Query;
            (effect(&kinds), Changes::of(&statements, is_query))
        } else {
            standard::judge(&statements)
        };
        let positional = tokens.iter().filter(|token| **token == Token::Symbol(b'?'));
        let outer = size::outermost(statements.last().copied().unwrap_or_default());
        Self {
            selected: size::selected(&outer),
            limit: size::limit(&outer),
            effect,
            changes,
            statements: statements.len(),
            ordered: is_ordered(&tokens),
            positional_placeholders: positional.count(),
            has_named_placeholders: tokens.contains(&Token::NamedPlaceholder),
        }
    }

    /// Whether the text is one query and nothing else.
    pub fn is_lone_query(&self) -> bool {
        self.effect == Effect::Query && self.statements == 1
    }

    /// Whether the text is one `INSERT`, `UPDATE`, `DELETE` or `MERGE` and nothing else.
    pub fn is_lone_dml(&self) -> bool {
        self.statements == 1
            && matches!(self.effect, Effect::Other(keyword) if DML_STARTS.contains(&keyword))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Query,
    /// `DECLARE`, `SET` or a temporary function.
    Preamble,
    Other(&'static str),
    Unknown,
}

fn effect(kinds: &[Kind]) -> Effect {
    let other = kinds.iter().find_map(|kind| match kind {
        Kind::Other(keyword) => Some(*keyword),
        _ => None,
    });
    match (other, kinds) {
        (Some(keyword), _) => Effect::Other(keyword),
        (_, [Kind::Unknown]) => Effect::Unknown,
        (_, [preamble @ .., Kind::Query])
            if preamble.iter().all(|kind| *kind == Kind::Preamble) =>
        {
            Effect::Query
        }
        _ if kinds.contains(&Kind::Unknown) => Effect::Other("a statement that isn't a query"),
        _ if kinds.contains(&Kind::Query) => Effect::Other("statements after its query"),
        _ => Effect::Other("no query"),
    }
}

pub(super) fn keyword(token: &Token<'_>, keywords: &[&'static str]) -> Option<&'static str> {
    keywords.iter().copied().find(|keyword| token.is(keyword))
}

fn kind(statement: &[Token<'_>]) -> Kind {
    let mut tokens = statement;
    if let [Token::Symbol(b'@'), Token::Symbol(b'{'), ..] = tokens {
        let hint_end = tokens
            .iter()
            .position(|token| *token == Token::Symbol(b'}'));
        tokens = &tokens[hint_end.map_or(0, |end| end + 1)..];
    }
    let Some(first) = tokens.iter().find(|token| **token != Token::Symbol(b'(')) else {
        return Kind::Unknown;
    };
    if first.is_any(QUERY_STARTS) {
        write_inside_query(tokens).map_or(Kind::Query, Kind::Other)
    } else if first.is_any(&["DECLARE", "SET"]) || creates_temporary_function(tokens) {
        Kind::Preamble
    } else {
        keyword(first, OTHER_STARTS).map_or(Kind::Unknown, Kind::Other)
    }
}

fn creates_temporary_function(tokens: &[Token<'_>]) -> bool {
    let optional = ["OR", "REPLACE", "AGGREGATE", "TABLE"];
    let mut words = tokens.iter().filter(|token| !token.is_any(&optional));
    let expected: [&[&str]; 3] = [&["CREATE"], &["TEMP", "TEMPORARY"], &["FUNCTION"]];
    let all_there = expected
        .iter()
        .all(|any| words.next().is_some_and(|word| word.is_any(any)));
    // `CREATE TEMP TABLE function AS …` and `… function (id INT64)` make tables.
    let name_follows = words
        .next()
        .is_some_and(|next| !next.is("AS") && *next != Token::Symbol(b'('));
    all_there && name_follows
}

/// Finds `WITH … DELETE` and `|> INSERT`, which start as queries do. None of these words is
/// reserved, so each counts only where it can't be a name.
fn write_inside_query(tokens: &[Token<'_>]) -> Option<&'static str> {
    let mut in_with_clause = tokens.first().is_some_and(|first| first.is("WITH"));
    let mut depth = 0_usize;
    for (before, token) in tokens.iter().zip(&tokens[1..]) {
        match before {
            Token::Symbol(b'(') => depth += 1,
            Token::Symbol(b')') => depth = depth.saturating_sub(1),
            _ => {}
        }
        let found = match before {
            Token::Pipe => keyword(token, WRITING_PIPES),
            Token::Symbol(b')') if in_with_clause && depth == 0 => keyword(token, DML_STARTS),
            _ => None,
        };
        if found.is_some() {
            return found;
        }
        in_with_clause &= depth > 0 || !token.is_any(&["SELECT", "FROM"]);
    }
    None
}

fn is_ordered(tokens: &[Token<'_>]) -> bool {
    // For each open parenthesis: whether an ORDER BY directly inside it can order the result.
    let mut levels: Vec<bool> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| tokens[before]);
        let followed_by = |any: &[&str]| tokens.get(at + 1).is_some_and(|next| next.is_any(any));
        match token {
            Token::Symbol(b'(') => {
                let next = tokens.get(at + 1);
                let opens_another = matches!(next, Some(Token::Symbol(b'(' | b'@')));
                let holds_query =
                    opens_another || followed_by(QUERY_STARTS) || followed_by(&["TABLE"]);
                let is_argument = before.is_some_and(|word| word.is_any(ORDERED_ARGUMENTS));
                levels.push(holds_query && !is_argument);
            }
            Token::Symbol(b')') => drop(levels.pop()),
            // The words are reserved, so only after a dot can they be names. In a pipe's
            // `AGGREGATE`, a direction alone sorts.
            _ if token.is_any(&["ORDER", "ASC", "DESC"])
                && before != Some(Token::Symbol(b'.'))
                && levels.last() != Some(&false) =>
            {
                return true;
            }
            _ if token.is("EXECUTE") && followed_by(&["IMMEDIATE"]) => return true,
            _ if token.is("CALL") && is_procedure_call(&tokens[at + 1..]) => return true,
            _ => {}
        }
    }
    false
}

/// Words whose parentheses may start as a query does, and still order only a value.
const ORDERED_ARGUMENTS: &[&str] = &["ARRAY", "ARRAY_AGG", "ARRAY_CONCAT_AGG", "STRING_AGG"];

/// Whether a name and a parenthesis follow, as they don't after a column called `call`.
fn is_procedure_call(after: &[Token<'_>]) -> bool {
    let in_name = |token: &&Token<'_>| {
        matches!(
            token,
            Token::Word(_) | Token::Quoted(_) | Token::Symbol(b'.' | b'-' | b':')
        )
    };
    const LONGEST_NAME: usize = 64;
    let length = after.iter().take(LONGEST_NAME).take_while(in_name).count();
    length > 0 && after.get(length) == Some(&Token::Symbol(b'('))
}
