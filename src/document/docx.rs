//! Word documents as Markdown: headings, lists, tables and notes.

use std::collections::HashMap;
use std::io;

use roxmltree::{Document, Node};

use super::archive::{self, Archive};
use super::{Unreadable, damaged};

const DEEPEST_LEVEL: usize = 8;

pub fn read(file: &[u8]) -> Result<String, Unreadable> {
    let mut archive = archive::open(file)?;
    // Word on the web gives its main part the second name.
    let main = ["document", "document2"].into_iter().find_map(|name| part(&mut archive, name));
    let main = main.ok_or(Unreadable::Damaged)?;
    let [styles, numbering, footnotes, endnotes] = ["styles", "numbering", "footnotes", "endnotes"]
        .map(|name| part(&mut archive, name).unwrap_or_else(|| "<absent/>".into()));
    let parse = |xml| Document::parse(xml).map_err(damaged);
    let (styles, numbering) = (parse(&styles)?, parse(&numbering)?);
    let mut writer = Writer {
        styles: by_id(styles.root_element(), "style", "styleId"),
        lists: by_id(numbering.root_element(), "num", "numId"),
        list_kinds: by_id(numbering.root_element(), "abstractNum", "abstractNumId"),
        counts: HashMap::new(),
    };
    let mut text = writer.blocks(parse(&main)?.root_element());
    for notes in [parse(&footnotes)?, parse(&endnotes)?] {
        for note in
            notes.root_element().children().filter(|note| note.is_element() && attribute(*note, "type").is_none())
        {
            text += &format!("{}: {}\n", note_mark(note), inline(note).trim());
        }
    }
    Ok(text)
}

fn part(archive: &mut Archive, name: &str) -> Option<String> {
    io::read_to_string(archive.by_name(&format!("word/{name}.xml")).ok()?).ok()
}

struct Writer<'a> {
    styles: HashMap<&'a str, Node<'a, 'a>>,
    lists: HashMap<&'a str, Node<'a, 'a>>,
    list_kinds: HashMap<&'a str, Node<'a, 'a>>,
    /// How many items each list has had at each level.
    counts: HashMap<String, [usize; DEEPEST_LEVEL + 1]>,
}

impl Writer<'_> {
    fn blocks(&mut self, parent: Node) -> String {
        let mut text = String::new();
        for node in parent.children() {
            let block = match node.tag_name().name() {
                "p" => self.paragraph(node),
                "tbl" => table(node),
                _ => self.blocks(node),
            };
            if !block.trim().is_empty() {
                text += block.trim_end();
                text += "\n\n";
            }
        }
        text
    }

    fn paragraph(&mut self, paragraph: Node) -> String {
        let text = inline(paragraph);
        if text.trim().is_empty() {
            return String::new();
        }
        let style = value(paragraph, &["pPr", "pStyle"]).and_then(|id| self.styles.get(id).copied());
        let property = |path: &[&str]| value(paragraph, path).or_else(|| value(style?, path)).map(str::to_owned);
        // A style's id is translated, but its name is not.
        let name = style.and_then(|style| value(style, &["name"])).unwrap_or_default().to_lowercase();
        let rank = match name.strip_prefix("heading ") {
            Some(rank) => rank.parse().ok(),
            None if name == "title" => Some(1),
            None => property(&["pPr", "outlineLvl"])
                .and_then(|level| level.parse::<u8>().ok())
                .map(|level| usize::from(level) + 1),
        };
        let level = property(&["pPr", "numPr", "ilvl"]).and_then(|level| level.parse().ok()).unwrap_or(0);
        let level = DEEPEST_LEVEL.min(level);
        let marker = property(&["pPr", "numPr", "numId"]).and_then(|list| self.marker(list, level)).unwrap_or_default();
        match rank.filter(|rank| (1..=9).contains(rank)) {
            Some(rank) => format!("{} {marker}{}", "#".repeat(rank.min(6)), text.trim()),
            None if marker.is_empty() => text,
            None => format!("{}{marker}{}", "   ".repeat(level), text.trim()),
        }
    }

    fn marker(&mut self, list: String, level: usize) -> Option<String> {
        let kind = self.list_kinds.get(value(*self.lists.get(list.as_str())?, &["abstractNumId"])?)?;
        let definition = named(*kind, "lvl").find(|node| attribute(*node, "ilvl") == Some(&level.to_string()))?;
        if matches!(value(definition, &["numFmt"]), Some("bullet" | "none")) {
            return Some("- ".into());
        }
        let first: u32 = value(definition, &["start"]).and_then(|first| first.parse().ok()).unwrap_or(1);
        let counts = self.counts.entry(list).or_default();
        let number = first as usize + counts[level];
        counts[level] += 1;
        counts[level + 1..].fill(0);
        Some(format!("{number}. "))
    }
}

fn table(table: Node) -> String {
    let rows: Vec<Vec<String>> = within(table, "tr").map(|row| within(row, "tc").flat_map(cells).collect()).collect();
    let rule = vec!["---".to_owned(); rows.iter().map(Vec::len).max().unwrap_or(0)];
    let lines = rows.iter().take(1).chain([&rule]).chain(rows.iter().skip(1));
    lines.map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}

/// A merged cell is followed by empty ones, so that those after it stay under their headings.
fn cells(cell: Node) -> Vec<String> {
    let span: u8 = value(cell, &["tcPr", "gridSpan"]).and_then(|span| span.parse().ok()).unwrap_or(1);
    let mut cells = vec![inline(cell).split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")];
    cells.resize(span.max(1).into(), String::new());
    cells
}

fn inline(parent: Node) -> String {
    let text_of = |node: Node| match node.tag_name().name() {
        "t" => node.text().unwrap_or_default().to_owned(),
        "tab" => "\t".into(),
        "br" | "cr" => "\n".into(),
        "noBreakHyphen" => "-".into(),
        "footnoteReference" | "endnoteReference" => note_mark(node),
        "p" => inline(node) + "\n",
        // Tab stops, tracked removals, and the second copy of a text box that is kept for old readers.
        "pPr" | "del" | "moveFrom" | "Fallback" => String::new(),
        _ => inline(node),
    };
    parent.children().map(text_of).collect()
}

fn note_mark(node: Node) -> String {
    let kind = if node.tag_name().name().starts_with("end") { "e" } else { "" };
    format!("[^{kind}{}]", attribute(node, "id").unwrap_or_default())
}

/// Names are compared without their namespace, which differs between strict and transitional files.
fn named<'a>(parent: Node<'a, 'a>, name: &str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter(move |node| node.tag_name().name() == name)
}

/// As `named`, but also inside the content controls that forms wrap rows and cells in.
fn within<'a>(parent: Node<'a, 'a>, name: &str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter_map(move |child| child.descendants().find(|node| node.tag_name().name() == name))
}

fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

fn value<'a>(node: Node<'a, 'a>, path: &[&str]) -> Option<&'a str> {
    attribute(path.iter().try_fold(node, |node, name| named(node, name).next())?, "val")
}

fn by_id<'a>(parent: Node<'a, 'a>, name: &str, id: &str) -> HashMap<&'a str, Node<'a, 'a>> {
    named(parent, name).filter_map(|node| Some((attribute(node, id)?, node))).collect()
}
