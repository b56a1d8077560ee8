use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};

use crate::endpoint::Endpoint;
use crate::secret::Guarded;
use crate::{Error, Secret, TokenSource};

pub(crate) const GOOGLE_UNIVERSE: &str = "googleapis.com";
const SCOPE_PREFIX: &str = "https://www.googleapis.com/auth/";

/// Where credentials come from.
///
/// The first of these that is set wins: the token source, the access token, the refresh token, the
/// email and key, the credentials JSON, the credentials file. With none, the first of these that
/// exists is used: the file named by `GOOGLE_APPLICATION_CREDENTIALS`, the
/// [saved login](crate::saved_login_path), gcloud's login, the metadata server.
///
/// An email or a private key alone is completed by the key JSON or key file given here. It is
/// never completed or replaced by ambient credentials, which could be another identity.
///
/// A login in a folder that the process may not enter counts as absent. The metadata server has 15
/// seconds to start if `GCE_METADATA_HOST` is set, or if Linux names the machine as Google's.
/// Elsewhere it gets one try of 3 seconds.
#[derive(Clone, Default)]
pub struct Settings {
    /// Tokens of the caller's own, which are cached and refreshed like any others.
    pub token_source: Option<Arc<dyn TokenSource>>,
    /// A user's OAuth refresh token.
    pub refresh_token: Option<Secret>,
    /// The OAuth client that the refresh token was issued to.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<Secret>,
    /// An OAuth access token, sent as it is and never refreshed.
    pub access_token: Option<Secret>,
    /// A service account's email address.
    pub client_email: Option<String>,
    /// That account's RSA key as PKCS#8 or PKCS#1 PEM. Line ends may be written as `\n`.
    pub private_key: Option<Secret>,
    /// The contents of a key file.
    pub credentials_json: Option<Secret>,
    /// The path of a key file.
    pub credentials_file: Option<PathBuf>,
    /// The URL to ask for tokens, in place of the key's `token_uri` or Google's default.
    pub token_endpoint: Option<String>,
    /// A service account to act as, whatever the credentials are.
    ///
    /// A `quota_project_id` in the source's file then applies only to the call that gets the token.
    pub impersonate: Option<String>,
    /// The accounts between the credentials and the impersonated one, in order.
    pub delegates: Vec<String>,
    /// The origin of the IAM Credentials API, in place of the universe's.
    pub impersonation_endpoint: Option<String>,
    /// OAuth scopes in place of `bigquery`. A bare name stands for one of Google's.
    ///
    /// Without these or `drive`, an impersonated login has the `scopes` in its file.
    pub scopes: Vec<String>,
    /// Adds the scope that reads tables kept in Drive and Sheets.
    pub drive: bool,
    /// The project whose API quota is used, in place of `GOOGLE_CLOUD_QUOTA_PROJECT` or the file's.
    pub quota_project: Option<String>,
    /// The domain of the cloud's hosts; see [`universe`](Self::universe).
    ///
    /// Credentials of another universe are refused before any token is sent. Outside
    /// googleapis.com, a service account signs its own tokens.
    pub universe_domain: Option<String>,
}

impl Settings {
    /// Whether any credentials are set, so that the environment's go unused.
    pub fn names_credentials(&self) -> bool {
        self.token_source.is_some()
            || self.access_token.is_some()
            || self.refresh_token.is_some()
            || self.client_email.is_some()
            || self.private_key.is_some()
            || self.credentials_json.is_some()
            || self.credentials_file.is_some()
    }

