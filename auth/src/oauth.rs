//! The OAuth 2.0 token request (RFC 6749), which every kind of grant shares.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, Uri};
use serde_json::Value;
use tokio::time::Instant;

use crate::token::{Token, bearer};
use crate::{BoxError, Error, ErrorKind, HttpClient, is_safe_for_credentials};

pub(crate) const GOOGLE_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_times(4)
    .with_jitter();
/// No retry starts later than this, so slow failures do not add up.
const RETRY_WINDOW: Duration = Duration::from_secs(5);
/// `expires_in` is optional. If the guess is too long, the refused token is replaced.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(3600);
const LONGEST_QUOTE: usize = 300;

/// A token URL to which credentials may be sent.
pub(crate) struct TokenEndpoint(Uri);

enum Failure {
    Passing(String),
    Final(Error),
}

impl Default for TokenEndpoint {
    fn default() -> Self {
        Self(Uri::from_static(GOOGLE_TOKEN_URL))
    }
}

impl TokenEndpoint {
    pub fn parse(url: &str) -> Result<Self, Error> {
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme().is_some());
        let endpoint = Self(uri.ok_or_else(|| Error::invalid("not an absolute URL"))?);
        if !is_safe_for_credentials(&endpoint.0) {
            return Err(Error::invalid(format!(
                "{} must use https; credentials travel over http only to loopback",
                endpoint.host()
            )));
        }
        Ok(endpoint)
    }

    /// Posts a grant for `account`. Errors never show the values in `secrets`.
    pub async fn exchange(
        &self,
        http: &dyn HttpClient,
        account: &str,
        grant_type: &str,
        secrets: &[(&str, &str)],
    ) -> Result<Token, Error> {
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", grant_type)
            .extend_pairs(secrets)
            .finish();
        let form = Bytes::from(form);
        let subject = format!("no access token for {account} from {}", self.host());
        let give_up_at = Instant::now() + RETRY_WINDOW;
        let mut pauses = BACKOFF.build();
        loop {
            let requested_at = Instant::now();
            let outcome = match http.send(self.request(form.clone())).await {
                Ok(reply) => read_reply(&reply, requested_at, secrets, &subject),
                Err(error) => Err(transport_failure(error, secrets)),
            };
            let fault = match outcome {
                Ok(token) => return Ok(token),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing(fault)) => fault,
            };
            match pauses.next().map(|pause| Instant::now() + pause) {
                Some(retry_at) if retry_at < give_up_at => {
                    tracing::debug!(fault, "retrying a token request");
                    tokio::time::sleep_until(retry_at).await;
                }
                _ => return Err(Error::new(ErrorKind::Unavailable, fault).about(subject)),
            }
        }
    }

    fn request(&self, form: Bytes) -> Request<Bytes> {
        let mut request = Request::new(form);
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.0.clone();
        let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
        request.headers_mut().insert(CONTENT_TYPE, form_type);
        request
    }

    /// The host and port, without any password before them.
    fn host(&self) -> &str {
        let authority = self
            .0
            .authority()
            .map_or("", |authority| authority.as_str());
        authority.rsplit('@').next().unwrap_or_default()
    }
}

fn transport_failure(error: BoxError, secrets: &[(&str, &str)]) -> Failure {
    match error.downcast::<Error>() {
        Ok(error) => Failure::Final(*error),
        Err(error) => {
            let error: &dyn std::error::Error = &*error;
            let causes = std::iter::successors(Some(error), |error| error.source());
            let causes: Vec<_> = causes.map(ToString::to_string).collect();
            Failure::Passing(quote(causes.join(": "), secrets))
        }
    }
}

fn read_reply(
    reply: &Response<Bytes>,
    requested_at: Instant,
    secrets: &[(&str, &str)],
    subject: &str,
) -> Result<Token, Failure> {
    let status = reply.status();
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let code = body["error"].as_str();
    if status.is_success() && code.is_none() {
        // The reply may have been cut on its way. It is not quoted, since it may hold a token.
        return read_token(&body, requested_at)
            .map_err(|problem| Failure::Passing(format!("the reply {problem}")));
    }

    let mut said = format!("HTTP {}", status.as_u16());
    let details = [
        &body["error"],
        &body["error_description"],
        &body["error"]["message"],
    ];
    for detail in details.into_iter().filter_map(Value::as_str) {
        said = format!("{said}: {detail}");
    }
    let said = quote(said, secrets);
    let passing = matches!(status.as_u16(), 408 | 429 | 500 | 502..=504)
        || matches!(code, Some("server_error" | "temporarily_unavailable"));
    Err(if passing {
        Failure::Passing(said)
    } else {
        Failure::Final(Error::new(ErrorKind::Refused, said).about(subject))
    })
}

fn read_token(body: &Value, requested_at: Instant) -> Result<Token, &'static str> {
    let body = body.as_object().ok_or("is not a JSON object")?;
    let token = body.get("access_token").and_then(Value::as_str);
    let authorization = token
        .and_then(bearer)
        .ok_or("has no usable `access_token`")?;
    let lifetime = match body.get("expires_in") {
        None | Some(Value::Null) => ASSUMED_LIFETIME,
        Some(seconds) => seconds
            .as_f64()
            .or_else(|| seconds.as_str()?.parse().ok())
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .ok_or("has an `expires_in` that is no number of seconds")?,
    };
    Ok(Token::new(authorization, requested_at, lifetime))
}

/// Makes another party's words fit for a terminal: short, printable, and without an echoed secret.
fn quote(mut text: String, secrets: &[(&str, &str)]) -> String {
    for (_, secret) in secrets {
        text = text.replace(secret, "<redacted>");
    }
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    text.chars().take(LONGEST_QUOTE).map(printable).collect()
}
