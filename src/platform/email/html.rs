//! HTML mail as the plain text that its sender's program would have made. One pass and no tree, since anyone can send it.

use mail_parser::decoders::html::html_to_text;

const UNSEEN: &[&str] = &["style", "script", "title", "template"];
const LINES: &[&str] = &["div", "li", "tr", "dt", "dd", "pre", "blockquote", "table", "ul", "ol"];
const PARAGRAPHS: &[&str] = &["p", "h1", "h2", "h3", "h4", "h5", "h6"];

#[derive(Default)]
struct Page {
    out: String,
    quotes: usize,
    is_preformatted: bool,
    owes_space: bool,
    /// The address of the open link, and where its label starts.
    link: Option<(String, usize)>,
}

pub fn text(mut rest: &str) -> String {
    let mut page = Page::default();
    while let Some((before, after)) = rest.split_once('<') {
        page.write(before);
        if let Some(comment) = after.strip_prefix("!--") {
            rest = comment.split_once("-->").unwrap_or_default().1;
        } else if after.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c)) {
            let (tag, following) = after.split_once('>').unwrap_or_default();
            let name = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric()).next();
            let (name, opens) = (name.unwrap_or_default().to_ascii_lowercase(), !tag.starts_with('/'));
            page.tag(&name, opens, tag);
            rest = if opens && UNSEEN.contains(&name.as_str()) { end_of(&name, following) } else { following };
        } else {
            page.write("<");
            rest = after;
        }
    }
    page.write(rest);
    page.out
}

/// From the tag that closes `name`.
fn end_of<'a>(name: &str, html: &'a str) -> &'a str {
    let closes = |at: &usize| html.get(at + 2..at + 2 + name.len()).is_some_and(|tag| tag.eq_ignore_ascii_case(name));
    html.match_indices("</").map(|(at, _)| at).find(closes).and_then(|at| html.get(at..)).unwrap_or_default()
}

fn without_entities(word: &str) -> String {
    if word.contains('&') { html_to_text(word).replace('\u{a0}', " ") } else { word.into() }
}

impl Page {
    fn tag(&mut self, name: &str, opens: bool, whole: &str) {
        if LINES.contains(&name) || PARAGRAPHS.contains(&name) || name == "hr" {
            self.out.extend((!self.is_at_line_start()).then_some('\n'));
        }
        match (name, opens) {
            ("br", _) => self.out.push('\n'),
            ("hr", _) => self.out += "________\n",
            ("blockquote", true) => self.quotes += 1,
            ("blockquote", false) => self.quotes = self.quotes.saturating_sub(1),
            ("pre", _) => self.is_preformatted = opens,
            ("li", true) => self.write("- "),
            ("td" | "th", _) => self.owes_space = true,
            ("a", true) => {
                let address = whole.split_once("href=").map(|(_, value)| value.trim_start_matches(['"', '\'']));
                let address = address.and_then(|value| value.split(['"', '\'', ' ']).next());
                self.link =
                    address.filter(|url| url.starts_with("http")).map(|url| (without_entities(url), self.out.len()));
            }
            ("a", false) => {
                let is_hidden =
                    |(url, at): &(String, usize)| self.out.get(*at..).is_some_and(|label| label.trim() != url);
                if let Some((url, _)) = self.link.take().filter(is_hidden).filter(|_| !self.is_at_line_start()) {
                    self.out += &format!(" ({url})");
                }
            }
            (_, false) if PARAGRAPHS.contains(&name) => self.out.push('\n'),
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        for piece in text.split_inclusive(|c: char| c.is_ascii_whitespace()) {
            let word = piece.trim_ascii_end();
            let space = piece.strip_prefix(word).unwrap_or_default();
            if !word.is_empty() || self.is_preformatted {
                match self.is_at_line_start() {
                    true if self.quotes > 0 => self.out += "> ",
                    false if self.owes_space => self.out.push(' '),
                    _ => {}
                }
                self.out += &without_entities(word);
            }
            self.out.extend(self.is_preformatted.then_some(space));
            self.owes_space = !space.is_empty() && !self.is_preformatted;
        }
    }

    fn is_at_line_start(&self) -> bool {
        self.out.is_empty() || self.out.ends_with('\n')
    }
}
