//! Every text goes as a card, since only a card can be edited without limit and can hold buttons.

use serde_json::{Value, json};

use crate::message::text::one_line;
use crate::message::{Button, ChatKind, Recipient, RichText, Style};
use crate::platform::kit::markup::{Dialect, Markdown};

/// A request with a card may have 30 KB, which these share with the card's frame.
pub const ROOM_FOR_TEXT: usize = 22_000;
pub const ROOM_FOR_BUTTONS: usize = 7_000;
/// A button's own JSON, with a thread's id.
const BUTTON_FRAME: usize = 400;
const SUMMARY_CHARACTERS: usize = 60;

/// CommonMark, in which Feishu's escapes are character references. Its tags, `<at id=all>` among them, stay text.
struct CardMarkdown;

impl Dialect for CardMarkdown {
    fn text(&self, text: &str) -> String {
        let escaped = Markdown::CHAT.text(text);
        let (mut out, mut chars) = (String::new(), escaped.chars().peekable());
        while let Some(c) = chars.next() {
            match chars.next_if(|next| c == '\\' && next.is_ascii_punctuation()).or(Some(c).filter(|c| *c == '<')) {
                Some(mark) => out += &reference(mark),
                None => out.push(c),
            }
        }
        out
    }

    fn styled(&self, style: &Style, inner: String, raw: &str) -> String {
        Markdown::CHAT.styled(style, inner, raw)
    }
}

fn reference(mark: char) -> String {
    format!("&#{};", u32::from(mark))
}

/// A card's text without its escapes, for the model to read.
pub fn unescaped(text: &str) -> String {
    let mut pieces = text.split("&#");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(';').and_then(|(number, rest)| Some((char::from_u32(number.parse().ok()?)?, rest))) {
            Some((mark, rest)) => out += &format!("{mark}{rest}"),
            None => out.extend(["&#", piece]),
        }
    }
    out
}

/// In bytes of the request, where the card is JSON within a JSON string.
fn sent_size(text: &str) -> usize {
    Value::from(Value::from(text).to_string()).to_string().len()
}

pub fn size(text: &RichText) -> usize {
    sent_size(&CardMarkdown.write(text))
}

pub fn size_of_buttons(buttons: &[Button]) -> usize {
    buttons.iter().map(|button| BUTTON_FRAME + sent_size(&button.label) + sent_size(&button.says())).sum()
}

pub fn card(to: &Recipient, text: &RichText, buttons: &[Button]) -> Value {
    let mut elements = vec![json!({"tag": "markdown", "content": CardMarkdown.write(text)})];
    let column = |button: &Button| {
        let value = json!({"say": button.says(), "private": to.chat.kind == ChatKind::Private, "thread": to.thread});
        let label = json!({"tag": "plain_text", "content": button.label});
        let button = json!({"tag": "button", "text": label, "behaviors": [{"type": "callback", "value": value}]});
        json!({"tag": "column", "width": "auto", "elements": [button]})
    };
    if !buttons.is_empty() {
        let columns: Vec<Value> = buttons.iter().map(column).collect();
        elements.push(json!({"tag": "column_set", "flex_mode": "flow", "columns": columns}));
    }
    // The summary is what the chat list and a notification show.
    let summary = json!({"content": one_line(&text.text, SUMMARY_CHARACTERS).replace('<', "‹")});
    let config = json!({"update_multi": true, "enable_forward": buttons.is_empty(), "summary": summary});
    json!({"schema": "2.0", "config": config, "body": {"elements": elements}})
}

/// None if it is no card of ours.
pub fn without_buttons(sent: &str) -> Option<Value> {
    let mut card: Value = serde_json::from_str(sent).ok()?;
    card.pointer_mut("/body/elements")?.as_array_mut()?.retain(|element| element["tag"] == "markdown");
    Some(card)
}
