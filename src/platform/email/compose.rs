//! The bot's mail: in its thread, and marked so that no responder answers it.

use mail_builder::MessageBuilder;
use mail_builder::headers::raw::Raw;

use super::threads::{self, Thread};
use super::{Account, domain_of, is_address};
use crate::message::text::one_line;
use crate::message::{Problem, Recipient, RichText, SendKey};
use crate::platform::kit::markup::{Dialect, Html};
use crate::platform::{Fault, Upload};

pub fn text(account: &Account, to: &Recipient, text: &RichText, key: SendKey) -> Result<Vec<u8>, Fault> {
    let topic = text.text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let mail = headed(account, to, topic, key)?.text_body(text.unstyled());
    written(if text.spans.is_empty() { mail } else { mail.html_body(Html.write(text)) })
}

pub fn file(account: &Account, to: &Recipient, upload: &Upload) -> Result<Vec<u8>, Fault> {
    let media_type = mime_guess::from_path(&upload.name).first_raw();
    // Text would have its line ends changed on the way.
    let media_type = media_type.filter(|kind| !kind.starts_with("text/") && !kind.starts_with("message/"));
    let mail = headed(account, to, &upload.name, upload.key)?.text_body(upload.name.as_str());
    written(mail.attachment(
        media_type.unwrap_or("application/octet-stream"),
        upload.name.as_str(),
        &upload.content[..],
    ))
}

/// `topic` is the subject of a mail that answers none.
fn headed<'a>(account: &Account, to: &Recipient, topic: &str, key: SendKey) -> Result<MessageBuilder<'a>, Fault> {
    if !is_address(to.chat.id.as_str()) {
        return Err(Fault::Refused(Problem::new("that is not an email address", "write it bare, as ana@example.org")));
    }
    let thread: Option<Thread> = to.context().filter(|_| to.thread.is_some() || key.answers.is_some());
    let subject = match thread.as_ref().map(|thread| thread.subject.as_str()) {
        None => one_line(topic, 60),
        Some(subject) if subject.to_lowercase().starts_with("re:") => subject.into(),
        Some(subject) => format!("Re: {subject}"),
    };
    let mail = MessageBuilder::new()
        .from(account.address.clone())
        .to(to.chat.id.to_string())
        .subject(subject)
        .message_id(threads::message_id(key, to.thread.as_ref(), domain_of(&account.address)))
        .header("Auto-Submitted", Raw::new(if thread.is_some() { "auto-replied" } else { "auto-generated" }))
        .header("X-Auto-Response-Suppress", Raw::new("All"));
    Ok(match thread {
        Some(Thread { message_id: Some(answered), mut earlier, .. }) => {
            earlier.push(answered.clone());
            mail.in_reply_to(answered).references(earlier)
        }
        _ => mail,
    })
}

/// As `DATA` takes it. Every line ends in CRLF, and none but the last is a lone dot.
fn written(mail: MessageBuilder) -> Result<Vec<u8>, Fault> {
    let unwritable = |error: std::io::Error| Fault::Refused(Problem::new(error.to_string(), "report it, with the log"));
    let (mail, mut data) = (mail.write_to_vec().map_err(unwritable)?, Vec::new());
    for line in mail.strip_suffix(b"\n").unwrap_or(&mail).split(|byte| *byte == b'\n') {
        for line in line.strip_suffix(b"\r").unwrap_or(line).split(|byte| *byte == b'\r') {
            data.extend(line.starts_with(b".").then_some(b'.'));
            data.extend_from_slice(line);
            data.extend_from_slice(b"\r\n");
        }
    }
    data.extend_from_slice(b".\r\n");
    Ok(data)
}
