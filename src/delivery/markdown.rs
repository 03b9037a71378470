//! Markdown to styled text. Formatting may degrade; what the model wrote may not.
//!
//! So wherever CommonMark would swallow characters that were likely meant (`2*3*4`, `__init__`, `\\server`, `&amp;`,
//! HTML, an unused link definition), the source is shown as it stands.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use super::table::Table;
use crate::message::{RichText, Style};

/// Deeper lists are indented no further.
const DEEPEST_INDENT: usize = 6;
/// About what a phone shows of monospaced text before it wraps.
const PHONE_COLUMNS: usize = 42;

pub fn render(source: &str) -> RichText {
    render_within(source, PHONE_COLUMNS)
}

/// A table that is wider than `columns` becomes records.
pub fn render_within(source: &str, columns: usize) -> RichText {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let has_signs = source.lines().any(|line| line.starts_with("+ "));
    let mut renderer = Renderer { source, columns, has_signs, ..Renderer::default() };
    let mut events = Parser::new_ext(source, options).into_offset_iter();
    for (event, range) in events.by_ref() {
        renderer.take(event, range);
    }
    let mut definitions: Vec<_> = events.reference_definitions().iter().map(|(_, link)| link.span.clone()).collect();
    definitions.sort_by_key(|span| span.start);
    renderer.gap(2);
    for span in definitions {
        renderer.write(renderer.source(span));
        renderer.gap(1);
    }
    // A reply of nothing but marks, such as `#` or an empty fence, must still be seen.
    if renderer.out.text.trim().is_empty() { RichText::plain(source) } else { renderer.out }
}

#[derive(Default)]
struct Renderer<'a> {
    source: &'a str,
    columns: usize,
    out: RichText,
    open: Vec<Open>,
    /// Line breaks owed before the next text.
    gap: usize,
    /// An item's first block goes on the bullet's line.
    after_bullet: bool,
    lists: usize,
    quotes: usize,
    verbatim: bool,
    /// Lines begin with `+`, so that and `-` are likely signs or a diff, and no mere bullets.
    has_signs: bool,
    /// The end in the source of the last thing read.
    read_to: usize,
    /// The table being read, and the text before it.
    table: Option<(Table, RichText)>,
}

/// What to do when a tag ends.
enum Open {
    Styled { from: usize, style: Style },
    Block { from: usize, style: Option<Style> },
    Code { from: usize, language: Option<String> },
    Link { from: usize, url: String, title: String },
    Literal(String),
    Quote { from: usize },
    List,
    Item,
    Table,
    Row,
    Cell,
}

