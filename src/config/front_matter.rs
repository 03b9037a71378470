//! The YAML at the top of a Markdown file that anyone may have written. It is read as events, so that every scalar
//! stays the text that it was and no alias is expanded: a few kilobytes of those can fill the memory.

use serde_json::{Map, Value};
use yaml_rust2::parser::{Event, Parser};

const FENCE: &str = "---";
const DEEPEST: usize = 16;
const LONGEST: usize = 64 << 10;

type Events<'a> = Parser<std::str::Chars<'a>>;

/// The front matter's text, and what follows it.
pub fn split(text: &str) -> Result<(&str, &str), String> {
    let rest = text.trim_start().strip_prefix(FENCE).ok_or("it must begin with front matter between two --- lines")?;
    let closed = rest.split_once("\n---").or_else(|| rest.split_once(FENCE));
    let (yaml, body) = closed.ok_or("its front matter has no closing --- line")?;
    Ok((yaml, body.trim_start_matches('-').trim()))
}

/// People write `description: Use when: asked`, so a value that is not YAML is taken as plain text.
pub fn parse(yaml: &str) -> Result<Map<String, Value>, String> {
    if yaml.len() > LONGEST {
        return Err("its front matter is longer than 64 KiB".into());
    }
    mapping(yaml).or_else(|fault| {
        let yaml = yaml.replace('\u{a0}', " ");
        let lines: Vec<&str> = yaml.lines().collect();
        let entries = lines.chunk_by(|_, next| !next.starts_with(char::is_alphanumeric));
        let entries = entries.map(|lines| mapping(&lines.join("\n")).ok().or_else(|| as_plain_text(lines)));
        let entries: Option<Vec<_>> = entries.collect();
        entries.map(|entries| entries.into_iter().flatten().collect()).ok_or(format!("its front matter: {fault}"))
    })
}

pub fn join(fields: &Map<String, Value>, body: &str) -> Result<String, String> {
    let yaml = serde_yaml::to_string(fields).map_err(|error| error.to_string())?;
    if yaml.contains(FENCE) {
        return Err("its front matter must not hold ---, which other readers take for its end".into());
    }
    Ok(format!("{FENCE}\n{yaml}{FENCE}\n\n{body}\n"))
}

fn as_plain_text(lines: &[&str]) -> Option<Map<String, Value>> {
    let (first, more) = lines.split_first()?;
    let (key, value) =
        first.split_once(':').filter(|(key, value)| key == &"description" || !value.trim().is_empty())?;
    let lines: Vec<&str> = [value].iter().chain(more).map(|line| line.trim()).collect();
    Some(Map::from_iter([(key.trim().to_owned(), lines.join(" ").trim().into())]))
}

fn mapping(yaml: &str) -> Result<Map<String, Value>, String> {
    let mut events = Parser::new_from_str(yaml);
    let Some(value) = node(&mut events, 0)? else { return Ok(Map::new()) };
    match (value, node(&mut events, 0)?) {
        (Value::Object(fields), None) => Ok(fields),
        _ => Err("expected lines such as `name: value`".into()),
    }
}

/// None at the end of a list, a mapping or the text.
fn node(events: &mut Events, depth: usize) -> Result<Option<Value>, String> {
    loop {
        let (event, at) = events.next_token().map_err(|error| error.to_string())?;
        let mut inner =
            || -> Result<Vec<Value>, String> { std::iter::from_fn(|| node(events, depth + 1).transpose()).collect() };
        return Ok(Some(match event {
            _ if depth > DEEPEST => return Err(format!("line {} is nested too deeply", at.line())),
            Event::Alias(_) => return Err(format!("line {} has an alias; write the value out", at.line())),
            Event::Scalar(text, ..) => text.into(),
            Event::SequenceStart(..) => inner()?.into(),
            Event::MappingStart(..) => {
                let mut items = inner()?.into_iter();
                let pair = || Some((items.next()?.as_str().unwrap_or_default().to_owned(), items.next()?));
                Value::Object(std::iter::from_fn(pair).collect())
            }
            Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd => return Ok(None),
            _ => continue,
        }));
    }
}
