//! A mail's text and files. The tree is walked here, since the library's own walk follows it to any depth.

use encoding_rs::Encoding;
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Message, MessageParser, MimeHeaders};

use super::html;
use crate::message::text::one_line;
use crate::platform::kit::tcp;

const DEEPEST: usize = 10;
const MOST_PARTS: usize = 200;
/// A smaller picture within the text is a logo or a tracker.
const SMALLEST_INLINE_PICTURE: usize = 8 << 10;

pub struct Parts<'a> {
    pub text: String,
    pub files: Vec<File<'a>>,
}

pub struct File<'a> {
    pub name: String,
    pub media_type: String,
    transfer_encoding: String,
    encoded: &'a [u8],
}

impl File<'_> {
    pub fn content(&self) -> Vec<u8> {
        let decoded = match self.transfer_encoding.as_str() {
            "base64" => base64_decode(self.encoded),
            "quoted-printable" => quoted_printable_decode(self.encoded),
            _ => None,
        };
        decoded.unwrap_or_else(|| self.encoded.to_vec())
    }

    /// Roughly.
    pub fn size(&self) -> usize {
        if self.transfer_encoding == "base64" { self.encoded.len() * 57 / 78 } else { self.encoded.len() }
    }
}

pub fn read(raw: &[u8]) -> Parts<'_> {
    let mut walk = Walk { files: Vec::new(), parts_left: MOST_PARTS };
    Parts { text: walk.part(raw, 0).0, files: walk.files }
}

pub(super) fn head(raw: &[u8]) -> Option<Message<'_>> {
    MessageParser::new().parse_headers(head_and_body(raw).0)
}

/// The first header of that name, whatever bytes it holds.
pub(super) fn topmost(head: &Message, name: &str) -> Option<String> {
    let header = head.headers().iter().find(|header| header.name().eq_ignore_ascii_case(name))?;
    let value = head.raw_message.get(header.offset_start as usize..header.offset_end as usize);
    Some(tcp::text(value.unwrap_or_default()))
}

fn head_and_body(raw: &[u8]) -> (&[u8], &[u8]) {
    let blank = lines(raw).find(|(_, line)| matches!(line, [b'\n'] | [b'\r', b'\n']));
    raw.split_at(blank.map_or(raw.len(), |(at, line)| at + line.len()))
}

/// Each with where it starts.
fn lines(raw: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let placed = |end: &mut usize, length: usize| std::mem::replace(end, *end + length);
    raw.split_inclusive(|byte| *byte == b'\n').scan(0, move |end, line| Some((placed(end, line.len()), line)))
}

/// The last may lack its boundary, as in a mail that is cut short.
fn between<'a>(body: &'a [u8], boundary: &str) -> Vec<&'a [u8]> {
    let (mut parts, mut start) = (Vec::new(), None);
    for (at, line) in lines(body) {
        let rest = line.strip_prefix(b"--").and_then(|line| line.strip_prefix(boundary.as_bytes()));
        let Some(rest @ (b"" | b"--")) = rest.map(<[u8]>::trim_ascii_end) else { continue };
        if let Some(part) = start.and_then(|start| body.get(start..at)) {
            parts.push(part.strip_suffix(b"\r\n").or_else(|| part.strip_suffix(b"\n")).unwrap_or(part));
        }
        if !rest.is_empty() || parts.len() == MOST_PARTS {
            return parts;
        }
        start = Some(at + line.len());
    }
    parts.extend(start.and_then(|start| body.get(start..)));
    parts
}

struct Walk<'a> {
    files: Vec<File<'a>>,
    parts_left: usize,
}

