//! The conversation for programs: lines or one question in, plain text or JSON events out.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use tokio::sync::mpsc;

use super::line::harmless;
use super::screen::Size;
use super::{Signals, is_farewell};
use crate::daemon::{LONGEST_MESSAGE, Outcome, Session, Update};
use crate::delivery::render_within;
use crate::message::Problem;

const FAILED: u8 = 1;
const UNAPPROVED: u8 = 3;
const PIPED_COLUMNS: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Text,
    Json,
    /// On standard error, since it answers nothing that this run asked.
    Aside,
}

pub type Messages = mpsc::Receiver<Result<String, Problem>>;

/// Sends each message once the one before is answered or waits for an approval. Returns the exit code.
pub async fn run(
    session: &mut Session,
    mut input: Messages,
    output: Output,
    signals: &mut Signals,
) -> Result<u8, Problem> {
    let (mut has_more, mut code) = (true, 0);
    while has_more || session.is_busy() {
        if let Some(denial) = session.questions().first().filter(|_| !has_more).map(|question| question.denial()) {
            code = if code == FAILED { FAILED } else { UNAPPROVED };
            session.send(&denial).await?;
            continue;
        }
        let is_our_word = !session.is_busy() || !session.questions().is_empty();
        tokio::select! {
            biased;
            code = signals.next() => return Ok(code),
            update = session.next() => {
                if matches!(update, Update::Done(Outcome::Failed(_))) {
                    code = FAILED;
                }
                output.write(&update).map_err(|error| {
                    Problem::new(format!("cannot write the answer: {error}"), "keep standard output open")
                })?;
            }
            message = input.recv(), if has_more && is_our_word => match message.transpose()? {
                Some(text) if text.trim().is_empty() => {}
                Some(text) if !is_farewell(&text) => session.send(text.trim()).await?,
                _ => has_more = false,
            },
        }
    }
    Ok(code)
}

impl Output {
    fn write(self, update: &Update) -> io::Result<()> {
        let (text, is_answer) = match update {
            _ if self == Self::Json => return writeln!(io::stdout(), "{}", escaped(&serde_json::to_string(update)?)),
            Update::Message { text, is_markdown, choices, .. } => {
                let columns = if io::stdout().is_terminal() { Size::now().columns } else { PIPED_COLUMNS };
                let text = if *is_markdown { render_within(text, columns).unstyled() } else { text.clone() };
                (choices.iter().fold(text, |text, choice| format!("{text}\n• {choice}")), self == Self::Text)
            }
            Update::Approval(question) => {
                (format!("{}\nApprove: {}\nDeny: {}", question.text, question.approval(), question.denial()), false)
            }
            Update::Done(Outcome::Failed(Problem { cause, fix })) => (format!("cause: {cause}\n  fix: {fix}"), false),
            Update::Said { .. } | Update::Text { .. } | Update::Restart | Update::Done(_) => return Ok(()),
            Update::ToolCall { .. } | Update::ToolResult { .. } => return Ok(()),
        };
        let text = harmless(&text);
        if is_answer { writeln!(io::stdout(), "{text}") } else { writeln!(io::stderr(), "{text}") }
    }
}

/// JSON leaves the upper control characters as they are, and some terminals obey them.
fn escaped(json: &str) -> String {
    json.chars().map(|c| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }).collect()
}

pub fn given(message: Option<String>) -> Messages {
    let (sender, messages) = mpsc::channel(1);
    let _ = message.map(|text| sender.try_send(Ok(text)));
    messages
}

/// Standard input as one message after `opening`, or with no opening as one a line. It is read no faster than it is sent.
pub fn from_stdin(opening: Option<String>) -> Messages {
    let (sender, messages) = mpsc::channel(1);
    let unreadable = |error| Problem::new(format!("cannot read the input: {error}"), "send UTF-8 text");
    std::thread::spawn(move || {
        // The session refuses what is longer, so no more need be read.
        let limited = || io::stdin().lock().take(LONGEST_MESSAGE as u64 + 1);
        let decoded = |bytes: Vec<u8>| match bytes.len() {
            ..=LONGEST_MESSAGE => String::from_utf8(bytes).map_err(io::Error::other).map_err(unreadable),
            _ => Err(Session::too_long()),
        };
        let mut bytes = Vec::new();
        if let Some(opening) = opening {
            let text = limited().read_to_end(&mut bytes).map_err(unreadable).and_then(|_| decoded(bytes));
            let message = text.map(|text| format!("{opening}\n\n{text}")).and_then(super::not_blank);
            return drop(sender.blocking_send(message));
        }
        loop {
            let line = match limited().read_until(b'\n', &mut bytes) {
                Ok(0) => return,
                read => read.map_err(unreadable).and_then(|_| decoded(std::mem::take(&mut bytes))),
            };
            if sender.blocking_send(line).is_err() {
                return;
            }
        }
    });
    messages
}
