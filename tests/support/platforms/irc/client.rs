//! A person's IRC client.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use crate::support::platforms::Seen;
use crate::support::until;

pub struct Client {
    heard: Arc<Mutex<Vec<String>>>,
    lines: mpsc::UnboundedSender<Vec<u8>>,
}

impl Client {
    pub async fn connect(port: u16, password: Option<&str>, nick: &str, user: &str) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let ((reader, mut writer), (lines, mut unsent)) = (stream.into_split(), mpsc::unbounded_channel::<Vec<u8>>());
        let client = Self { heard: Arc::default(), lines };
        let (heard, mut reader) = (client.heard.clone(), BufReader::new(reader).lines());
        tokio::spawn(async move {
            loop {
                let line = tokio::select! {
                    line = unsent.recv() => line,
                    line = reader.next_line() => match line {
                        Ok(Some(line)) if line.starts_with("PING") => Some(line.replacen("PING", "PONG", 1).into()),
                        Ok(Some(line)) => { heard.lock().push(line); continue }
                        Ok(None) | Err(_) => None,
                    },
                };
                let Some(line) = line else { break };
                let _ = writer.write_all(&[&line[..], b"\r\n"].concat()).await;
            }
        });
        password.iter().for_each(|password| client.send(format!("PASS {password}")));
        client.exchange(&format!("NICK {nick}\r\nUSER {user} 0 * :{user}"), " 001 ").await;
        client
    }

    pub fn send(&self, line: impl Into<Vec<u8>>) {
        self.lines.send(line.into()).unwrap();
    }

    /// Sends a line, and waits for one that holds `reply`.
    pub async fn exchange(&self, line: &str, reply: &str) {
        let before = self.heard.lock().len();
        self.send(line);
        until(&format!("{line:?} is answered"), || self.heard.lock()[before..].iter().any(|line| line.contains(reply)))
            .await;
    }

    pub fn heard(&self) -> Vec<String> {
        self.heard.lock().clone()
    }

    /// What the bot has said, in a channel or else in private.
    pub fn seen(&self, in_channel: bool) -> Vec<Seen> {
        let shown = |line: &String| {
            let (target, text) = line.strip_prefix(":talaria")?.split_once(" PRIVMSG ")?.1.split_once(" :")?;
            assert!(line.len() <= 510 && !text.contains('\x01'), "{line}");
            let bare = |text: &str| text.replace(['\x02', '\x11', '\x1d', '\x1e'], "");
            let code = text.split('\x11').skip(1).step_by(2).map(bare).collect();
            (target.starts_with('#') == in_channel).then(|| Seen { code, ..Seen::new("", bare(text)) })
        };
        self.heard.lock().iter().filter_map(shown).collect()
    }
}