    /// The universe domain: the one set here, or `GOOGLE_CLOUD_UNIVERSE_DOMAIN`, or googleapis.com.
    pub fn universe(&self) -> Result<String, Error> {
        let domain = self.universe_domain.clone();
        let domain = domain.or_else(|| variable("GOOGLE_CLOUD_UNIVERSE_DOMAIN"));
        let domain = domain.as_deref().unwrap_or(GOOGLE_UNIVERSE);
        let is_label = |label: &str| {
            (1..64).contains(&label.len())
                && label
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        match domain.split('.').all(is_label) {
            true => Ok(domain.to_ascii_lowercase()),
            false => Err(Error::invalid(
                "the universe domain must be a domain name, such as googleapis.com",
            )),
        }
    }
}

/// What the settings ask of credentials of any kind.
#[derive(Clone)]
pub(crate) struct Terms {
    pub universe: String,
    pub token_endpoint: Option<Endpoint>,
    /// Empty unless the settings depart from the default.
    pub chosen_scopes: Vec<String>,
}

impl Terms {
    pub fn of(settings: &Settings) -> Result<Self, Error> {
        let endpoint = settings.token_endpoint.as_deref().map(Endpoint::parse);
        let mut names = Vec::from_iter(settings.scopes.iter().map(String::as_str));
        if settings.drive {
            names.extend(names.is_empty().then_some("bigquery"));
            names.push("drive.readonly");
        }
        Ok(Self {
            universe: settings.universe()?,
            token_endpoint: endpoint
                .transpose()
                .map_err(|error| error.about("token endpoint"))?,
            chosen_scopes: names.into_iter().map(scope).collect(),
        })
    }

    pub fn scopes(&self) -> Vec<String> {
        match self.chosen_scopes.is_empty() {
            true => vec![scope("bigquery")],
            false => self.chosen_scopes.clone(),
        }
    }

    /// The terms for credentials whose one job is to impersonate others.
    pub fn for_source(&self) -> Self {
        Self {
            chosen_scopes: vec![scope("cloud-platform")],
            ..self.clone()
        }
    }

    pub fn token_endpoint_of(&self, (service, path): (&str, &str)) -> Result<Endpoint, Error> {
        Endpoint::parse(&format!("https://{service}.{}/{path}", self.universe))
    }

    /// Keeps one cloud's tokens from being sent to another.
    pub fn check_universe(&self, of_credentials: &str) -> Result<(), Error> {
        if self.universe.eq_ignore_ascii_case(of_credentials) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the credentials belong to the universe {:?}, but universe_domain is {:?}",
            Guarded(of_credentials),
            self.universe
        )))
    }
}

fn scope(name: &str) -> String {
    match name.contains(':') || matches!(name, "openid" | "email" | "profile") {
        true => name.to_owned(),
        false => format!("{SCOPE_PREFIX}{name}"),
    }
}

pub(crate) fn quota_header(project: Option<&str>) -> Result<HeaderMap, Error> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte);
    let header = |project: &str| match HeaderValue::try_from(project) {
        Ok(value) if !project.is_empty() && project.bytes().all(plain) => {
            Ok((HeaderName::from_static("x-goog-user-project"), value))
        }
        _ => Err(Error::invalid("the quota project is not a project id")),
    };
    project.into_iter().map(header).collect()
}

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.credentials_file.as_ref();
        let file = file.map(|path| Guarded(path.to_string_lossy()));
        f.debug_struct("Settings")
            .field("access_token", &self.access_token)
            .field("client_email", &self.client_email.as_ref().map(Guarded))
            .field("private_key", &self.private_key)
            .field("credentials_json", &self.credentials_json)
            .field("credentials_file", &file)
            .field("token_endpoint", &self.token_endpoint.as_ref().map(Guarded))
            .field("token_source", &self.token_source.is_some())
            .field("refresh_token", &self.refresh_token)
            .field("client_id", &self.client_id.as_ref().map(Guarded))
            .field("client_secret", &self.client_secret)
            .field("impersonate", &self.impersonate.as_ref().map(Guarded))
            .field("delegates", &self.delegates)
            .field(
                "impersonation_endpoint",
                &self.impersonation_endpoint.as_ref().map(Guarded),
            )
            .field("scopes", &self.scopes)
            .field("drive", &self.drive)
            .field("quota_project", &self.quota_project)
            .field("universe_domain", &self.universe_domain)
            .finish()
    }
}
