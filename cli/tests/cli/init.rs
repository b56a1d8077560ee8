//! `bqsql init`

use std::fs;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use bigquery_conformance::server::{Call, Fault, Server, ids};
use bigquery_driver::serde_json::{self, Value as Json, json};
use tempfile::TempDir;

use crate::fixture::{Ended, SQL, emulator_url, run};
use crate::sign_in::{
    ACCESS_TOKEN, CLIENT_ID, CLIENT_SECRET, Conduct, REFRESH_TOKEN, SignInServer, Waiting, get,
    redirect_from, split,
};

const LOGIN: &str = "credentials.json";
const SETTINGS: &str = "settings.json";
const EARLIER: &str =
    "{\n  \"version\": 1,\n  \"options\": {\n    \"project\": \"earlier\"\n  }\n}\n";

struct Desk {
    bigquery: Server,
    google: SignInServer,
    home: TempDir,
}

impl Desk {
    fn new(conduct: Conduct) -> Self {
        Self::at(Server::start(), conduct)
    }

    fn at(server: Server, conduct: Conduct) -> Self {
        let bigquery = server.require_auth().allow_token(ACCESS_TOKEN);
        bigquery.on_any(ids(1));
        Self {
            bigquery,
            google: SignInServer::that(conduct),
            home: TempDir::new().unwrap(),
        }
    }

    fn config(&self) -> PathBuf {
        self.home.path().join("bqsql")
    }

    /// It names no project and no credentials.
    fn url(&self) -> String {
        let url = self.bigquery.url_for_sign_in();
        url.replacen(&self.bigquery.project(), "", 1)
    }

    fn bqsql(&self, args: &[&str]) -> Command {
        let mut command = self.google.bqsql(&self.config(), &self.url());
        command.args(args);
        command
    }

    fn init(&self) -> Command {
        self.google.init_command(&self.config(), &self.url())
    }

    fn write(&self, name: &str, text: &str) -> String {
        let path = self.config().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.config().join(name)).unwrap()
    }

    fn lists(&self, ids: &[&str]) {
        let project = |id| json!({ "id": id, "projectReference": { "projectId": id } });
        let page = json!({ "projects": Vec::from_iter(ids.iter().map(project)) });
        let reply = Fault::reply(200, page);
        self.bigquery.always(Call::ListProjects, reply);
    }

    fn user_login(&self) -> Json {
        json!({
            "type": "authorized_user",
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
            "refresh_token": REFRESH_TOKEN,
            "token_uri": format!("http://{}/token", self.google.address),
            "universe_domain": "googleapis.com",
        })
    }

    /// The server refuses a query without a token, or in another project.
    #[track_caller]
    fn is_signed_in(&self, init: Ended) {
        assert_eq!(init.code, Some(0), "{}", init.stderr);
        assert!(!init.stderr.contains("warning"), "{}", init.stderr);
        assert_eq!(self.bigquery.runs("SELECT 1"), 0, "the test must be free");
        let rows = run(&mut self.bqsql(&["query", "--format=csv", SQL])).ok();
        assert_eq!(rows.lines().count(), 2);
    }

    #[track_caller]
    fn fails_harmlessly(&self, init: impl FnOnce() -> Ended, code: i32, cause: &str) {
        self.write(LOGIN, "an earlier login");
        self.write(SETTINGS, EARLIER);
        let ended = init().fails(code, cause);
        assert!(!ended.stderr.contains("secret-"), "{}", ended.stderr);
        assert_eq!(self.read(LOGIN), "an earlier login");
        assert_eq!(self.read(SETTINGS), EARLIER);
    }
}

#[test]
fn saves_a_login_in_googles_format_and_the_only_project() {
    let desk = Desk::new(Conduct::Grants);
    desk.is_signed_in(desk.google.init(&desk.config(), &desk.url()));
    let saved: Json = serde_json::from_str(&desk.read(LOGIN)).unwrap();
    assert_eq!(saved, desk.user_login());
}

#[test]
fn takes_a_pasted_address_when_no_browser_opens() {
    let desk = Desk::new(Conduct::Grants);
    let mut init = Waiting::start(desk.init().stdin(Stdio::piped()));
    init.line_with("No browser could be opened");
    let redirect = redirect_from(&init.url);
    init.paste("4/secret-code");
    init.line_with("not the answer");
    init.paste(&redirect.replace("state=", "state=x"));
    init.line_with("another sign-in");
    init.paste(&format!(" {redirect}#\r"));
    desk.is_signed_in(init.end());
}

