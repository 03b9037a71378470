//! Makes a `Process` of a program in a shell: feeds it, and tells its marks from its output.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::script::{ACKNOWLEDGED, MARK_START, Program, escaped};
use super::shell::{Heard, Remarks, START_PATIENCE, Shell};
use super::{Fault, Started};
use crate::sandbox::{Control, Process, SandboxError};

const PIPE_BYTES: usize = 64 * 1024;
const PIECE_BYTES: usize = 16 * 1024;
const WHOLE_PIECE_BYTES: usize = 256 * 1024;
/// For a script of our own, which nobody else watches.
const FILE_PATIENCE: Duration = Duration::from_secs(600);

pub enum Input {
    Closed,
    Relayed,
    /// For a plain program: these bytes as they are, and then the end of input.
    Whole(Bytes),
}

#[derive(PartialEq)]
enum State {
    Starting,
    Running,
    Exited(i32),
    Lost(String),
}

/// Returns once the program runs, so that a host that is down is an error here and not a command's output.
pub async fn start(
    shell: Shell,
    program: Program,
    input: Input,
    explain: impl Fn(Fault) -> SandboxError + Send + 'static,
) -> Started {
    let ((output, printer), (typist, typed)) = (duplex(PIPE_BYTES), duplex(PIPE_BYTES));
    let (state, seen) = watch::channel(State::Starting);
    let typist = matches!(input, Input::Relayed).then(|| Box::pin(typist) as _);
    let task = tokio::spawn(async move {
        let Shell { input: sender, mut heard, folder, in_use: _in_use } = shell;
        let (acknowledged, is_plain) = (Notify::new(), matches!(input, Input::Whole(_)));
        let overdue = async {
            tokio::time::sleep(START_PATIENCE).await;
            if *state.borrow() != State::Starting {
                tokio::time::sleep(if is_plain { FILE_PATIENCE } else { Duration::MAX }).await;
            }
        };
        let feeding = async {
            let _kept_open = feed(sender, program.lines(&folder), input, typed, &acknowledged).await;
            std::future::pending().await
        };
        let mut printer = Some(printer);
        let fault = tokio::select! {
            fault = listen(&mut heard, &program.id, &mut printer, &state, &acknowledged) => fault,
            () = overdue => Fault::Failed("it did not answer in time".into()),
            never = feeding => never,
        };
        if !matches!(*state.borrow(), State::Exited(_)) {
            state.send_replace(State::Lost(explain(fault).0));
        }
    });
    let mut control = Watched { state: seen, _task: AbortOnDropHandle::new(task) };
    control.until(|state| (*state != State::Starting).then_some(())).await?;
    Ok(Process { output: Box::pin(output), input: typist, control: Box::new(control) })
}

/// Returns the sender if the shell's input has to stay open.
async fn feed(
    sender: mpsc::Sender<Bytes>,
    program: String,
    input: Input,
    mut typed: DuplexStream,
    acknowledged: &Notify,
) -> Option<mpsc::Sender<Bytes>> {
    match input {
        Input::Closed => sender.send((program + "\n").into()).await.ok()?,
        Input::Relayed => {
            sender.send(program.into()).await.ok()?;
            let mut piece = Vec::with_capacity(PIECE_BYTES);
            while typed.read_buf(&mut piece).await.is_ok_and(|count| count > 0) {
                sender.send((escaped(&piece) + "\n").into()).await.ok()?;
                acknowledged.notified().await;
                piece.clear();
            }
            sender.send("\n".into()).await.ok()?;
        }
        Input::Whole(content) => {
            sender.send(program.into()).await.ok()?;
            for piece in content.chunks(WHOLE_PIECE_BYTES) {
                sender.send(content.slice_ref(piece)).await.ok()?;
            }
            return None;
        }
    }
    Some(sender)
}

