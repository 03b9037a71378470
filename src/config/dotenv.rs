//! The `.env` format.
//!
//! Left alone, dotenvy expands `$` from the process environment, lets an apostrophe swallow the lines after it, and
//! quotes values in its errors. So entries are split here, and it decodes one double-quoted value at a time.

use std::ops::Range;

pub struct Entry {
    pub key: String,
    pub value: String,
    /// Counted from zero.
    pub lines: Range<usize>,
}

/// Names a line and never its content, which is likely a secret.
#[derive(Debug, PartialEq)]
pub struct BadLine {
    pub number: usize,
    pub fix: &'static str,
}

pub fn parse(text: &str) -> Result<Vec<Entry>, BadLine> {
    let mut entries = Vec::new();
    let mut lines = text.lines().enumerate();
    while let Some((first, line)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let bad = |fix| BadLine { number: first + 1, fix };
        let (key, raw) = line.split_once('=').ok_or(bad("write it as NAME=value"))?;
        let key = key.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(key).trim();
        if !is_name(key) {
            return Err(bad("use only letters, digits and _ in the name before ="));
        }
        let (mut raw, mut last) = (raw.to_owned(), first);
        let value = loop {
            if let Some(value) = decode(&raw).map_err(bad)? {
                break value;
            }
            let (number, more) = lines.next().ok_or(bad("close the quotation mark"))?;
            raw.extend(["\n", more]);
            last = number;
        };
        entries.push(Entry { key: key.to_owned(), value, lines: first..last + 1 });
    }
    Ok(entries)
}

pub fn is_name(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn line(key: &str, value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "-_:.,/+=".contains(c)) {
        return format!("{key}={value}");
    }
    format!("{key}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// `None` while a quotation is still open.
fn decode(raw: &str) -> Result<Option<String>, &'static str> {
    let mut chars = raw.trim_start().chars();
    let quoted = match chars.next() {
        Some('"') => double_quoted(&mut chars)?,
        Some('\'') => chars.as_str().split_once('\'').map(|(value, rest)| (value.to_owned(), rest)),
        Some('“' | '‘' | '„') => return Err("replace the curly quotation marks with straight ones"),
        _ => {
            let comment = [" #", "\t#"].iter().filter_map(|mark| raw.find(mark)).min();
            return Ok(Some(comment.and_then(|at| raw.get(..at)).unwrap_or(raw).trim().to_owned()));
        }
    };
    match quoted {
        Some((_, rest)) if !rest.trim().is_empty() && !rest.trim().starts_with('#') => {
            Err("remove what follows the closing quotation mark")
        }
        quoted => Ok(quoted.map(|(value, _)| value)),
    }
}

fn double_quoted<'a>(chars: &mut std::str::Chars<'a>) -> Result<Option<(String, &'a str)>, &'static str> {
    let mut entry = String::from("V=\"");
    while let Some(c) = chars.next() {
        match c {
            '"' => {
                entry.push('"');
                let decoded = dotenvy::from_read_iter(entry.as_bytes()).next().and_then(Result::ok);
                return Ok(Some((decoded.ok_or("put the value in single quotation marks")?.1, chars.as_str())));
            }
            '\\' if chars.as_str().starts_with(['"', '\\', '$', 'n']) => {
                entry.extend([c].into_iter().chain(chars.next()))
            }
            '\\' | '$' => entry.extend(['\\', c]),
            '\n' => entry.push_str("\\n"),
            _ => entry.push(c),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_what_their_author_meant() {
        let cases = [
            ("A=x#y", "x#y"),
            ("A=#y", "#y"),
            ("A=z  # note", "z"),
            ("A= # note", ""),
            (r#"A="p\"q""#, "p\"q"),
            ("export A = 'it $is' # note", "it $is"),
            ("A=pa$word1", "pa$word1"),
            ("A=\"${PATH}\"", "${PATH}"),
            (r#"A={"k":"v"}"#, r#"{"k":"v"}"#),
            ("A=ab cd", "ab cd"),
            (r#"A="C:\Users""#, r"C:\Users"),
            ("A=it's", "it's"),
            ("A=\"two\nlines\"", "two\nlines"),
            ("A=\"\"", ""),
        ];
        for (text, value) in cases {
            let entries = parse(&format!("{text}\n\nB=after")).unwrap();
            let values: Vec<_> = entries.iter().map(|entry| (entry.key.as_str(), entry.value.as_str())).collect();
            assert_eq!(values, [("A", value), ("B", "after")], "{text}");
            assert_eq!(parse(&line("A", value)).unwrap()[0].value, value);
        }
    }

    #[test]
    fn a_bad_line_is_named_by_its_number() {
        for text in ["sk-secret", "A: b=c", "A=\"open", "A='x' y", "A=“x”"] {
            assert_eq!(parse(&format!("# note\n{text}\nB=1")).err().map(|bad| bad.number), Some(2), "{text}");
        }
    }
}