#[test]
fn stray_requests_neither_end_nor_block_the_sign_in() {
    let desk = Desk::new(Conduct::Grants);
    let init = Waiting::start(&mut desk.init());
    let redirect = redirect_from(&init.url);
    let (host, _) = split(&redirect);
    let _idle = TcpStream::connect(host).unwrap();
    let mut garbled = TcpStream::connect(host).unwrap();
    garbled.write_all(b"\x16\x03\xff\n\n").unwrap();
    for target in ["favicon.ico", "?state=x&code=y", "?error=access_denied"] {
        assert!(get(&format!("http://{host}/{target}")).starts_with("HTTP/1.1 400"));
    }
    desk.is_signed_in(init.consent());
}

#[test]
fn a_web_client_uses_its_registered_address() {
    let desk = Desk::new(Conduct::Grants);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let uri = format!("http://{}/back", taken.local_addr().unwrap());
    let register = |uris: &[&str]| {
        desk.google
            .write_client("web", json!({ "redirect_uris": uris }))
    };
    register(&["https://app.example/"]);
    run(&mut desk.init()).fails(1, "needs a redirect URI");
    register(&["https://app.example/", &uri]);
    run(&mut desk.init()).fails(1, "can't listen");
    drop(taken);
    let init = Waiting::start(&mut desk.init());
    assert!(redirect_from(&init.url).starts_with(&uri));
    desk.is_signed_in(init.consent());
}

#[test]
fn a_failed_sign_in_changes_nothing() {
    for (conduct, cause) in [
        (Conduct::DeniesConsent, "refused: access_denied"),
        (Conduct::RefusesTheCode, "invalid_grant"),
        (Conduct::OmitsTheRefreshToken, "no refresh token"),
    ] {
        let desk = Desk::new(conduct);
        desk.fails_harmlessly(|| Waiting::start(&mut desk.init()).consent(), 1, cause);
    }
    let desk = Desk::new(Conduct::Grants);
    let unattended = || run(desk.init().arg("--sign_in_timeout=1"));
    desk.fails_harmlessly(unattended, 1, "within 1 s");
    let elsewhere = || Waiting::start(desk.init().arg("--project_id=not-mine")).consent();
    desk.fails_harmlessly(elsewhere, 1, "the test of not-mine failed");
}

#[test]
fn a_login_that_cannot_be_written_leaves_the_settings() {
    let desk = Desk::new(Conduct::Grants);
    fs::create_dir_all(desk.config().join(LOGIN)).unwrap();
    let init = || desk.google.init(&desk.config(), &desk.url());
    init().fails(1, "can't write");
    assert!(!desk.config().join(SETTINGS).exists());
    desk.write(SETTINGS, EARLIER);
    init().fails(1, "can't write");
    assert_eq!(desk.read(SETTINGS), EARLIER);
}

