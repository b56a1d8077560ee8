//! The prompt: editing, and the history.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, Cmd, CompletionType, Config, KeyCode, KeyEvent, Modifiers};

use super::catalogue::Catalogue;
use super::{completion, input};
use crate::failure::Failure;
use crate::report;
use crate::settings::saved;

const HISTORY_FILE: &str = "history";
const HISTORY_ENTRIES: usize = 2000;

pub struct Editor {
    lines: rustyline::Editor<Sql, FileHistory>,
    history: Option<PathBuf>,
}

impl Editor {
    pub fn new(catalogue: Catalogue) -> Result<Self, Failure> {
        // Redirected output must not get the prompt.
        let behavior = if io::stdout().is_terminal() {
            Behavior::Stdio
        } else {
            Behavior::PreferTerm
        };
        let config = Config::builder()
            .max_history_size(HISTORY_ENTRIES)
            .map_err(unusable)?
            .history_ignore_space(true)
            .completion_type(CompletionType::List)
            .behavior(behavior);
        let mut lines = rustyline::Editor::with_config(config.build()).map_err(unusable)?;
        lines.set_helper(Some(Sql(catalogue)));
        lines.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::AcceptLine);
        let mut editor = Self {
            lines,
            history: saved::path(HISTORY_FILE).ok(),
        };
        editor.use_history(|lines, path| {
            create_private(path)?;
            lines.load_history(path)
        });
        Ok(editor)
    }

    /// `None` at the end of the input.
    pub fn read(&mut self, prompt: &str) -> Result<Option<String>, Failure> {
        let entry = match self.lines.readline(prompt) {
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => return Ok(Some(String::new())),
            Err(ReadlineError::Eof) => return Ok(None),
            // One stray byte isn't worth the session.
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                report::note("error: the input is not UTF-8");
                return Ok(Some(String::new()));
            }
            Err(error) => return Err(unusable(error)),
        };
        if self
            .lines
            .add_history_entry(entry.trim_end())
            .map_err(unusable)?
        {
            // This locks the file, and keeps what other shells have added.
            self.use_history(|lines, path| lines.append_history(path));
        }
        Ok(Some(entry))
    }

    pub fn width(&mut self) -> Option<usize> {
        self.lines.dimensions().map(|(columns, _)| columns.into())
    }

    /// After a failure, the shell goes on without the file.
    fn use_history(
        &mut self,
        work: impl FnOnce(&mut rustyline::Editor<Sql, FileHistory>, &Path) -> rustyline::Result<()>,
    ) {
        if let Some(path) = &self.history
            && let Err(why) = work(&mut self.lines, path)
        {
            report::note(&format!(
                "warning: can't keep the history in {}: {why}",
                path.display()
            ));
            self.history = None;
        }
    }
}

/// Left to rustyline, two shells that both found no file would each empty it.
fn create_private(path: &Path) -> io::Result<()> {
    saved::create_folder_of(path)?;
    match bigquery_os::create_private(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn unusable(error: ReadlineError) -> Failure {
    Failure::Other(format!("can't use the terminal: {error}"))
}

struct Sql(Catalogue);

impl Completer for Sql {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..cursor];
        // At the start of a further line, Tab indents.
        if typed.trim_end_matches(' ').ends_with('\n') {
            let indent = Pair {
                display: String::new(),
                replacement: "  ".to_owned(),
            };
            return Ok((cursor, vec![indent]));
        }
        Ok(completion::complete(&self.0, typed))
    }
}

impl Validator for Sql {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        Ok(match input::is_complete(context.input()) {
            true => ValidationResult::Valid(None),
            false => ValidationResult::Incomplete,
        })
    }
}

impl rustyline::hint::Hinter for Sql {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Sql {}

impl rustyline::Helper for Sql {}
