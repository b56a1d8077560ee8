//! What bqsql keeps for its user, in the folder of the saved login.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use bigquery_driver::serde_json;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;

pub const FILE: &str = "settings.json";
const VERSION: u32 = 1;

#[derive(Clone, Deserialize, Serialize)]
pub struct Settings {
    version: u32,
    /// By the keys of a connection URL.
    #[serde(default)]
    pub options: BTreeMap<String, String>,
}

/// Where the file of this name is kept, whether or not it exists.
pub fn path(name: &str) -> Result<PathBuf, Failure> {
    let login = bigquery_driver::saved_login_path();
    let login = login.ok_or_else(|| {
        Failure::Other("there is no home folder; set BQSQL_CONFIG_DIR".to_owned())
    })?;
    Ok(login.with_file_name(name))
}

pub fn read() -> Result<Settings, Failure> {
    let Some(path) = path(FILE).ok().filter(|path| path.exists()) else {
        return Ok(Settings {
            version: VERSION,
            options: BTreeMap::new(),
        });
    };
    let why = match serde_json::from_str::<Settings>(&super::read_text(&path)?) {
        Ok(settings) if settings.version == VERSION => return Ok(settings),
        Ok(settings) => format!(
            "its version is {}, and this bqsql knows {VERSION}",
            settings.version
        ),
        // The error itself may quote a value.
        Err(why) => format!(
            "line {} isn't as expected; correct it, or delete the file",
            why.line()
        ),
    };
    Err(Failure::Other(format!(
        "can't use {}: {why}",
        path.display()
    )))
}

impl Settings {
    pub fn write(&self) -> Result<(), Failure> {
        let text =
            serde_json::to_string_pretty(self).map_err(|why| Failure::Other(why.to_string()))?;
        write_private(&path(FILE)?, (text + "\n").as_bytes())
    }
}

/// Replaces the file at once or not at all, and lets only its owner read it.
pub fn write_private(path: &Path, content: &[u8]) -> Result<(), Failure> {
    let write = || {
        let folder = create_folder_of(path)?;
        let mut file = tempfile::Builder::new().make_in(folder, bigquery_os::create_private)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        std::io::Result::Ok(file.persist(path)?)
    };
    write()
        .map(drop)
        .map_err(|why| Failure::Other(format!("can't write {}: {why}", path.display())))
}

/// On Unix, any folder that has to be made for it is its owner's alone.
pub fn create_folder_of(path: &Path) -> std::io::Result<&Path> {
    let folder = path.parent().unwrap_or(".".as_ref());
    let mut folders = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder).map(|()| folder)
}