#[test]
fn wrong_flags_and_files_are_refused_with_the_cause() {
    let desk = Desk::new(Conduct::Grants);
    let key = &desk.write("key.json", &desk.user_login().to_string());
    let cut = &desk.write("cut.json", r#"{"refresh_token": "secret-"#);
    let client = desk.google.client_file();
    let client = client.to_str().unwrap();
    let cases: [(&[&str], _, _); 9] = [
        (&[], 2, "--client_file FILE, --gcloud and --key_file"),
        (&["--gcloud", "--key_file", key], 2, "exactly one"),
        (&["--gcloud"], 1, "application-default login"),
        (&["--key_file", client], 2, "as --client_file"),
        (&["--key_file", cut], 1, "cut.json"),
        (&["--key_file", r#"{"a": "secret-"}"#], 2, "takes a path"),
        (&["--key_file", "{a: secret-}"], 2, "takes a path"),
        (&["--client_file", key], 1, "is a key file"),
        (&["--client_file", cut], 1, "not valid JSON"),
    ];
    for (args, code, cause) in cases {
        desk.fails_harmlessly(|| run(desk.bqsql(&["init"]).args(args)), code, cause);
    }
    for field in ["auth_uri", "token_uri"] {
        // The same server, by an address that does not count as loopback.
        let address = desk.google.address.replace("127.0.0.1", "0.0.0.0");
        let clear = json!({ field: format!("http://{address}/") });
        desk.google.write_client("installed", clear);
        desk.fails_harmlessly(|| run(&mut desk.init()), 1, "must use https");
    }
}

#[test]
fn the_exchange_trusts_what_the_driver_trusts() {
    let desk = Desk::at(Server::start_tls(), Conduct::Grants);
    let tokens = json!({ "refresh_token": REFRESH_TOKEN, "access_token": ACCESS_TOKEN });
    desk.bigquery.always(Call::Token, Fault::reply(200, tokens));
    let endpoint = json!({ "token_uri": desk.bigquery.token_url() });
    desk.google.write_client("installed", endpoint);
    let init = |args: &[&str]| Waiting::start(desk.init().args(args)).consent();
    init(&["--noquiet"]).fails(1, "certificate");
    assert_eq!(desk.bigquery.calls(), []);
    let ca = desk.write("ca.pem", desk.bigquery.ca_pem());
    let ended = init(&["--ca_file", &ca]);
    assert_eq!(ended.code, Some(0), "{}", ended.stderr);
}

#[test]
fn adopts_a_key_file_as_it_is() {
    let desk = Desk::new(Conduct::Grants);
    desk.lists(&["one", &desk.bigquery.project()]);
    let key = desk.write("key.json", &desk.bigquery.key_json());
    let ended = run(&mut desk.bqsql(&["init", "--key_file", &key]));
    fs::remove_file(key).unwrap();
    desk.is_signed_in(ended);
    assert_eq!(desk.read(LOGIN), desk.bigquery.key_json());
}

#[test]
fn adopts_gclouds_login_and_project() {
    let desk = Desk::new(Conduct::Grants);
    let (login, project) = (desk.user_login().to_string(), desk.bigquery.project());
    desk.lists(&["one", &project]);
    desk.write("gcloud/application_default_credentials.json", &login);
    let init = || run(&mut desk.bqsql(&["init", "--gcloud"]));
    init().fails(2, "--project_id");
    let configuration = format!("[core]\nproject = {project}\n");
    desk.write("gcloud/configurations/config_default", &configuration);
    let ended = init();
    fs::remove_dir_all(desk.config().join("gcloud")).unwrap();
    desk.is_signed_in(ended);
}

#[test]
fn tests_the_new_login_and_names_what_overrides_it() {
    let desk = Desk::new(Conduct::Grants);
    let key = desk.write("key.json", &desk.user_login().to_string());
    let url = desk.url().replacen('?', "other?access_token=stale&", 1);
    let project = desk.bigquery.project();
    let mut init = desk.bqsql(&["init", "--key_file", &key, "--project_id", &project]);
    init.env("BIGQUERY_URL", url);
    run(init.env("GOOGLE_APPLICATION_CREDENTIALS", "missing.json"))
        .fails(0, "BIGQUERY_URL says how to sign in")
        .fails(0, "BIGQUERY_URL names the project other")
        .fails(0, "GOOGLE_APPLICATION_CREDENTIALS says how");
}

#[cfg(unix)]
#[test]
fn opens_the_browser_and_saves_for_the_owner_alone() {
    use std::os::unix::fs::PermissionsExt;

    let desk = Desk::new(Conduct::Grants);
    let browser = desk.home.path().join("browser");
    let opened = browser.with_extension("url");
    let made = Command::new("mkfifo").arg(&opened).status();
    assert!(made.unwrap().success());
    fs::write(&browser, "#!/bin/sh\nprintf %s \"$1\" > \"$0.url\"\n").unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o700)).unwrap();
    let init = Waiting::start(desk.init().env("BROWSER", browser));
    assert_eq!(fs::read_to_string(opened).unwrap(), init.url);
    desk.is_signed_in(init.consent());
    let mode = |name| {
        fs::metadata(desk.config().join(name))
            .unwrap()
            .permissions()
    };
    let modes = ["", LOGIN, SETTINGS].map(|name| mode(name).mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600, 0o600]);
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_a_menu_and_a_list_of_projects() {
    use std::io::{BufRead, BufReader};

    let desk = Desk::new(Conduct::Grants);
    desk.lists(&["one", &desk.bigquery.project()]);
    let (mut keys, device) = crate::unix::terminal();
    let mut init = desk.bqsql(&["init", "--sign_in_timeout=60"]);
    init.stdin(device.try_clone().unwrap()).stderr(device);
    let child = init.spawn().unwrap();
    drop(init);
    let mut screen = BufReader::new(keys.try_clone().unwrap()).lines();
    let mut line_with = |text: &str| {
        let mut lines = screen.by_ref().map(Result::unwrap);
        lines.find(|line| line.contains(text)).unwrap()
    };
    writeln!(keys, "4\n1\n'{}'", desk.google.client_file().display()).unwrap();
    let redirect = redirect_from(line_with("response_type=").trim());
    // The wait for a pasted address has begun, and must not swallow the next answer.
    line_with("Paste that page");
    get(&redirect);
    line_with("1. one");
    writeln!(keys, "3\n2").unwrap();
    line_with("neither a number");
    line_with("The default project is");
    desk.is_signed_in(child.wait_with_output().unwrap().into());
}

#[test]
fn works_on_the_emulator() {
    let Some(url) = emulator_url() else {
        return;
    };
    let config = TempDir::new().unwrap();
    let ended = SignInServer::start().init(config.path(), &url);
    assert_eq!(ended.code, Some(0), "{}", ended.stderr);
    assert!(config.path().join(LOGIN).exists());
}
