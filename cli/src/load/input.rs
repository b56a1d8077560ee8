//! A local file or standard input, as bytes or as text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};

use encoding_rs::Encoding;
use flate2::bufread::MultiGzDecoder;

use super::options::Options;
use crate::failure::Failure;
use crate::json_lines::Text;
use crate::progress::Gauge;

type Bytes = Box<dyn Read + Send>;

pub struct Input {
    path: String,
    /// Starts a message about it, if it is one of several.
    pub label: String,
    /// Enough of its first bytes to tell its format.
    pub head: Vec<u8>,
    /// Only a regular file has one.
    pub length: Option<u64>,
    /// What can be read only once. A regular file is opened when its turn comes.
    pipe: Option<Bytes>,
    copy: Option<File>,
    gauge: Gauge,
}

pub fn unreadable(why: impl std::fmt::Display) -> String {
    format!("it can't be read: {why}")
}

impl Input {
    /// The bar follows the reading, since the length of what is sent isn't known beforehand.
    pub fn open(path: &str, is_alone: bool, gauge: &Gauge) -> Result<Self, Failure> {
        let failure = |why| Failure::Other(format!("can't read {path}: {why}"));
        let file = (path != "-").then(|| File::open(path)).transpose();
        let file = file.map_err(failure)?;
        let regular = file.as_ref().filter(|file| bigquery_os::is_regular(file));
        let length = regular.and_then(|file| Some(file.metadata().ok()?.len()));
        let mut bytes: Bytes = match file {
            Some(file) => Box::new(file),
            None => Box::new(io::stdin()),
        };
        let mut head = Vec::new();
        (&mut bytes)
            .take(8)
            .read_to_end(&mut head)
            .map_err(failure)?;
        let whole: Bytes = Box::new(Cursor::new(head.clone()).chain(bytes));
        Ok(Self {
            path: path.to_owned(),
            label: match is_alone {
                true => String::new(),
                false => format!("{path}: "),
            },
            head,
            length,
            pipe: length.is_none().then_some(whole),
            copy: None,
            gauge: gauge.clone(),
        })
    }

    /// Lets it be read more than once. A pipe goes to a temporary file for that.
    pub fn keep(&mut self) -> Result<(), String> {
        if self.pipe.is_some() {
            let failure = |why| format!("it can't be copied to a temporary file: {why}");
            let mut copy = tempfile::tempfile().map_err(failure)?;
            self.length = Some(io::copy(&mut self.bytes()?, &mut copy).map_err(failure)?);
            self.copy = Some(copy);
        }
        Ok(())
    }

    /// The file, at its start.
    pub fn file(&mut self) -> Result<File, String> {
        self.keep()?;
        let file = self.copy.as_ref();
        let file = file.map_or_else(|| File::open(&self.path), File::try_clone);
        file.and_then(|mut file| file.rewind().map(|()| file))
            .map_err(unreadable)
    }

    pub fn bytes(&mut self) -> Result<BufReader<Watched>, String> {
        let watched = Watched {
            bytes: match self.pipe.take() {
                Some(pipe) => pipe,
                None => Box::new(self.file()?),
            },
            done: 0,
            length: self.length,
            gauge: self.gauge.clone(),
        };
        Ok(BufReader::with_capacity(256 << 10, watched))
    }

    pub fn text(&mut self, options: &Options) -> Result<Text, String> {
        let encoding = options.encoding.as_ref().map(|name| {
            Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
                format!("--encoding {name} can't be read here; save the file as UTF-8")
            })
        });
        let encoding = encoding.transpose()?;
        let mut bytes = self.bytes()?;
        let text = match bytes.fill_buf().map_err(unreadable)? {
            [0x1f, 0x8b, ..] => Text::decode(MultiGzDecoder::new(bytes), encoding),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err("it is a workbook or a ZIP archive; save the sheet as CSV".to_owned());
            }
            [b'P', b'A', b'R', b'1', 0x15, ..] => {
                return Err("it is Parquet; add --source_format PARQUET".to_owned());
            }
            _ => Text::decode(bytes, encoding),
        };
        text.map_err(unreadable)
    }
}

/// Reads one input after the other, and says in which one an error is.
pub fn each(
    inputs: &mut [Input],
    mut read: impl FnMut(&mut Input) -> Result<(), String>,
) -> Result<(), String> {
    let labelled = |input: &mut Input| read(input).map_err(|why| format!("{}{why}", input.label));
    inputs.iter_mut().try_for_each(labelled)
}

/// Bytes that move the bar as they are read.
pub struct Watched {
    bytes: Bytes,
    done: u64,
    length: Option<u64>,
    gauge: Gauge,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.done += count as u64;
        self.gauge.set(self.done, self.length);
        Ok(count)
    }
}