/// Runs until the shell is gone, and returns what was said about that.
async fn listen(
    heard: &mut mpsc::Receiver<Heard>,
    id: &str,
    printer: &mut Option<DuplexStream>,
    state: &watch::Sender<State>,
    acknowledged: &Notify,
) -> Fault {
    let (mut marks, mut remarks) = (Marks::of(id), Remarks::default());
    while let Some(next) = heard.recv().await {
        match next {
            Heard::Output(bytes) => marks.pending.extend(bytes),
            Heard::Remark(bytes) if bytes.contains(&ACKNOWLEDGED) => acknowledged.notify_one(),
            Heard::Remark(bytes) => remarks.add(&bytes),
        }
        while let Some(piece) = marks.next() {
            let has_started = *state.borrow() != State::Starting;
            match piece {
                // A login script's greeting, or a host's reason for refusing.
                Piece::Text(text) if !has_started => remarks.add(&text),
                Piece::Text(text) => {
                    if let Some(printer) = printer {
                        let _ = printer.write_all(&text).await;
                    }
                }
                Piece::Mark(word) if word == "end" => *printer = None,
                Piece::Mark(word) => drop(state.send_replace(word.parse().map_or(State::Running, State::Exited))),
            }
        }
    }
    remarks.fault()
}

struct Watched {
    state: watch::Receiver<State>,
    _task: AbortOnDropHandle<()>,
}

impl Watched {
    async fn until<T>(&mut self, reached: impl Fn(&State) -> Option<T>) -> Result<T, SandboxError> {
        let state = self.state.wait_for(|state| matches!(state, State::Lost(_)) || reached(state).is_some()).await;
        match state.as_deref() {
            Ok(State::Lost(why)) => Err(SandboxError(why.clone())),
            state => state.ok().and_then(reached).ok_or_else(|| SandboxError("the command was lost".into())),
        }
    }
}

#[async_trait]
impl Control for Watched {
    async fn wait(&mut self) -> Result<i32, SandboxError> {
        self.until(|state| if let State::Exited(code) = state { Some(*code) } else { None }).await
    }
}

enum Piece {
    Text(Vec<u8>),
    Mark(String),
}

/// Holds back only what may yet become a mark.
struct Marks {
    opening: Vec<u8>,
    pending: Vec<u8>,
}

impl Marks {
    const LONGEST_WORD: usize = 8;

    fn of(id: &str) -> Self {
        Self { opening: [&[MARK_START], id.as_bytes()].concat(), pending: Vec::new() }
    }

    fn next(&mut self) -> Option<Piece> {
        let may_open = |at: &usize| self.pending.iter().skip(*at).zip(&self.opening).all(|(one, other)| one == other);
        let text = (0..self.pending.len()).find(may_open).unwrap_or(self.pending.len());
        if text > 0 {
            return Some(Piece::Text(self.pending.drain(..text).collect()));
        }
        let rest = self.pending.get(self.opening.len()..)?;
        match rest.iter().take(Self::LONGEST_WORD).position(|byte| *byte == b'\n') {
            Some(length) => {
                let word = rest.iter().take(length).copied().map(char::from).collect();
                self.pending.drain(..=self.opening.len() + length);
                Some(Piece::Mark(word))
            }
            None if rest.len() < Self::LONGEST_WORD => None,
            None => Some(Piece::Text(self.pending.drain(..1).collect())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_found_however_the_output_is_cut() {
        let stream = b"a\x1e\x1ei\x1eid137\n\xff\x1eidnot a mark\n\x1eidend\n";
        for size in 1..=stream.len() {
            let (mut marks, mut seen) = (Marks::of("id"), Vec::new());
            for chunk in stream.chunks(size) {
                marks.pending.extend(chunk);
                while let Some(piece) = marks.next() {
                    seen.extend(match piece {
                        Piece::Text(text) => text,
                        Piece::Mark(word) => format!("<{word}>").into_bytes(),
                    });
                }
            }
            assert_eq!(seen, b"a\x1e\x1ei<137>\xff\x1eidnot a mark\n<end>");
        }
    }
}
