//! What a query's text hints about the size of its result. A wrong hint costs only time.

use super::lexer::Token;

/// The tokens that stand in no parentheses or brackets, with the opening ones.
pub fn outermost<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut depth = 0_usize;
    let is_outermost = |token: &Token<'_>| {
        let was_outside = depth == 0;
        match token {
            Token::Symbol(b'(' | b'[') => depth += 1,
            Token::Symbol(b')' | b']') => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside
    };
    tokens.iter().copied().filter(is_outermost).collect()
}

pub fn selected(outer: &[Token<'_>]) -> Option<usize> {
    let from_select = &outer[outer.iter().rposition(|token| token.is("SELECT"))?..];
    let ends_list = |token: &Token<'_>| token.is("FROM") || *token == Token::Pipe;
    let list = from_select.split(ends_list).next()?;
    let is_wildcard = |pair: &[Token<'_>]| {
        let starts_item = matches!(pair[0], Token::Symbol(b',' | b'.'))
            || pair[0].is_any(&["SELECT", "DISTINCT", "ALL", "STRUCT"]);
        starts_item && pair[1] == Token::Symbol(b'*')
    };
    let commas = list.iter().filter(|token| **token == Token::Symbol(b','));
    (!list.windows(2).any(is_wildcard)).then(|| commas.count() + 1)
}

pub fn limit(outer: &[Token<'_>]) -> Option<u64> {
    let at = outer.iter().rposition(|token| token.is("LIMIT"))?;
    match outer.get(at + 1)? {
        Token::Word(count) => count.parse().ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::sql::Shape;

    #[test]
    fn the_outer_query_tells_its_width_and_limit() {
        for (sql, selected, limit) in [
            ("SELECT a * 2, COUNT(*), [1, 2] FROM t, u", Some(3), None),
            (
                "WITH w AS (SELECT * FROM t LIMIT 5) SELECT a FROM w",
                Some(1),
                None,
            ),
            ("select a, t.* from t limit 20 offset 3;", None, Some(20)),
            ("SELECT DISTINCT * EXCEPT (a) FROM t LIMIT @n", None, None),
            (
                "FROM t |> SELECT a, b |> ORDER BY a, b |> LIMIT 7",
                Some(2),
                Some(7),
            ),
            ("FROM t", None, None),
            ("", None, None),
        ] {
            let shape = Shape::of(sql);
            assert_eq!((shape.selected, shape.limit), (selected, limit), "{sql}");
        }
    }
}