impl<'a> Renderer<'a> {
    fn source(&self, range: Range<usize>) -> &'a str {
        self.source.get(range).unwrap_or_default()
    }

    fn take(&mut self, event: Event, range: Range<usize>) {
        let (end, is_start) = (range.end, matches!(event, Event::Start(_)));
        match event {
            Event::Start(tag) => {
                self.read_to = self.read_to.max(range.start);
                let open = self.start(tag, range);
                self.open.push(open);
            }
            Event::End(_) => self.end(range),
            Event::Text(text) if self.verbatim => self.write(&text),
            Event::Text(_) => self.prose(range),
            Event::Code(code) => {
                let from = self.here();
                self.write(&code);
                self.out.style_from(from, Style::Code);
            }
            Event::SoftBreak | Event::HardBreak => {
                self.write(if self.source(range).starts_with('\\') { "\\\n" } else { "\n" });
                self.write(&self.indent(self.lists));
            }
            Event::Rule => {
                self.gap(2);
                self.write("———");
                self.gap(2);
            }
            Event::TaskListMarker(done) => {
                self.write(if done { "☑ " } else { "☐ " });
                self.after_bullet = true;
            }
            Event::InlineHtml(tag) if self.table.is_some() && ["<br>", "<br/>", "<br />"].contains(&&*tag) => {
                self.write("\n")
            }
            Event::Html(html) | Event::InlineHtml(html) => self.write(&html),
            _ => self.write(self.source(range)),
        }
        if !is_start {
            self.read_to = end;
        }
    }

    /// A backslash is dropped only before a character that would otherwise be formatting.
    fn prose(&mut self, range: Range<usize>) {
        let text = self.source(range.clone());
        if self.source(self.read_to..range.start).ends_with('\\') && !text.starts_with(['*', '_', '`', '|', '~', '#']) {
            self.write("\\");
        }
        self.write(text);
    }

    fn start(&mut self, tag: Tag, range: Range<usize>) -> Open {
        match tag {
            Tag::Emphasis => self.emphasis(Style::Italic, 1, range),
            Tag::Strong => self.emphasis(Style::Bold, 2, range),
            Tag::Strikethrough => {
                self.emphasis(Style::Strike, if self.source(range.clone()).starts_with("~~") { 2 } else { 1 }, range)
            }
            // `handlers[name](event)` parses as a link too, so only an address makes one.
            Tag::Link { link_type, dest_url, title, .. } | Tag::Image { link_type, dest_url, title, .. } => {
                match link_type {
                    LinkType::Autolink | LinkType::Email => self.literal("<", ">"),
                    LinkType::Inline if dest_url.starts_with("https://") || dest_url.starts_with("http://") => {
                        Open::Link { from: self.here(), url: dest_url.into_string(), title: title.into_string() }
                    }
                    _ => {
                        self.write(if self.source(range).starts_with('!') { "![" } else { "[" });
                        Open::Link { from: self.here(), url: String::new(), title: String::new() }
                    }
                }
            }
            Tag::CodeBlock(kind) => self.code_block(&kind),
            Tag::Heading { .. } => Open::Block { from: self.block(), style: Some(Style::Bold) },
            Tag::BlockQuote(_) => {
                self.quotes += 1;
                Open::Quote { from: self.block() }
            }
            Tag::List(_) => {
                self.gap(if self.lists == 0 { 2 } else { 1 });
                self.lists += 1;
                Open::List
            }
            Tag::Item => self.item(range),
            Tag::Table(alignments) => {
                self.block();
                self.table = Some((Table::new(alignments), std::mem::take(&mut self.out)));
                Open::Table
            }
            Tag::TableHead | Tag::TableRow => Open::Row,
            Tag::TableCell => Open::Cell,
            other => {
                self.verbatim = other == Tag::HtmlBlock;
                Open::Block { from: self.block(), style: None }
            }
        }
    }

    fn emphasis(&mut self, style: Style, width: usize, range: Range<usize>) -> Open {
        let whole = self.source(range.clone());
        let mark: String = whole.chars().take(width).collect();
        let before = self.source(0..range.start).chars().next_back();
        let after = self.source(range.end..self.source.len()).chars().next();
        let in_word = |c: Option<char>| c.is_some_and(|c| c.is_ascii_alphanumeric());
        let is_arithmetic = in_word(before) && (in_word(after) || whole.chars().any(|c| c.is_ascii_digit()));
        let is_identifier = mark == "__" && whole.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        let is_glob = before == Some('/') || after == Some('/') && whole.contains('/') || whole.starts_with("*.");
        let is_argument = before == Some('(') && whole.trim_start_matches('*').starts_with([')', ',']);
        if is_argument || is_arithmetic || is_identifier || is_glob || mark == "~" {
            return self.literal(&mark, &mark);
        }
        Open::Styled { from: self.here(), style }
    }

    fn literal(&mut self, opening: &str, closing: &str) -> Open {
        self.write(opening);
        Open::Literal(closing.to_owned())
    }

    fn code_block(&mut self, kind: &CodeBlockKind) -> Open {
        let from = self.block();
        self.verbatim = true;
        let info = if let CodeBlockKind::Fenced(info) = kind { info.trim() } else { "" };
        if info.chars().all(|c| c.is_ascii_alphanumeric() || "+-#_.".contains(c)) {
            return Open::Code { from, language: (!info.is_empty()).then(|| info.to_owned()) };
        }
        self.write(&format!("{info}\n"));
        Open::Code { from, language: None }
    }

    fn item(&mut self, range: Range<usize>) -> Open {
        // Numbers are the author's: a list that counts down or skips is not renumbered.
        let mark = self.source(range).split_whitespace().next().unwrap_or_default();
        let bullet = if self.has_signs || mark.starts_with(|c: char| c.is_ascii_digit()) { mark } else { "•" };
        self.after_bullet = false;
        self.gap(1);
        self.write(&format!("{}{bullet} ", self.indent(self.lists.saturating_sub(1))));
        self.after_bullet = true;
        Open::Item
    }

    fn end(&mut self, range: Range<usize>) {
        match self.open.pop() {
            Some(Open::Styled { from, style }) => self.out.style_from(from, style),
            Some(Open::Literal(closing)) => self.write(&closing),
            Some(Open::Link { from, url, title }) => self.end_link(from, url, &title, range),
            Some(Open::Block { from, style }) => self.end_block(from, style),
            Some(Open::Code { from, language }) => self.end_block(from, Some(Style::CodeBlock { language })),
            Some(Open::Quote { from }) => {
                self.quotes -= 1;
                self.end_block(from, (self.quotes == 0).then_some(Style::Quote));
            }
            Some(Open::List) => {
                self.lists -= 1;
                self.gap(if self.lists == 0 { 2 } else { 1 });
            }
            Some(Open::Item) => self.after_bullet = false,
            Some(Open::Cell) => {
                if let Some((table, _)) = &mut self.table {
                    table.push_cell(std::mem::take(&mut self.out));
                }
            }
            Some(Open::Row) => {
                // The parser drops cells beyond the header's count, which a stray `|` in a cell brings about.
                let surplus = self.source(self.read_to..range.end).trim().trim_matches('|').trim();
                if let Some((table, _)) = &mut self.table {
                    table.end_row(surplus);
                }
            }
            Some(Open::Table) => {
                if let Some((table, before)) = self.table.take() {
                    self.out = before;
                    self.out.append(&table.render(self.columns));
                    self.gap(2);
                }
            }
            None => {}
        }
    }

    fn end_link(&mut self, from: usize, url: String, title: &str, range: Range<usize>) {
        if url.is_empty() {
            let rest = self.source(self.read_to..range.end);
            return self.write(rest.find(']').and_then(|at| rest.get(at..)).unwrap_or(rest));
        }
        match self.out.text.get(from..).map(str::trim) {
            Some("") => self.write(&url),
            Some(label) if label == url => {}
            _ => self.out.style_from(from, Style::Link { url }),
        }
        if !title.is_empty() {
            self.write(&format!(" ({title})"));
        }
    }

    /// Starts a block, and returns where.
    fn block(&mut self) -> usize {
        self.gap(if self.lists == 0 { 2 } else { 1 });
        self.here()
    }

    fn end_block(&mut self, from: usize, style: Option<Style>) {
        if std::mem::take(&mut self.verbatim) && self.out.text.len() > from && self.out.text.ends_with('\n') {
            self.out.text.pop();
        }
        if let Some(style) = style {
            self.out.style_from(from, style);
        }
        self.gap(2);
    }

    fn indent(&self, depth: usize) -> String {
        "   ".repeat(depth.min(DEEPEST_INDENT))
    }

    fn gap(&mut self, breaks: usize) {
        if !self.after_bullet {
            self.gap = self.gap.max(breaks);
        }
    }

    /// Pays the line breaks owed, and returns where the next text will stand.
    fn here(&mut self) -> usize {
        let owed = std::mem::take(&mut self.gap);
        if !self.out.text.is_empty() {
            let present = self.out.text.chars().rev().take(owed).take_while(|c| *c == '\n').count();
            self.out.text.push_str(&"\n".repeat(owed - present));
        }
        self.out.text.len()
    }

    fn write(&mut self, text: &str) {
        if !text.is_empty() {
            self.here();
            self.out.text.push_str(text);
            self.after_bullet = false;
        }
    }
}
