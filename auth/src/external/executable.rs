//! A program that prints the other provider's token.
//!
//! It has no shell and no terminal, and is killed after its `timeout_millis`, by default 30
//! seconds. Nothing in its `command` is expanded, and on Windows a batch file needs its extension,
//! as in `gcloud.cmd`.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use chrono::Utc;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::credentials_json::{CredentialsJson, read_bounded, read_file};
use crate::endpoint::quote;
use crate::settings::variable;
use crate::{Error, ErrorKind, Secret};

const PERMISSION: &str = "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES";
#[cfg(windows)]
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

pub(super) struct Executable {
    program: String,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
    deadline: Duration,
    /// Where the program keeps its last answer.
    output_file: Option<PathBuf>,
}

impl Executable {
    pub fn new(
        json: &CredentialsJson,
        audience: &str,
        token_type: &str,
        impersonated: Option<&str>,
    ) -> Result<Self, Error> {
        if variable(PERMISSION).as_deref() != Some("1") {
            return Err(Error::invalid(format!(
                "it names a program to run, which is allowed only with {PERMISSION}=1"
            )));
        }
        let millis = json.number("timeout_millis")?.unwrap_or(30_000);
        if !(1..=120_000).contains(&millis) {
            return Err(Error::invalid("`timeout_millis` must be from 1 to 120000"));
        }
        let output_file = json.optional("output_file")?;
        let variables = [
            ("AUDIENCE", Some(audience)),
            ("TOKEN_TYPE", Some(token_type)),
            ("INTERACTIVE", Some("0")),
            ("IMPERSONATED_EMAIL", impersonated),
            ("OUTPUT_FILE", output_file),
        ];
        let variables = variables.into_iter().filter_map(|(name, value)| {
            Some((format!("GOOGLE_EXTERNAL_ACCOUNT_{name}"), value?.to_owned()))
        });
        let mut words = split(json.required("command")?).into_iter().flatten();
        let unsplit = || Error::invalid("`command` is empty, or ends inside a quote or an escape");
        Ok(Self {
            program: words.next().ok_or_else(unsplit)?,
            arguments: words.collect(),
            variables: variables.collect(),
            deadline: Duration::from_millis(millis),
            output_file: output_file.map(PathBuf::from),
        })
    }

    pub async fn token(&self) -> Result<Secret, Error> {
        if let Some(path) = &self.output_file
            && let Ok((bytes, _)) = read_file(path.clone(), "output file").await
            && let Ok(answer) = serde_json::from_slice::<Value>(&bytes)
            && answer["expiration_time"].is_number()
            && let Ok(token) = read_answer(&answer)
        {
            return Ok(token);
        }
        let late = format!("it gave no answer within {:?}", self.deadline);
        let token = match timeout(self.deadline, self.run()).await {
            Err(_) => Err(Error::new(ErrorKind::Unavailable, late)),
            Ok(Err(error)) => Err(Error::invalid(format!("it cannot be run: {error}"))),
            Ok(Ok((status, output))) => {
                let answer: Value = serde_json::from_slice(&output).unwrap_or_default();
                match status.success() || answer["success"] == false {
                    true => read_answer(&answer),
                    false => Err(Error::invalid(format!("it ended with {status}"))),
                }
            }
        };
        // The command isn't shown, since its arguments may hold a secret.
        token.map_err(|error| error.about("the credentials' executable"))
    }

    /// Tokio's own processes would install a signal handler in the host program.
    async fn run(&self) -> std::io::Result<(ExitStatus, Vec<u8>)> {
        let mut command = Command::new(&self.program);
        // Under a host such as Excel, each run would flash a console.
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        let child = command
            .args(&self.arguments)
            .envs(self.variables.clone())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut child = KilledOnDrop(child);
        let stdout = child
            .0
            .stdout
            .take()
            .ok_or(std::io::ErrorKind::BrokenPipe)?;
        let (sender, output) = oneshot::channel();
        // A runtime waits for its blocking tasks, and a grandchild may keep the pipe open.
        std::thread::Builder::new().spawn(move || sender.send(read_bounded(stdout)))?;
        let output = output.await.map_err(std::io::Error::other)??;
        loop {
            match child.0.try_wait()? {
                Some(status) => return Ok((status, output)),
                None => sleep(Duration::from_millis(5)).await,
            }
        }
    }
}

/// The words of a command, as a shell finds them. A backslash in a Windows path is no escape.
fn split(command: &str) -> Option<Vec<String>> {
    match cfg!(windows) {
        true => shlex::split(&command.replace('\\', r"\\")),
        false => shlex::split(command),
    }
}

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            self.0.wait().ok();
        }
    }
}

fn read_answer(answer: &Value) -> Result<Secret, Error> {
    let text = |field: &str| answer[field].as_str().unwrap_or_default();
    let tokens = [text("id_token"), text("saml_response")];
    let expiry = answer["expiration_time"].as_f64();
    if answer["version"] != 1 {
        Err(Error::invalid("its answer is not JSON with `version` 1"))
    } else if answer["success"] != true {
        let said = format!("it failed: {}: {}", text("code"), text("message"));
        Err(Error::new(ErrorKind::Refused, quote(said, &tokens)))
    } else if expiry.is_some_and(|expiry| expiry <= Utc::now().timestamp() as f64) {
        Err(Error::invalid("its token has expired"))
    } else {
        let token = tokens.into_iter().find(|token| !token.is_empty());
        token
            .map(Secret::from)
            .ok_or_else(|| Error::invalid("its answer has no `id_token` or `saml_response`"))
    }
}
