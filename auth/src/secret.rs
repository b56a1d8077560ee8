use std::fmt;

/// Text that `Debug` never shows.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<redacted>")
    }
}

/// Whether a value that should be public, such as a path, may be a secret put in the wrong place.
pub fn resembles_secret(text: &str) -> bool {
    // Shorter than any RSA key or base64-encoded credentials file.
    const LONGEST_PUBLIC_TEXT: usize = 255;
    const ACCESS_TOKEN_PREFIX: &str = "ya29.";

    text.len() > LONGEST_PUBLIC_TEXT
        || text.starts_with(ACCESS_TOKEN_PREFIX)
        || text.contains("PRIVATE KEY")
        || text.contains("\":")
        // JSON whose quotes a shell has taken.
        || (text.starts_with('{') && text.contains(':'))
        || (text.contains('{') && text.contains(['"', '\'']))
}

/// Shows public text quoted and escaped, unless it [`resembles_secret`].
pub(crate) struct Guarded<T>(pub T);

impl<T: AsRef<str>> fmt::Debug for Guarded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_ref() {
            text if resembles_secret(text) => f.write_str("<redacted>"),
            text => text.fmt(f),
        }
    }
}
