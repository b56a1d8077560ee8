//! Where the other provider's token comes from. It is read anew each time, since it rotates.

use std::path::PathBuf;

use http::{HeaderMap, HeaderName, Method};

use super::aws::Aws;
use super::executable::Executable;
use crate::credentials_json::{CredentialsJson, read_file};
use crate::endpoint::Endpoint;
use crate::token::sensitive;
use crate::{Error, HttpClient, Secret};

pub(super) enum SubjectSource {
    File(PathBuf, Format),
    Url(Endpoint, HeaderMap, Format),
    Executable(Executable),
    Aws(Box<Aws>),
}

pub(super) enum Format {
    Text,
    JsonField(String),
}

impl SubjectSource {
    pub fn new(
        json: &CredentialsJson,
        audience: &str,
        token_type: &str,
        impersonated: Option<&str>,
    ) -> Result<Self, Error> {
        if json.optional("environment_id")?.is_some() {
            Ok(Self::Aws(Box::new(Aws::new(json, audience)?)))
        } else if let Some(path) = json.optional("file")? {
            Ok(Self::File(path.into(), Format::of(json)?))
        } else if let Some(url) = json.optional("url")? {
            let url = Endpoint::parse_allowing_http(url).map_err(|error| error.about("`url`"))?;
            Ok(Self::Url(url, headers(json)?, Format::of(json)?))
        } else if let Some(json) = json.object("executable")? {
            Executable::new(&json, audience, token_type, impersonated).map(Self::Executable)
        } else if json.object("certificate")?.is_some() {
            Err(Error::invalid(
                "X.509 certificates are not supported; use a file, url, executable or AWS source",
            ))
        } else {
            Err(Error::invalid(
                "it has no `file`, `url`, `executable` or `environment_id`",
            ))
        }
    }

    /// The token, and the secrets inside it.
    pub async fn token(&self, http: &dyn HttpClient) -> Result<(Secret, Vec<Secret>), Error> {
        let token = match self {
            Self::File(path, format) => {
                let (bytes, origin) = read_file(path.clone(), "subject token file").await?;
                format.read(&bytes).map_err(|error| error.about(origin))?
            }
            Self::Url(url, headers, format) => {
                let text = url
                    .text(http, Method::GET, headers, "subject token")
                    .await?;
                let token = format.read(text.as_bytes());
                token.map_err(|error| error.about(format_args!("the reply from {}", url.host())))?
            }
            Self::Executable(executable) => executable.token().await?,
            Self::Aws(aws) => return aws.token(http).await,
        };
        Ok((token, Vec::new()))
    }
}

impl Format {
    fn of(source: &CredentialsJson) -> Result<Self, Error> {
        let Some(format) = source.object("format")? else {
            return Ok(Self::Text);
        };
        match format.optional("type")? {
            None | Some("text") => Ok(Self::Text),
            Some("json") => Ok(Self::JsonField(
                format.required("subject_token_field_name")?.to_owned(),
            )),
            Some(_) => Err(Error::invalid("the `format` is neither text nor json")),
        }
    }

    fn read(&self, bytes: &[u8]) -> Result<Secret, Error> {
        match (self, str::from_utf8(bytes).map(str::trim)) {
            (_, Ok("") | Err(_)) => Err(Error::invalid("it is empty, or not UTF-8")),
            (Self::Text, Ok(text)) => Ok(text.into()),
            (Self::JsonField(field), _) => {
                Ok(CredentialsJson::parse(bytes, "its content".to_owned())?
                    .required(field)?
                    .into())
            }
        }
    }
}

fn headers(source: &CredentialsJson) -> Result<HeaderMap, Error> {
    let Some(headers) = source.object("headers")? else {
        return Ok(HeaderMap::new());
    };
    let header = |name: &str| {
        let value = headers.optional(name).ok()?.unwrap_or_default();
        Some((HeaderName::try_from(name).ok()?, sensitive(value)?))
    };
    let headers: Option<HeaderMap> = headers.names().map(header).collect();
    headers.ok_or_else(|| Error::invalid("one of the `headers` is no valid HTTP header"))
}
