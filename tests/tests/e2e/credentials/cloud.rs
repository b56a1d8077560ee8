//! One loopback server that plays OAuth, STS, IAM and the metadata servers, and checks what it gets.
//!
//! Every secret in these tests has `hush` in it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bigquery_driver::chrono::Utc;
use serde_json::{Value, json};

/// The one token that BigQuery takes.
pub const TOKEN: &str = "hush-access";
/// A token that is good only for impersonation.
pub const SOURCE_TOKEN: &str = "hush-source";
pub const REFRESH_TOKEN: &str = "1//hush refresh";
pub const ROBOT: &str = "robot@test-project.iam.gserviceaccount.com";
pub const SCOPE: &str = "https://www.googleapis.com/auth/";

#[derive(Clone, Debug)]
pub struct Asked {
    pub method: String,
    pub target: String,
    headers: HashMap<String, String>,
    body: String,
}

impl Asked {
    pub fn read(mut socket: &TcpStream) -> Option<Self> {
        // Byte by byte, so that what follows a CONNECT stays in the socket.
        let mut lines = BufReader::with_capacity(1, socket)
            .lines()
            .map_while(Result::ok);
        let first = lines.next()?;
        let (method, rest) = first.split_once(' ')?;
        let headers: HashMap<_, _> = lines
            .map_while(|line| {
                let (name, value) = line.split_once(": ")?;
                Some((name.to_lowercase(), value.to_owned()))
            })
            .collect();
        let mut body = vec![
            0;
            headers
                .get("content-length")
                .map_or(0, |n| n.parse().unwrap())
        ];
        socket.read_exact(&mut body).ok()?;
        Some(Self {
            method: method.to_owned(),
            target: rest.split_once(' ')?.0.to_owned(),
            headers,
            body: String::from_utf8(body).ok()?,
        })
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn field(&self, name: &str) -> String {
        let mut fields = form_urlencoded::parse(self.body.as_bytes());
        fields
            .find(|(key, _)| key == name)
            .unwrap_or_default()
            .1
            .into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn basic_auth(&self, header: &str) -> String {
        let pair = self
            .header(header)
            .strip_prefix("Basic ")
            .unwrap_or_default();
        String::from_utf8(BASE64_STANDARD.decode(pair).unwrap()).unwrap()
    }

    /// Its secrets, both as they were sent and decoded.
    fn echo(&self) -> String {
        let mut parts = vec![self.basic_auth("authorization"), self.field("assertion")];
        parts.extend(self.headers.values().cloned());
        parts.extend(self.body.split('&').map(str::to_owned));
        parts.extend(form_urlencoded::parse(self.body.as_bytes()).map(|it| it.1.into_owned()));
        parts.retain(|part| ["hush", "Basic ", "eyJ"].iter().any(|it| part.contains(it)));
        format!("you sent {}", parts.join(" "))
    }
}

/// Gives each connection to `serve`, on a thread of its own, and returns the address.
pub fn listen(serve: impl Fn(TcpStream) -> Option<()> + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(socket));
        }
    });
    address
}

