//! The three ways to come by credentials.

use std::path::{Path, PathBuf};

use bigquery_driver::{Config, resembles_secret, serde_json};
use clap::Arg;

use super::browser;
use super::input::Input;
use crate::context::Context;
use crate::failure::Failure;
use crate::flags::{switch, value};
use crate::{report, settings};

const CLIENT_FILE: &str = "client_file";
const GCLOUD: &str = "gcloud";
const KEY_FILE: &str = "key_file";
/// The driver would refuse a larger saved login.
const MAX_KEY_KIB: usize = 64;

const MENU: &str = "How do you want to sign in?
1. In the browser, with your own OAuth client file
2. With gcloud's login
3. With a key file";
const CLIENT_ADVICE: &str = "If you have no OAuth client, create one of the type Desktop app at
https://console.cloud.google.com/apis/credentials and download its JSON file.";

pub fn flags() -> [Arg; 3] {
    [
        value(
            CLIENT_FILE,
            "FILE",
            "Sign in through the browser, with your OAuth client's JSON file",
        ),
        switch(GCLOUD, "Copy gcloud's application default login"),
        value(KEY_FILE, "FILE", "Copy a key or other credentials file")
            .visible_alias("credentials_file"),
    ]
}

pub struct Login {
    /// The text of a credentials file.
    pub json: String,
    /// Where it came from, for errors.
    pub origin: String,
}

enum Way {
    Browser(PathBuf),
    Key(PathBuf),
}

pub async fn obtain(
    context: &Context,
    config: &Config,
    input: &mut Input,
) -> Result<Login, Failure> {
    match way(context, input).await? {
        Way::Browser(client_file) => Ok(Login {
            json: browser::sign_in(context, config, client_file, input).await?,
            origin: "the new login".to_owned(),
        }),
        Way::Key(path) => copy(&path),
    }
}

async fn way(context: &Context, input: &mut Input) -> Result<Way, Failure> {
    let flags = &context.flags;
    let (client, key) = (flags.filled(CLIENT_FILE), flags.filled(KEY_FILE));
    match (client, flags.is_on(GCLOUD), key) {
        (Some(path), false, None) => Ok(Way::Browser(path.into())),
        (None, true, None) => gcloud_login().map(Way::Key),
        (None, false, Some(path)) => Ok(Way::Key(path.into())),
        (None, false, None) if context.is_interactive() => menu(input).await,
        _ => Err(Failure::Usage(format!(
            "say how to sign in, with exactly one of --{CLIENT_FILE} FILE, --{GCLOUD} and \
             --{KEY_FILE} FILE"
        ))),
    }
}

async fn menu(input: &mut Input) -> Result<Way, Failure> {
    report::note(MENU);
    loop {
        match input.ask("Choose 1, 2 or 3:").await?.as_str() {
            "1" => {
                report::note(CLIENT_ADVICE);
                return Ok(Way::Browser(ask_path(input, "Client file:").await?));
            }
            "2" => return gcloud_login().map(Way::Key),
            "3" => return Ok(Way::Key(ask_path(input, "Key file:").await?)),
            _ => {}
        }
    }
}

/// No shell has seen the answer, which may start with `~`, or be quoted by a drag and drop.
async fn ask_path(input: &mut Input, question: &str) -> Result<PathBuf, Failure> {
    loop {
        let answer = input.ask(question).await?;
        let typed = answer.trim_matches(['\'', '"']);
        let in_home = Path::new(typed).strip_prefix("~").ok();
        match in_home.zip(std::env::home_dir()) {
            Some((rest, home)) => return Ok(home.join(rest)),
            None if typed.is_empty() => {}
            None => return Ok(typed.into()),
        }
    }
}

fn gcloud_login() -> Result<PathBuf, Failure> {
    let folder = settings::gcloud::folder().unwrap_or_else(|| "~/.config/gcloud".into());
    let path = folder.join("application_default_credentials.json");
    match path.exists() {
        true => Ok(path),
        false => Err(Failure::Other(format!(
            "gcloud has no login at {}; run `gcloud auth application-default login` first",
            path.display()
        ))),
    }
}

fn copy(path: &Path) -> Result<Login, Failure> {
    let origin = path.display().to_string();
    if resembles_secret(&origin) && !path.exists() {
        return Err(Failure::Usage(format!(
            "--{KEY_FILE} takes a path, but this looks like a key or token itself"
        )));
    }
    let json = settings::read_text(path)?;
    if json.len() > MAX_KEY_KIB << 10 {
        return Err(Failure::Other(format!(
            "{origin} is larger than {MAX_KEY_KIB} KiB, so it is no key file"
        )));
    }
    let fields: serde_json::Value = serde_json::from_str(&json).unwrap_or_default();
    if fields["installed"].is_object() || fields["web"].is_object() {
        return Err(Failure::Usage(format!(
            "{origin} is an OAuth client's file; give it as --{CLIENT_FILE}"
        )));
    }
    Ok(Login { json, origin })
}