impl<'a> Walk<'a> {
    /// Its text, and whether that was plain to begin with.
    fn part(&mut self, raw: &'a [u8], depth: usize) -> (String, bool) {
        let Some(parts_left) = self.parts_left.checked_sub(1) else { return Default::default() };
        self.parts_left = parts_left;
        let (parsed, body) = (head(raw), head_and_body(raw).1);
        let head = parsed.as_ref().and_then(|head| head.parts.first());
        let kind = head.and_then(MimeHeaders::content_type);
        let attribute = |name: &str| kind.and_then(|kind| kind.attribute(name));
        let media_type = kind.and_then(|kind| Some(format!("{}/{}", kind.ctype(), kind.subtype()?)));
        let media_type = media_type.map_or("text/plain".into(), |name| one_line(&name, 100).to_ascii_lowercase());
        if let Some(boundary) =
            attribute("boundary").filter(|_| media_type.starts_with("multipart/") && depth < DEEPEST)
        {
            let mut texts: Vec<_> =
                between(body, boundary).into_iter().map(|part| self.part(part, depth + 1)).collect();
            texts.retain(|(text, _)| !text.trim().is_empty());
            if media_type == "multipart/alternative" {
                return texts.into_iter().min_by_key(|(_, is_plain)| !is_plain).unwrap_or_default();
            }
            let is_plain = texts.iter().all(|(_, is_plain)| *is_plain);
            return (Vec::from_iter(texts.into_iter().map(|(text, _)| text)).join("\n\n"), is_plain);
        }
        let name = head.and_then(MimeHeaders::attachment_name);
        let is_attached = head.and_then(MimeHeaders::content_disposition).is_some_and(|how| how.is_attachment());
        let is_embedded = !is_attached && head.and_then(MimeHeaders::content_id).is_some();
        let transfer_encoding = head.and_then(MimeHeaders::content_transfer_encoding).unwrap_or_default();
        let file = File {
            name: name.map_or_else(|| made_up_name(&media_type), |name| one_line(name, 200)),
            transfer_encoding: transfer_encoding.trim().to_ascii_lowercase(),
            encoded: body,
            media_type,
        };
        let text = || in_charset(&file.content(), attribute("charset")).replace("\r\n", "\n");
        let says = |name: &str, word: &str| attribute(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
        match (file.media_type.as_str(), is_attached || name.is_some()) {
            ("text/plain", false) if says("format", "flowed") => {
                return (unflowed(&text(), says("delsp", "yes")), true);
            }
            ("text/plain", false) => return (text(), true),
            ("text/html", false) => return (html::text(&text()), false),
            (kind, _) if kind.ends_with("-signature") => {}
            (kind, _) if kind.starts_with("image/") && is_embedded && file.size() < SMALLEST_INLINE_PICTURE => {}
            _ => self.files.push(file),
        }
        Default::default()
    }
}

fn made_up_name(media_type: &str) -> String {
    let extension = match media_type.rsplit('/').next().unwrap_or_default() {
        "rfc822" => "eml",
        "plain" => "txt",
        "calendar" => "ics",
        "mpeg" if media_type.starts_with("audio/") => "mp3",
        subtype if subtype.len() <= 4 => subtype,
        _ => "bin",
    };
    format!("attachment.{extension}")
}

/// Mail that says ASCII is often UTF-8.
fn in_charset(bytes: &[u8], charset: Option<&str>) -> String {
    let named = charset.filter(|name| !name.eq_ignore_ascii_case("us-ascii"));
    let encoding = named.and_then(|name| Encoding::for_label_no_replacement(name.as_bytes()));
    encoding.map_or_else(|| tcp::text(bytes), |encoding| encoding.decode(bytes).0.into_owned())
}

/// Joins the lines that RFC 3676 has wrapped. Quoted ones stay as they are.
fn unflowed(text: &str, deletes_space: bool) -> String {
    let mut out = String::new();
    for line in text.lines() {
        let is_quoted = line.starts_with('>');
        if is_quoted && !out.is_empty() && !out.ends_with('\n') {
            out.push('\n');
        }
        let line = line.strip_prefix(' ').unwrap_or(line);
        match line.strip_suffix(' ').filter(|_| !is_quoted && line != "-- ") {
            Some(wrapped) => out += if deletes_space { wrapped } else { line },
            None => out.extend([line, "\n"]),
        }
    }
    out
}
