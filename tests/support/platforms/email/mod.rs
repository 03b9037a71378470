//! Real Dovecot and aiosmtpd. Mail for the bot is put in its Maildir, as the receiving server would after its checks.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::programs::{NOBODY, Yard, can_run, spare_port, until_listening};
use super::*;
use crate::support::{Value, json, until};

pub const BOT: &str = "bot@mail.test";
pub const PASSWORD: &str = "mail-pass-0123456789";
pub const VOUCHED: &str = "Authentication-Results: mx.mail.test;\n dmarc=pass (p=reject) header.from=people.test";
const DOVECOT: &str = "/usr/sbin/dovecot";

pub struct Mail<const CAN_IDLE: bool = true> {
    pub imap: Wire,
    pub smtp: Wire,
    pub imap_tls_port: u16,
    pub smtp_starttls_port: u16,
    pub smtp_tls_port: u16,
    pub yard: Yard,
    /// How much of `sent.jsonl` has been read, and what it held.
    sent: Mutex<(usize, Vec<Value>)>,
}

pub fn is_installed() -> bool {
    can_run(&[DOVECOT, "/usr/lib/dovecot/imap", "/usr/lib/python3/dist-packages/aiosmtpd"])
}

pub fn address(who: Who) -> String {
    format!("{}@people.test", who.name().to_lowercase())
}

fn base64(bytes: &[u8]) -> String {
    let encoded = BASE64_STANDARD.encode(bytes);
    Vec::from_iter(encoded.as_bytes().chunks(76).map(String::from_utf8_lossy)).join("\n")
}

pub fn attached(name: &str, content: &[u8]) -> String {
    let kind = "Content-Type: application/octet-stream\nContent-Transfer-Encoding: base64";
    format!("{kind}\nContent-Disposition: attachment; filename=\"{name}\"\n\n{}", base64(content))
}

impl<const CAN_IDLE: bool> Mail<CAN_IDLE> {
    pub fn deliver(&self, mail: &str) {
        let name = format!("{}.{}", jiff::Timestamp::now().as_microsecond(), fastrand::u32(..));
        self.yard.write(&format!("mail/tmp/{name}"), mail.replace('\n', "\r\n"));
        let [from, to] = ["tmp", "new"].map(|folder| self.yard.path(&format!("mail/{folder}/{name}")));
        std::fs::rename(from, to).unwrap();
    }

    pub fn sent(&self) -> Vec<Value> {
        let (file, mut sent) = (std::fs::read(self.yard.path("sent.jsonl")).unwrap_or_default(), self.sent.lock());
        for line in file[sent.0..].split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            sent.0 += line.len();
            sent.1.push(serde_json::from_slice(line).unwrap());
        }
        sent.1.clone()
    }

    pub fn set_password(&self, password: &str) {
        self.yard.write("users", format!("{BOT}:{{PLAIN}}{password}\n"));
    }

    async fn takes_the_password(&self) -> bool {
        let (mut stream, mut said) = (TcpStream::connect(self.imap.address).await.unwrap(), String::new());
        stream.write_all(format!("a LOGIN {BOT} {PASSWORD}\r\nb LOGOUT\r\n").as_bytes()).await.unwrap();
        stream.read_to_string(&mut said).await.unwrap();
        said.contains("a OK")
    }
}

impl<const CAN_IDLE: bool> Server for Mail<CAN_IDLE> {
    const NAME: &str = "email";
    const LACKS: &[Feature] = {
        use Feature::*;
        &[Groups, Observing, Replies, Edits, Recalls, Streaming, Typing, Buttons, Throttling, SendOnce]
    };
    const THREADS_IN: Place = Place::Private(Who::Ana);

    async fn start() -> Self {
        let mut yard = Yard::lay_out();
        let [imap, imap_tls_port, smtp, smtp_starttls_port, smtp_tls_port] = [(); 5].map(|()| spare_port());
        ["mail", "mail/new", "mail/cur", "mail/tmp"].iter().for_each(|folder| yard.make_folder(folder));
        let capabilities = if CAN_IDLE { "" } else { "IMAP4rev1" };
        yard.write_config(
            "dovecot.conf",
            include_str!("dovecot.conf"),
            &[("$PLAIN_PORT", &imap), ("$TLS_PORT", &imap_tls_port), ("$CAPABILITIES", &capabilities)],
        );
        yard.write("submission.py", include_str!("submission.py"));
        yard.serve(0, DOVECOT, "-F -c $DIR/dovecot.conf");
        yard.serve(NOBODY, "/usr/bin/python3", &format!("submission.py {smtp} {smtp_starttls_port} {smtp_tls_port}"));
        let wire = async |port| Wire::to(&format!("127.0.0.1:{port}")).await;
        let (ports, imap, smtp, sent) = ([imap, smtp], wire(imap).await, wire(smtp).await, Mutex::default());
        let mail = Self { imap, smtp, imap_tls_port, smtp_starttls_port, smtp_tls_port, yard, sent };
        mail.set_password(PASSWORD);
        for port in ports {
            until_listening(port).await;
        }
        mail
    }

