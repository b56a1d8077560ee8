//! Chooses among the credentials that are set, and turns them into a token source.

use std::path::PathBuf;

use crate::credentials_json::CredentialsJson;
use crate::oauth::TokenEndpoint;
use crate::secret::Guarded;
use crate::service_account::{ServiceAccount, ServiceAccountKey};
use crate::token::TokenSource;
use crate::{Error, Secret, Settings};

const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

pub(crate) async fn find(settings: &Settings) -> Result<Box<dyn TokenSource>, Error> {
    let endpoint = settings.token_endpoint.as_deref().map(TokenEndpoint::parse);
    let endpoint = endpoint
        .transpose()
        .map_err(|e| e.about("token endpoint"))?;

    if let (Some(email), Some(pem)) = (&settings.client_email, &settings.private_key) {
        let key = ServiceAccountKey {
            email,
            pem: pem.expose(),
            key_id: None,
            project_id: None,
        };
        let endpoint = endpoint.unwrap_or_default();
        return Ok(Box::new(ServiceAccount::new(key, endpoint)?));
    }

    let json = if let Some(text) = &settings.credentials_json {
        CredentialsJson::parse(text.expose().as_bytes(), "credentials JSON".to_owned())?
    } else if let Some(path) = &settings.credentials_file {
        CredentialsJson::read(path.clone(), "credentials file").await?
    } else if settings.client_email.is_some() {
        return Err(Error::invalid(
            "a client email was given without its private key",
        ));
    } else if settings.private_key.is_some() {
        return Err(Error::invalid(
            "a private key was given without its client email",
        ));
    } else {
        ambient().await?
    };
    from_json(&json, settings, endpoint).map_err(|error| error.about(json.origin()))
}

/// Application Default Credentials.
async fn ambient() -> Result<CredentialsJson, Error> {
    match std::env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty()) {
        Some(path) => {
            CredentialsJson::read(PathBuf::from(path), &format!("{FILE_VARIABLE} file")).await
        }
        None => Err(Error::invalid(format!(
            "no credentials found: no access token, email and private key, credentials JSON or \
             credentials file was given, and {FILE_VARIABLE} is not set"
        ))),
    }
}

fn from_json(
    json: &CredentialsJson,
    settings: &Settings,
    endpoint: Option<TokenEndpoint>,
) -> Result<Box<dyn TokenSource>, Error> {
    match json.required("type")? {
        "service_account" => {
            let key = service_account_key(json, settings)?;
            let endpoint = endpoint.map_or_else(|| json.token_endpoint("token_uri"), Ok)?;
            Ok(Box::new(ServiceAccount::new(key, endpoint)?))
        }
        other => Err(Error::invalid(format!(
            "the type {:?} is not supported; use a \"service_account\" key or an access token",
            Guarded(other)
        ))),
    }
}

/// The key in `json`, which also completes an email or a private key that was given alone.
fn service_account_key<'a>(
    json: &'a CredentialsJson,
    settings: &'a Settings,
) -> Result<ServiceAccountKey<'a>, Error> {
    let email = json.required("client_email")?;
    if let Some(given) = &settings.client_email
        && !given.trim().eq_ignore_ascii_case(email)
    {
        return Err(Error::invalid(format!(
            "its key belongs to {:?}, but the client email {:?} was given without a private key",
            Guarded(email),
            Guarded(given)
        )));
    }
    let (pem, key_id) = match settings.private_key.as_ref().map(Secret::expose) {
        Some(pem) => (pem, None),
        None => (
            json.required("private_key")?,
            json.optional("private_key_id")?,
        ),
    };
    Ok(ServiceAccountKey {
        email,
        pem,
        key_id,
        project_id: json.optional("project_id")?,
    })
}
