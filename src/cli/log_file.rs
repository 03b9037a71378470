//! The daemon's log as a file, and `talaria logs`. Two files of 4 MiB bound it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use parking_lot::Mutex;

use crate::config::{Home, create_private_dir};
use crate::message::Problem;

const LARGEST: u64 = 4 << 20;
const FOLLOW_PAUSE: Duration = Duration::from_millis(200);

static OPEN: Mutex<Option<LogFile>> = Mutex::new(None);

#[derive(clap::Args)]
pub struct Options {
    /// How many of the last lines
    #[arg(short = 'n', long, default_value_t = 50)]
    lines: usize,
    /// Go on showing lines as they are written
    #[arg(short, long)]
    follow: bool,
}

struct LogFile {
    path: PathBuf,
    file: File,
    size: u64,
}

impl LogFile {
    fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::options().append(true).create(true).mode(0o600).open(&path)?;
        Ok(Self { size: file.metadata()?.len(), path, file })
    }

    fn write(&mut self, line: &str) -> io::Result<()> {
        if self.size + line.len() as u64 > LARGEST {
            // Someone may have deleted it, which serves as well.
            let _ = fs::rename(&self.path, older(&self.path));
            *self = Self::open(self.path.clone())?;
        }
        self.size += line.len() as u64;
        self.file.write_all(line.as_bytes())
    }
}

fn path_in(home: &Home) -> PathBuf {
    home.root().join("logs/talaria.log")
}

fn older(path: &Path) -> PathBuf {
    path.with_extension("log.1")
}

/// Only for the process that holds the daemon's lock. The daemon runs without the file if it must.
pub fn start(home: &Home) {
    let path = path_in(home);
    let made = create_private_dir(path.parent().unwrap_or(&path)).map_err(|problem| io::Error::other(problem.cause));
    match made.and_then(|()| LogFile::open(path)) {
        Ok(file) => *OPEN.lock() = Some(file),
        Err(error) => tracing::warn!("there is no log file: {error}"),
    }
}

/// The line is masked already. It is never synced, and one that cannot be written is lost.
pub fn append(line: &str) {
    if let Some(file) = OPEN.lock().as_mut() {
        let mut pieces = line.split("\u{1b}[");
        let first = pieces.next().unwrap_or_default();
        let uncoloured = pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, text)| text));
        let _ = file.write(&String::from_iter(std::iter::once(first).chain(uncoloured)));
    }
}

/// For a profile other than the default, only its own lines.
pub async fn show(home: &Home, Options { lines, follow }: Options) -> Result<ExitCode, Problem> {
    let path = path_in(home);
    let marks = [format!("profile{{name={}}}", home.name()), format!("\"profile\":\"{}\"", home.name())];
    let is_wanted = |line: &String| home.is_default() || marks.iter().any(|mark| line.contains(mark));
    let mut tail = Tail::open(&path).map_err(|error| {
        let fix = "start the daemon with `talaria run`, or set TALARIA_HOME to where it ran";
        Problem::new(format!("cannot read {}: {error}", path.display()), fix)
    })?;
    let mut new = [Tail::open(&older(&path)).map(|mut older| older.lines()).unwrap_or_default(), tail.lines()].concat();
    new.retain(is_wanted);
    new.drain(..new.len().saturating_sub(lines));
    while new.iter().try_for_each(|line| io::stdout().write_all(line.as_bytes())).is_ok() && follow {
        tokio::time::sleep(FOLLOW_PAUSE).await;
        let successor = Tail::open(&path).ok().filter(|now| now.inode != tail.inode);
        new = tail.lines();
        tail = successor.unwrap_or(tail);
        new.retain(is_wanted);
    }
    Ok(ExitCode::SUCCESS)
}

struct Tail {
    reader: BufReader<File>,
    inode: u64,
    unfinished: Vec<u8>,
}

impl Tail {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { inode: file.metadata()?.ino(), reader: BufReader::new(file), unfinished: Vec::new() })
    }

    /// The whole lines that have been written since the last call.
    fn lines(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        while self.reader.read_until(b'\n', &mut self.unfinished).is_ok() && self.unfinished.ends_with(b"\n") {
            lines.push(String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)).into_owned());
        }
        lines
    }
}
