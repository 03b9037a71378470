//! Measuring, shortening and matching text without cutting inside a character.

use std::borrow::Cow;

pub fn utf16_len(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

/// At most `max` characters, the last of them an ellipsis if any were left out.
pub fn excerpt(text: &str, max: usize) -> String {
    if text.chars().nth(max).is_none() {
        return text.to_owned();
    }
    text.chars().take(max.saturating_sub(1)).chain(['…']).collect()
}

/// An excerpt with each run of white space or control characters turned into one space.
pub fn one_line(text: &str, max: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    excerpt(&words.take(max).collect::<Vec<_>>().join(" "), max)
}

/// At most about `max` characters: the start and the end, and between them how much is missing.
pub fn head_and_tail(text: &str, max: usize) -> Cow<'_, str> {
    let length = if text.len() <= max { 0 } else { text.chars().count() };
    if length <= max {
        return text.into();
    }
    let (head, tail) = (max - max / 4, max / 4);
    let (start, end): (String, String) =
        (text.chars().take(head).collect(), text.chars().skip(length - tail).collect());
    format!("{start}\n[… {} characters left out …]\n{end}", length - max).into()
}

/// With the characters that would hide or reorder text spelt out.
pub fn visible(text: &str) -> String {
    let is_invisible = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
            || matches!(c, '\u{e0000}'..='\u{e007f}')
    };
    text.chars().map(|c| if is_invisible(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}

/// A guess that is a little high for prose in most scripts.
pub fn tokens_in(text: &str) -> u32 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    u32::try_from(ascii * 2 / 7 + (text.len() - ascii) / 3 + 1).unwrap_or(u32::MAX)
}

/// `950`, `12.3K`, `4.5M`.
pub fn short_count(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}K", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// Eight letters and digits for people to type, none of which looks like another. It names a request and grants nothing.
pub fn code() -> String {
    std::iter::repeat_with(|| fastrand::choice(b"abcdefghjkmnpqrstuvwxyz23456789"))
        .flatten()
        .take(8)
        .map(|byte| char::from(*byte))
        .collect()
}

/// The candidate that looks most like `word`, if any looks much like it.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&word, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// The ASCII form of a full-width character, which Chinese keyboards type, and a plain space for any wider or narrower one.
pub fn narrow(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        _ if c.is_whitespace() && !c.is_ascii() => ' ',
        _ => c,
    }
}

pub fn narrowed(text: &str) -> String {
    text.chars().map(narrow).collect()
}

/// For comparing what people type: in lower case, and with each character [`narrow`].
pub fn folded(text: &str) -> String {
    text.chars().map(narrow).flat_map(char::to_lowercase).collect()
}

/// What follows a leading `@name` or `＠name`, in any letter case or width, less the spaces, comma or colon after it.
/// None if the text begins otherwise, or with a longer name.
pub fn strip_mention<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let last = narrow(name.chars().next_back()?);
    let mut chars = text.trim_start().strip_prefix(['@', '＠'])?.chars();
    let is_same = |a: char, b: char| narrow(a).to_lowercase().eq(narrow(b).to_lowercase());
    if !name.chars().all(|wanted| chars.next().is_some_and(|found| is_same(found, wanted))) {
        return None;
    }
    let rest = chars.as_str();
    // Chinese may follow a name in Latin letters with no space between.
    let lengthens = |c: char| matches!(c, '_' | '-') || (c.is_alphanumeric() && (c < '\u{e00}' || !last.is_ascii()));
    let is_separator = |c: char| c.is_whitespace() || matches!(narrow(c), ',' | ':');
    (!rest.starts_with(|c| lengthens(narrow(c)))).then(|| rest.trim_start_matches(is_separator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leading_mention_is_stripped_only_if_it_is_the_whole_name() {
        for (text, name, rest) in [
            ("@Ada hello", "ada", Some("hello")),
            ("\u{3000}＠Ａda\u{2005}／help", "Ada", Some("／help")),
            ("@Ada你好", "Ada", Some("你好")),
            ("＠小白，你好", "小白", Some("你好")),
            ("@My\u{a0}Bot", "My Bot", Some("")),
            ("@小白兔 你好", "小白", None),
            ("@Adam hello", "Ada", None),
            ("@Ada_2 hello", "Ada", None),
            ("hello @Ada", "Ada", None),
            ("@Ad", "Ada", None),
            ("@ hello", "", None),
        ] {
            assert_eq!(strip_mention(text, name), rest, "{text}");
        }
    }

    #[test]
    fn caps_count_characters_at_every_byte_offset() {
        for shift in 0..4 {
            let text = "a".repeat(shift) + &"漢😀".repeat(50);
            for max in 1..20 {
                let short = one_line(&text, max);
                assert_eq!(short.chars().count(), max);
                assert!(text.starts_with(short.trim_end_matches('…')));
            }
        }
        assert_eq!(excerpt("漢字", 2), "漢字");
        assert_eq!(one_line(" a\r\n\u{1b}b ", 9), "a b");
    }
}
