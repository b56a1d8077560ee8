use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::Error;
use crate::oauth::TokenEndpoint;
use crate::secret::{Guarded, resembles_secret};

/// Real files hold 2 to 4 KiB.
const LARGEST_FILE_KIB: usize = 64;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A Google credentials file of any `type`.
///
/// Fields are read one by one, because serde's derived errors quote the offending value.
pub(crate) struct CredentialsJson {
    fields: Map<String, Value>,
    origin: String,
}

impl CredentialsJson {
    /// `setting` says where the path came from.
    pub async fn read(path: PathBuf, setting: &str) -> Result<Self, Error> {
        let path_text = path.to_string_lossy().into_owned();
        let origin = format!("{setting} {:?}", Guarded(&path_text));
        let read = tokio::task::spawn_blocking(move || read_bounded(&path)).await;
        match read.unwrap_or_else(|stopped| Err(stopped.into())) {
            Ok(bytes) => Self::parse(&bytes, origin),
            Err(error) if resembles_secret(&path_text) => Err(Error::invalid(format!(
                "{origin}: expected a path, but this looks like a key or token itself: {error}"
            ))),
            Err(error) => Err(Error::invalid(format!("{origin}: cannot be read: {error}"))),
        }
    }

    pub fn parse(bytes: &[u8], origin: String) -> Result<Self, Error> {
        let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        let problem = match serde_json::from_slice(bytes) {
            Ok(Value::Object(fields)) => return Ok(Self { fields, origin }),
            Ok(_) => "not a JSON object".to_owned(),
            Err(_) if bytes.trim_ascii_start().starts_with(b"-----BEGIN") => {
                "PEM, not JSON; give it as the private key, with a client email".to_owned()
            }
            // Any JSON fits a `Value`, so this is a syntax error, which quotes no input.
            Err(error) => format!("not valid JSON: {error}"),
        };
        Err(Error::invalid(problem).about(origin))
    }

    /// Names the file or setting, for errors.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn optional(&self, field: &str) -> Result<Option<&str>, Error> {
        match self.fields.get(field) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
            Some(_) => Err(Error::invalid(format!(
                "the field `{field}` is not a string"
            ))),
        }
    }

    pub fn required(&self, field: &str) -> Result<&str, Error> {
        self.optional(field)?
            .ok_or_else(|| Error::invalid(format!("the field `{field}` is missing or empty")))
    }

    /// The endpoint in `field`, or Google's.
    pub fn token_endpoint(&self, field: &str) -> Result<TokenEndpoint, Error> {
        let Some(url) = self.optional(field)? else {
            return Ok(TokenEndpoint::default());
        };
        TokenEndpoint::parse(url).map_err(|error| error.about(format_args!("the field `{field}`")))
    }
}

/// Counts bytes as they come, because pipes and devices report no size.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let limit = LARGEST_FILE_KIB * 1024;
    let mut bytes = Vec::new();
    File::open(path)?
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::other(format!(
            "it is larger than {LARGEST_FILE_KIB} KiB, so it is no key file"
        )));
    }
    Ok(bytes)
}
