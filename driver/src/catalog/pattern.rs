//! Patterns for names.

/// A filter on names. The default matches every name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    parts: Vec<Part>,
    is_query: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Char(char),
    AnyChar,
    AnyText,
}

/// BigQuery's limit on a dataset's or table's id.
const LONGEST_NAME: usize = 1024;

impl Default for Pattern {
    fn default() -> Self {
        Self::like("%")
    }
}

impl Pattern {
    /// As in SQL's `LIKE`: `%` is any text, `_` is any one character, and a backslash makes the
    /// next character plain.
    ///
    /// A search takes a table pattern of the form `SELECT … FROM …` or `SELECT 1` for a query, and
    /// makes no request. `exact` finds a table that has such a name.
    pub fn like(pattern: &str) -> Self {
        let mut chars = pattern.chars();
        let parts = std::iter::from_fn(|| {
            Some(match chars.next()? {
                '%' => Part::AnyText,
                '_' => Part::AnyChar,
                '\\' => Part::Char(chars.next().unwrap_or('\\')),
                other => Part::Char(other),
            })
        });
        Self {
            parts: parts.collect(),
            is_query: is_query(pattern),
        }
    }

    /// This name and no other.
    pub fn exact(name: &str) -> Self {
        Self {
            parts: name.chars().map(Part::Char).collect(),
            is_query: false,
        }
    }

    /// Whether `name` matches, letter case included.
    pub fn matches(&self, name: &str) -> bool {
        self.matches_by(name, |a, b| a == b)
    }

    /// Whether it matches a name in which letter case doesn't count, such as a column's.
    pub fn matches_in_any_case(&self, name: &str) -> bool {
        self.matches_by(name, |a, b| a.to_lowercase().eq(b.to_lowercase()))
    }

    /// Only the last `%` ever needs to take more, so the time is at most the lengths' product.
    fn matches_by(&self, name: &str, same: fn(char, char) -> bool) -> bool {
        let (mut parts, mut chars) = (self.parts.iter(), name.chars());
        let mut last_run = None;
        loop {
            let part = parts.next();
            if part == Some(&Part::AnyText) {
                last_run = Some((parts.clone(), chars.clone()));
                continue;
            }
            match (part, chars.next()) {
                (None, None) => return true,
                (Some(Part::AnyChar), Some(_)) => {}
                (Some(&Part::Char(wanted)), Some(found)) if same(wanted, found) => {}
                _ => {
                    let Some((after_run, rest)) = &mut last_run else {
                        return false;
                    };
                    if rest.next().is_none() {
                        return false;
                    }
                    (parts, chars) = (after_run.clone(), rest.clone());
                }
            }
        }
    }

    pub(super) fn matches_all(&self) -> bool {
        !self.parts.is_empty() && self.parts.iter().all(|part| *part == Part::AnyText)
    }

    /// The one name that matches, if there is no wildcard.
    pub(super) fn only_name(&self) -> Option<String> {
        self.likely_name()
            .filter(|_| !self.parts.contains(&Part::AnyChar))
    }

    /// The name that was meant if each `_` stands for itself, as it mostly does.
    pub(super) fn likely_name(&self) -> Option<String> {
        let chars = self.parts.iter().map(|part| match part {
            Part::Char(plain) => Some(*plain),
            Part::AnyChar => Some('_'),
            Part::AnyText => None,
        });
        chars.collect()
    }

    pub(super) fn can_match_a_dataset(&self) -> bool {
        self.can_match(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    /// Beyond ASCII, BigQuery judges the letters.
    pub(super) fn can_match_a_table(&self) -> bool {
        let allowed = |c: char| match c.is_ascii() {
            true => c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | ' '),
            false => !c.is_control(),
        };
        !self.is_query && self.can_match(allowed)
    }

    fn can_match(&self, allowed: impl Fn(char) -> bool) -> bool {
        let mut needed = self.parts.iter().filter(|part| **part != Part::AnyText);
        !self.parts.is_empty()
            && needed.clone().count() <= LONGEST_NAME
            && needed.all(|part| !matches!(part, Part::Char(c) if !allowed(*c)))
    }
}

/// pandas asks whether each query's text is a table's name. Most queries hold a character that no
/// name has; these are the shapes that don't.
fn is_query(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let mut next_is = |word: &str| words.next().is_some_and(|w| w.eq_ignore_ascii_case(word));
    next_is("select")
        && words.next().is_some_and(|first| {
            first.parse::<i64>().is_ok() || words.any(|word| word.eq_ignore_ascii_case("from"))
        })
}
