//! Where logins are saved.

use std::path::PathBuf;

/// The file in which a user's login is saved for every program that uses this crate, whether or
/// not it exists. It holds `authorized_user` credentials.
///
/// It is `credentials.json` in `$BQSQL_CONFIG_DIR`, or else in `~/.config/bqsql`
/// (`%APPDATA%\bqsql` on Windows). `None` means that the user has no home folder.
pub fn saved_login_path() -> Option<PathBuf> {
    Some(folder("BQSQL_CONFIG_DIR", "bqsql")?.join("credentials.json"))
}

pub(crate) fn gcloud_path() -> Option<PathBuf> {
    Some(folder("CLOUDSDK_CONFIG", "gcloud")?.join("application_default_credentials.json"))
}

pub(crate) fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
}

fn folder(variable: &str, program: &str) -> Option<PathBuf> {
    path_in(variable).or_else(|| match cfg!(windows) {
        true => Some(path_in("APPDATA")?.join(program)),
        false => Some(std::env::home_dir()?.join(".config").join(program)),
    })
}
