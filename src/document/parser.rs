//! What the child process does: it limits itself, reads one job, and answers.

use std::io::{self, BufRead, Read, Write};
use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::child::TIME_LIMIT;
use super::{Format, Job, Unreadable, damaged, delimited, docx, html, pdf, picture, text, xlsx};

const MEMORY_LIMIT: u64 = 512 << 20;
const MOST_CHARACTERS: usize = 4_000_000;

pub fn serve() -> ExitCode {
    let outcome = limit_self().map_err(|error| Unreadable::NoParser(error.to_string())).and_then(|()| work());
    let (output, code) = match outcome {
        Ok(output) => (output, ExitCode::SUCCESS),
        Err(reason) => (serde_json::to_vec(&reason).unwrap_or_default(), ExitCode::FAILURE),
    };
    let mut stdout = io::stdout();
    stdout.write_all(&output).and_then(|()| stdout.flush()).map_or(ExitCode::FAILURE, |()| code)
}

/// The limit on processor time also ends a child whose parent has died. With no descriptors, it opens nothing.
fn limit_self() -> io::Result<()> {
    let memory = cfg!(target_os = "linux").then_some((Resource::Data, MEMORY_LIMIT));
    let others = [(Resource::Cpu, TIME_LIMIT.as_secs()), (Resource::Core, 0), (Resource::Nofile, 0)];
    for (resource, wanted) in others.into_iter().chain(memory) {
        let limit = Some(getrlimit(resource).maximum.map_or(wanted, |inherited| inherited.min(wanted)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(())
}

fn work() -> Result<Vec<u8>, Unreadable> {
    let (mut input, mut header, mut file) = (io::stdin().lock(), String::new(), Vec::new());
    input.read_line(&mut header).and_then(|_| input.read_to_end(&mut file)).map_err(|_| Unreadable::TooDemanding)?;
    match serde_json::from_str(&header).map_err(damaged)? {
        _ if file.is_empty() => Err(Unreadable::Empty),
        Job::Image => picture::for_model(&file),
        Job::Text { kind, base } => text_of(&file, &kind, base.as_deref()).map(String::into_bytes),
    }
}

fn text_of(file: &[u8], kind: &str, base: Option<&str>) -> Result<String, Unreadable> {
    // Servers and apps often call a PDF `application/octet-stream`.
    let format = if file.starts_with(b"%PDF-") { Some(Format::Pdf) } else { Format::of(kind) };
    let as_text = |read: &dyn Fn(&text::Decoded) -> Result<String, Unreadable>| {
        let decoded = text::decode(file, kind);
        let text = read(&decoded)?;
        Ok(match decoded.caveat {
            Some(caveat) if !text.trim().is_empty() => format!("{caveat}\n{text}"),
            _ => text,
        })
    };
    let mut text = match format {
        Some(Format::Pdf) => pdf::read(file),
        Some(Format::Docx) => docx::read(file),
        Some(Format::Xlsx) => xlsx::read(file),
        Some(Format::Csv) => as_text(&|decoded| delimited::read(&decoded.plain()?)),
        Some(Format::Html) => as_text(&|decoded| html::read(&decoded.text, base)),
        None => as_text(&text::Decoded::plain),
    }?;
    if let Some((end, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.truncate(end);
        text += &format!("\n[Only the first {MOST_CHARACTERS} characters were read.]");
    }
    let text = text.trim_end().trim_start_matches('\n');
    if text.is_empty() { Err(Unreadable::Empty) } else { Ok(text.to_owned()) }
}