    fn settings(&self) -> Value {
        json!({"imap_security": "none", "smtp_security": "none", "sends_per_second": 100_000, "heartbeat_seconds": 2})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("EMAIL_ADDRESS", BOT.into()),
            ("EMAIL_PASSWORD", PASSWORD.into()),
            ("EMAIL_IMAP_HOST", "127.0.0.1".into()),
            ("EMAIL_IMAP_PORT", self.imap.address.port().to_string()),
            ("EMAIL_SMTP_HOST", "127.0.0.1".into()),
            ("EMAIL_SMTP_PORT", self.smtp.address.port().to_string()),
            ("EMAIL_AUTHSERV_ID", "mx.mail.test".into()),
            ("EMAIL_POLL_INTERVAL", "1".into()),
        ]
    }

    fn secrets(&self) -> Vec<String> {
        vec![PASSWORD.into(), BASE64_STANDARD.encode(format!("\0{BOT}\0{PASSWORD}"))]
    }

    fn id_of(&self, place: Place) -> String {
        let Place::Private(who) = place else { unreachable!() };
        address(who)
    }

    /// Without a thread, it goes on with one that the person always uses.
    async fn post(&self, writing: Writing) -> Posted {
        let (from, thread) = (writing.from, writing.thread.as_deref().unwrap_or("<usual@people.test>"));
        let text = format!("Content-Type: text/plain; charset=utf-8\n\n{}\n", writing.text);
        let body = match &writing.file {
            None => text,
            Some((name, content)) => {
                format!(
                    "Content-Type: multipart/mixed; boundary=b\n\n--b\n{text}\n--b\n{}\n--b--\n",
                    attached(name, content)
                )
            }
        };
        let mail = format!(
            "{VOUCHED}\nFrom: {} <{}>\nTo: {BOT}\nSubject: Re: Things\nMessage-ID: <{}@people.test>\nReferences: {thread}\n{body}",
            from.name(),
            address(from),
            fastrand::u64(..),
        );
        self.deliver(&mail);
        Posted { writing, handle: mail.into() }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        let theirs = self.sent().into_iter().filter(|mail| mail["recipients"] == json!([self.id_of(place)]));
        let seen = |mail: Value| Seen {
            code: serde_json::from_value(mail["code"].clone()).unwrap(),
            file: serde_json::from_value(mail["file"].clone()).unwrap(),
            thread: mail["headers"]["references"]
                .as_str()
                .and_then(|ids| ids.split_whitespace().next())
                .map(Into::into),
            ..Seen::new(&mail["headers"]["message-id"], mail["text"].as_str().unwrap())
        };
        theirs.map(seen).collect()
    }

    async fn drop_link(&self) {
        self.imap.cut();
        self.smtp.cut();
    }

    async fn go_silent(&self) {
        self.imap.mute();
        self.smtp.mute();
    }

    async fn revoke(&self) {
        self.set_password("another");
        // Dovecot looks at the file once a second.
        while self.takes_the_password().await {}
        self.drop_link().await;
    }

    async fn start_thread(&self) -> String {
        format!("<{}@people.test>", fastrand::u64(..))
    }

    async fn redeliver(&self, posted: &Posted) {
        self.deliver(posted.handle.as_str().unwrap());
    }

    async fn round_trip(&self, writing: Writing, _answer: &str) -> Duration {
        let size = || std::fs::metadata(self.yard.path("sent.jsonl")).map_or(0, |file| file.len());
        let (question, before, began) = (writing.text.clone(), size(), Instant::now());
        self.post(writing).await;
        until("there is an answer", || size() > before).await;
        let fetched = self.imap.passed(false, &question).unwrap();
        let imap = self.imap.steps_since(began).into_iter().filter(|(_, at)| *at <= fetched);
        // It starts with the server's announcement, which a heartbeat may precede.
        let announced = self.imap.passed_since(began, false, " EXISTS").unwrap();
        clients_time(imap.filter(|(_, at)| *at >= announced).chain(self.smtp.steps_since(fetched)))
    }
}
