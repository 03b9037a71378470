//! Parts a script's output into what it prints and what it requests.
//!
//! A request comes in pieces, each a newline, the mark, some text and a newline. A piece without text ends it.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::Sender;

pub const LARGEST_REQUEST: usize = 8 << 20;
const LONGEST_LINE: u64 = 64 * 1024;

/// A request that is too large is passed on cut, a little over the limit.
pub async fn sift(
    output: impl AsyncRead + Unpin,
    mark: &str,
    mut printed: impl AsyncWrite + Unpin,
    requests: Sender<Vec<u8>>,
) {
    let (mut output, mut line, mut request) = (BufReader::new(output), Vec::new(), Vec::new());
    // A line's end is held back until it is known not to be the start of a piece.
    let mut held: &[u8] = b"";
    while (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
        let text = line.strip_suffix(b"\n").unwrap_or(&line);
        let ending: &[u8] = if text.len() < line.len() { b"\n" } else { b"" };
        match text.strip_prefix(mark.as_bytes()) {
            Some(piece) => {
                held = b"";
                if piece.is_empty() {
                    let _ = requests.send(std::mem::take(&mut request)).await;
                } else if request.len() <= LARGEST_REQUEST {
                    request.extend_from_slice(piece);
                }
            }
            None => {
                let _ = printed.write_all(&[held, text].concat()).await;
                held = ending;
            }
        }
        line.clear();
    }
}