#[derive(Default)]
pub struct State {
    pub log: Vec<Asked>,
    /// Targets that have this text get this status, and their secrets back.
    pub refusal: Option<(&'static str, u16)>,
    /// Replies to targets that have this text lack `Metadata-Flavor`.
    pub flavorless: Option<&'static str>,
    pub universe: Option<&'static str>,
}

pub struct Cloud {
    pub host: String,
    pub state: Arc<Mutex<State>>,
}

impl Cloud {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let host = listen(move |mut socket| {
            let asked = Asked::read(&socket)?;
            let mut state = shared.lock().unwrap();
            state.log.push(asked.clone());
            let refusal = state
                .refusal
                .filter(|(text, _)| asked.target.contains(text));
            let (status, body) = match (refusal, answer(&asked, &state)) {
                (Some((_, status)), _) => {
                    let said =
                        json!({ "error": "invalid_grant", "error_description": asked.echo() });
                    (status, said.to_string())
                }
                (None, Some(body)) => (200, body),
                (None, None) => (404, String::new()),
            };
            let flavor = match state.flavorless {
                Some(text) if asked.target.contains(text) => "Other",
                _ => "Google",
            };
            let head = format!("connection: close\r\nmetadata-flavor: {flavor}");
            let length = body.len();
            write!(
                socket,
                "HTTP/1.1 {status} X\r\n{head}\r\ncontent-length: {length}\r\n\r\n{body}"
            )
            .ok()
        });
        Self { host, state }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    #[track_caller]
    pub fn last(&self, target: &str) -> Asked {
        let log = self.state.lock().unwrap().log.clone();
        log.into_iter()
            .rfind(|it| it.target.contains(target))
            .unwrap()
    }
}

fn answer(asked: &Asked, state: &State) -> Option<String> {
    let token = |token: &str| json!({ "access_token": token, "expires_in": 3600 }).to_string();
    let refreshes = asked.field("grant_type") == "refresh_token"
        && asked.field("refresh_token") == REFRESH_TOKEN;
    let is_client =
        asked.field("client_id") == "app" && asked.field("client_secret") == "hush-client";
    let exchanges = asked.field("grant_type") == "urn:ietf:params:oauth:grant-type:token-exchange"
        && asked.field("requested_token_type") == "urn:ietf:params:oauth:token-type:access_token"
        && asked.field("audience") == "//pool"
        && asked.field("subject_token_type") == "urn:jwt"
        && (asked.field("subject_token") == "hush-subject"
            || asked.field("subject_token").contains("AWS4-HMAC-SHA256"));
    let google = asked.header("metadata-flavor") == "Google";
    let aws = asked.header("x-aws-ec2-metadata-token") == "hush-imds";
    let impersonates = asked.target
        == format!("/v1/projects/-/serviceAccounts/{ROBOT}:generateAccessToken")
        && asked.header("authorization") == format!("Bearer {SOURCE_TOKEN}");
    Some(match (&*asked.method, asked.target.split('?').next()?) {
        ("POST", "/oauth") if refreshes && is_client => token(TOKEN),
        ("POST", "/source") if refreshes && is_client => token(SOURCE_TOKEN),
        ("POST", "/jwt") if asked.field("assertion").starts_with("eyJ") => token(TOKEN),
        ("POST", "/federated")
            if refreshes && asked.basic_auth("authorization") == "app:hush-client" =>
        {
            token(TOKEN)
        }
        ("POST", "/sts") if exchanges && asked.field("scope").ends_with("cloud-platform") => {
            token(SOURCE_TOKEN)
        }
        ("POST", "/sts") if exchanges => token(TOKEN),
        ("POST", _) if impersonates => {
            let expiry = (Utc::now() + Duration::from_secs(3600))
                .naive_utc()
                .format("%FT%TZ");
            json!({ "accessToken": TOKEN, "expireTime": expiry.to_string() }).to_string()
        }
        ("GET", "/subject") if asked.header("x-key") == "hush-header" => {
            json!({ "value": "hush-subject" }).to_string()
        }
        ("GET", "/") if google => String::new(),
        ("GET", "/computeMetadata/v1/instance/service-accounts/default/token") if google => {
            token(TOKEN)
        }
        ("GET", "/computeMetadata/v1/project/project-id") if google => "test-project".to_owned(),
        ("GET", "/computeMetadata/v1/universe/universe-domain") => state.universe?.to_owned(),
        ("PUT", "/aws/session") => "hush-imds".to_owned(),
        ("GET", "/aws/zone") if aws => "us-east-2b".to_owned(),
        ("GET", "/aws/roles") if aws => "reader".to_owned(),
        ("GET", "/aws/roles/reader") if aws => {
            json!({ "AccessKeyId": "AKID", "SecretAccessKey": "hush-aws", "Token": "hush-session" })
                .to_string()
        }
        _ => return None,
    })
}
