//! Chooses among the credentials that are set, or finds the environment's.

use std::time::Duration;

use http::HeaderMap;

use crate::credentials_json::CredentialsJson;
use crate::file_types::from_json;
use crate::given::CallersSource;
use crate::impersonation::{DEFAULT_LIFETIME_SECONDS, Impersonation, endpoint_for};
use crate::metadata::MetadataServer;
use crate::oauth::OAuthClient;
use crate::service_account::{ServiceAccount, ServiceAccountKey};
use crate::settings::{Terms, quota_header};
use crate::token::Credentials;
use crate::user::User;
use crate::well_known::{gcloud_path, path_in, saved_login_path};
use crate::{AccessToken, Error, HttpClient, Secret, Settings};

const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

pub(crate) struct Found {
    pub credentials: Box<dyn Credentials>,
    /// The quota project that the credentials name.
    pub headers: HeaderMap,
    /// The text of the credentials file, if they came from one.
    json: Option<String>,
}

impl Found {
    fn new(credentials: impl Credentials) -> Self {
        Self {
            credentials: Box::new(credentials),
            headers: HeaderMap::new(),
            json: None,
        }
    }

    /// The settings, and what the environment added to them, as one text.
    pub fn account(&self, settings: &Settings) -> Option<Secret> {
        // No `..`, so that a new setting can't be forgotten here.
        let Settings {
            token_source,
            refresh_token,
            client_id,
            client_secret,
            access_token,
            client_email,
            private_key,
            credentials_json: _,
            credentials_file: _,
            token_endpoint,
            impersonate,
            delegates,
            impersonation_endpoint,
            scopes,
            drive,
            quota_project,
            universe_domain: _,
        } = settings;
        let is_external = (self.json.as_ref()).is_some_and(|it| it.contains("credential_source"));
        let secrets = [refresh_token, client_secret, access_token, private_key];
        let account = (
            secrets.map(|secret| secret.as_ref().map(Secret::expose)),
            [client_id, client_email, token_endpoint, quota_project],
            (impersonate, delegates, impersonation_endpoint),
            (scopes, drive, settings.universe().ok()),
            // It names the metadata server, whose address the environment gives.
            (&self.json, &self.credentials),
        );
        (token_source.is_none() && !is_external).then(|| format!("{account:?}").into())
    }

    fn in_json(json: &CredentialsJson, settings: &Settings, terms: &Terms) -> Result<Self, Error> {
        let read = || {
            Ok(Self {
                credentials: from_json(json, settings, terms)?,
                headers: quota_header(json.optional("quota_project_id")?)?,
                json: Some(json.text()),
            })
        };
        read().map_err(|error: Error| error.about(json.origin()))
    }
}

pub(crate) async fn find(settings: &Settings, http: &dyn HttpClient) -> Result<Found, Error> {
    let terms = Terms::of(settings)?;
    let Some(account) = &settings.impersonate else {
        return own(settings, &terms, http).await;
    };
    let origin = settings.impersonation_endpoint.clone();
    let origin = origin.unwrap_or_else(|| format!("https://iamcredentials.{}", terms.universe));
    let endpoint = endpoint_for(&origin, account.trim())?;
    let source = own(settings, &terms.for_source(), http).await?;
    let impersonation = Impersonation {
        source: source.credentials,
        source_headers: source.headers,
        endpoint,
        delegates: settings.delegates.clone(),
        scopes: terms.scopes(),
        lifetime_seconds: DEFAULT_LIFETIME_SECONDS,
    };
    Ok(Found {
        json: source.json,
        ..Found::new(impersonation)
    })
}

/// The caller's credentials, before any impersonation that the settings ask for.
async fn own(settings: &Settings, terms: &Terms, http: &dyn HttpClient) -> Result<Found, Error> {
    if let Some(source) = &settings.token_source {
        return Ok(Found::new(CallersSource(source.clone())));
    }
    if let Some(token) = &settings.access_token {
        return Ok(Found::new(AccessToken::new(token.clone(), Duration::MAX)));
    }
    let endpoint = || match &terms.token_endpoint {
        Some(given) => Ok(given.clone()),
        None => terms.token_endpoint_of(("oauth2", "token")),
    };
    match (
        &settings.refresh_token,
        &settings.client_id,
        &settings.client_secret,
    ) {
        (Some(refresh_token), Some(id), Some(secret)) => {
            return Ok(Found::new(User {
                refresh_token: refresh_token.clone().into(),
                client: OAuthClient {
                    id: id.clone(),
                    secret: secret.clone(),
                },
                is_federated: false,
                endpoint: endpoint()?,
            }));
        }
        (None, None, None) => {}
        _ => {
            return Err(Error::invalid(
                "refresh_token, client_id and client_secret must be given together",
            ));
        }
    }
    if let (Some(email), Some(pem)) = (&settings.client_email, &settings.private_key) {
        let key = ServiceAccountKey {
            email,
            pem: pem.expose(),
            key_id: None,
            project_id: None,
        };
        return Ok(Found::new(ServiceAccount::new(key, endpoint()?, terms)?));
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
    } else if let Some(path) = path_in(FILE_VARIABLE) {
        CredentialsJson::read(path, &format!("{FILE_VARIABLE} file")).await?
    } else {
        return ambient(settings, terms, http).await;
    };
    Found::in_json(&json, settings, terms)
}

/// The rest of Application Default Credentials: a saved login, or the machine's account.
async fn ambient(
    settings: &Settings,
    terms: &Terms,
    http: &dyn HttpClient,
) -> Result<Found, Error> {
    let mut looked = format!("{FILE_VARIABLE} is not set");
    for (name, path) in [
        ("saved login", saved_login_path()),
        ("gcloud login", gcloud_path()),
    ] {
        let Some(path) = path else { continue };
        // A container's user often can't enter its home folder, and has no login there either.
        if path.exists() {
            return Found::in_json(&CredentialsJson::read(path, name).await?, settings, terms);
        }
        looked = format!("{looked}; there is no {name} at {path:?}");
    }
    let server = MetadataServer::find(http, terms.chosen_scopes.clone()).await;
    let server = server.map_err(|why| {
        Error::invalid(format!(
            "no credentials found: none were given; {looked}; {why}. Run `bqsql init` or `gcloud \
             auth application-default login`, or name a key file with credentials_file or \
             {FILE_VARIABLE}"
        ))
    })?;
    let universe = terms.check_universe(&server.universe(http).await?);
    universe.map_err(|error| error.about("the metadata server"))?;
    Ok(Found::new(server))
}
