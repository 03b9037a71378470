//! The search itself, with ripgrep's libraries. It runs in a child process, so that the sandbox bounds it.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::overrides::OverrideBuilder;
use ignore::{WalkBuilder, WalkState};
use parking_lot::RwLock;

use super::query::{LONGEST_LINE, Query, Report};
use crate::message::text::excerpt;

/// In bytes, for each thread. A file is searched up to its first line that is longer.
const LONGEST_LINE_SEARCHED: usize = 64 << 20;
/// The characters shown before a match that is far into its line.
const LEAD: usize = 100;
const BEYOND: &str = "If it lies beyond the workspace, an owner can list it under sandbox.read in config.yaml.";

/// The first lines of the answer to a query in JSON, in the order of their files' paths.
pub fn scan(query: &str) -> Result<String, Box<dyn Error>> {
    let query: Query = serde_json::from_str(query)?;
    let (report, wanted, root) = (query.report(), query.lines_wanted()?, Path::new(query.path()));
    // In the sandbox, the home is the workspace.
    let root: PathBuf = Path::new(".").join(root.strip_prefix("~").unwrap_or(root)).components().collect();
    try_opening(&root).map_err(|error| format!("cannot search {}: {error}. {BEYOND}", query.path()))?;
    let pattern = if report == Report::Names { "" } else { &query.pattern };
    let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).build(pattern)?;
    // Given to the walker, a glob would overrule .gitignore.
    let mut glob = OverrideBuilder::new(&root);
    if let Some(text) = query.glob() {
        let inside = text.strip_prefix(&format!("{}/", query.path().trim_end_matches('/')));
        glob.add(inside.unwrap_or(&text))?;
    }
    let (glob, found) = (glob.build()?, RwLock::new(FirstLines { wanted, count: 0, files: BTreeMap::new() }));

    WalkBuilder::new(&root).require_git(false).git_global(false).build_parallel().run(|| {
        let (glob, found, matcher, mut searcher) = (&glob, &found, matcher.clone(), searcher(report));
        Box::new(move |entry| {
            // What cannot be read is passed over.
            let Ok(entry) = entry else { return WalkState::Continue };
            let (path, kind) = (entry.path(), entry.file_type());
            let is_folder = kind.is_some_and(|kind| kind.is_dir());
            if found.read().is_full_before(path) || (entry.depth() > 0 && glob.matched(path, is_folder).is_ignore()) {
                return WalkState::Skip;
            }
            if kind.is_some_and(|kind| kind.is_file()) {
                let lines = FileReport { path, report, wanted, matcher: &matcher, matches: 0, lines: Vec::new() };
                let lines = lines.search(&mut searcher);
                if !lines.is_empty() {
                    found.write().add(path, lines);
                }
            }
            WalkState::Continue
        })
    });
    Ok(found.into_inner().files.into_values().flatten().take(wanted).collect())
}

fn try_opening(root: &Path) -> io::Result<()> {
    let kind = root.metadata()?;
    // Opening a pipe would wait for a writer.
    if kind.is_dir() || kind.is_file() {
        File::open(root).map(drop)
    } else {
        Err(io::Error::other("it is no file or folder"))
    }
}

fn searcher(report: Report) -> Searcher {
    let context = if let Report::Lines { context } = report { context } else { 0 };
    SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .line_terminator(LineTerminator::crlf())
        .line_number(matches!(report, Report::Lines { .. }))
        .before_context(context)
        .after_context(context)
        .heap_limit(Some(LONGEST_LINE_SEARCHED))
        .build()
}

/// Files are searched in no order, and pages need one. This keeps only the files that hold the first lines.
struct FirstLines {
    wanted: usize,
    count: usize,
    files: BTreeMap<PathBuf, Vec<String>>,
}

impl FirstLines {
    fn is_full_before(&self, path: &Path) -> bool {
        self.count >= self.wanted && self.files.last_key_value().is_some_and(|(last, _)| last.as_path() < path)
    }

    fn add(&mut self, path: &Path, lines: Vec<String>) {
        self.count += lines.len();
        self.files.insert(path.to_owned(), lines);
        while let Some(last) = self.files.last_entry().filter(|last| self.count - last.get().len() >= self.wanted) {
            self.count -= last.remove().len();
        }
    }
}

/// One file's lines of the answer, in grep's format.
struct FileReport<'a> {
    path: &'a Path,
    report: Report,
    wanted: usize,
    matcher: &'a RegexMatcher,
    matches: u64,
    lines: Vec<String>,
}

impl FileReport<'_> {
    fn search(mut self, searcher: &mut Searcher) -> Vec<String> {
        if self.report != Report::Names {
            // What was found before a file failed to read still counts.
            let _ = searcher.search_path(self.matcher, self.path, &mut self);
        }
        match (self.report, self.matches) {
            (Report::Names, _) | (Report::Files, 1..) => vec![format!("{}\n", self.path.display())],
            (Report::Counts, 1..) => vec![format!("{}:{}\n", self.path.display(), self.matches)],
            (Report::Lines { .. } | Report::Files | Report::Counts, _) => self.lines,
        }
    }

    /// Says whether more lines are wanted.
    fn add_line(&mut self, separator: char, number: Option<u64>, bytes: &[u8]) -> bool {
        let start = self.matcher.find(bytes).ok().flatten().map_or(0, |found| found.start());
        let before = String::from_utf8_lossy(bytes.get(..start).unwrap_or_default()).chars().count();
        let skipped = if before > LONGEST_LINE / 2 { before - LEAD } else { 0 };
        let text: String = String::from_utf8_lossy(bytes).chars().skip(skipped).take(LONGEST_LINE + 2).collect();
        let (cut, text) =
            (if skipped > 0 { "…" } else { "" }, excerpt(text.trim_end_matches(['\r', '\n']), LONGEST_LINE));
        self.lines.push(format!("{}{separator}{}{separator}{cut}{text}\n", self.path.display(), number.unwrap_or(0)));
        self.lines.len() < self.wanted
    }
}

impl Sink for FileReport<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        self.matches += 1;
        Ok(match self.report {
            Report::Lines { .. } => self.add_line(':', line.line_number(), line.bytes()),
            Report::Counts => true,
            Report::Names | Report::Files => false,
        })
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.add_line('-', line.line_number(), line.bytes()))
    }
}
