//! Finds tool calls that a model has written as text, in the notations that small models learn.

use serde_json::{Map, Value};

use super::calls::lenient_json;
use crate::message::{Reply, ToolCall, ToolSpec};

/// What opens a call, and what closes it if the text does not simply end.
pub const MARKS: &[(&str, &str)] = &[
    ("<tool_call>", "</tool_call>"),
    ("<function=", "</function>"),
    ("[TOOL_CALLS]", "[/TOOL_CALLS]"),
    ("<|python_tag|>", "<|eom_id|>"),
];

/// The text holds what is plainly meant as a call, and it cannot be read.
#[derive(Debug)]
pub struct Garbled;

/// Moves calls from a reply's text to its calls. Native calls win, since a model that makes both repeats itself.
pub fn calls_in_text(reply: &mut Reply, tools: &[ToolSpec]) -> Result<(), Garbled> {
    let (mut words, mut calls, mut rest) = (String::new(), Vec::new(), reply.text.as_str());
    while let Some((before, (opening, closing), after)) = next_mark(rest) {
        let (body, after) = after.split_once(closing).unwrap_or((after, ""));
        let found = if opening == "<function=" {
            xml_call(body, tools).map(|call| vec![call])
        } else {
            marked_calls(body, tools)
        };
        calls.extend(found.or_else(|| (!reply.calls.is_empty()).then(Vec::new)).ok_or(Garbled)?);
        words.push_str(before);
        rest = after;
    }
    match unmarked_calls(rest, tools).filter(|_| calls.is_empty()) {
        Some((before, found)) => (words, calls) = (words + before, found),
        None => words.push_str(rest),
    }
    reply.text = words;
    if reply.calls.is_empty() {
        reply.calls = calls;
    }
    Ok(())
}

/// A mark inside code, or with no call after it, is being talked about and not used.
fn next_mark(text: &str) -> Option<(&str, (&'static str, &'static str), &str)> {
    let (mut in_code, mut previous) = (false, ' ');
    text.char_indices().find_map(|(at, c)| {
        in_code ^= c == '`' && previous != '`';
        previous = c;
        let (before, rest) = text.split_at_checked(at).filter(|_| !in_code && matches!(c, '<' | '['))?;
        let (mark, after) = MARKS.iter().find_map(|mark| Some((*mark, rest.strip_prefix(mark.0)?)))?;
        let after_a_name = after.trim_start().trim_start_matches(is_in_name);
        let could_be_a_call = after_a_name.is_empty()
            || after_a_name.starts_with(['{', '[', '<', '>'])
            || after_a_name.starts_with("```");
        could_be_a_call.then_some((before, mark, after))
    })
}

fn marked_calls(body: &str, tools: &[ToolSpec]) -> Option<Vec<ToolCall>> {
    if body.contains("<function=") {
        return body
            .split("<function=")
            .skip(1)
            .map(|call| xml_call(call.split("</function>").next()?, tools))
            .collect();
    }
    let one_or_more = |piece: &str| json_calls(piece).or_else(|| Some(vec![named_call(piece)?]));
    Some(body.split("[TOOL_CALLS]").map(one_or_more).collect::<Option<Vec<_>>>()?.concat())
}

/// JSON that is the whole reply or its closing code block, or a closing `name[ARGS]{...}`. With no mark to go by,
/// these count only if they name real tools.
fn unmarked_calls<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(&'a str, Vec<ToolCall>)> {
    let whole = || Some(("", json_calls(text)?));
    let fenced = || {
        let (before, block) = text.trim_end().strip_suffix("```")?.rsplit_once("```")?;
        Some((before, json_calls(block)?))
    };
    let rehearsed = || {
        let before = text.split_once("[ARGS]")?.0.trim_end_matches(is_in_name);
        Some((before, vec![named_call(text.get(before.len()..)?)?]))
    };
    let are_real =
        |(_, calls): &(&str, Vec<ToolCall>)| calls.iter().all(|call| tools.iter().any(|tool| tool.name == call.name));
    whole().or_else(fenced).or_else(rehearsed).filter(are_real)
}

fn json_calls(text: &str) -> Option<Vec<ToolCall>> {
    let one = |object: &Value| {
        let object = object.get("function").filter(|inner| inner.is_object()).unwrap_or(object);
        let name = ["name", "tool", "function"].iter().find_map(|key| object[key].as_str())?;
        let arguments = ["arguments", "parameters", "args", "input"].iter().find_map(|key| object.get(key));
        // A tool's definition has a name and parameters too.
        let is_call = object.get("description").is_none() && (arguments.is_some() || object.as_object()?.len() == 1);
        is_call.then(|| call(name, arguments.map(Value::to_string).unwrap_or_default()))
    };
    match lenient_json(text)? {
        Value::Array(objects) if !objects.is_empty() => objects.iter().map(one).collect(),
        object => Some(vec![one(&object)?]),
    }
}

/// `name[ARGS]{...}` or `name{...}`.
fn named_call(text: &str) -> Option<ToolCall> {
    let text = text.trim();
    let (name, arguments) =
        text.split_at_checked(text.find(|c| !is_in_name(c))?).filter(|(name, _)| !name.is_empty())?;
    Some(call(name, lenient_json(arguments.trim_start_matches("[ARGS]"))?.to_string()))
}

/// What follows `<function=`: `name><parameter=key>value</parameter>`, or `name>{...}`.
fn xml_call(text: &str, tools: &[ToolSpec]) -> Option<ToolCall> {
    let (name, body) = text.split_once('>')?;
    if body.trim_start().starts_with('{') {
        return Some(call(name, lenient_json(body)?.to_string()));
    }
    let schema =
        tools.iter().find(|tool| tool.name == name).map_or(&Value::Null, |tool| &tool.parameters["properties"]);
    let parameter = |piece: &str| {
        let (key, value) = piece.split_once("</parameter>")?.0.split_once('>')?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        let value = value.strip_suffix('\n').unwrap_or(value);
        let typed = Some(value).filter(|_| schema[key]["type"] != "string").and_then(lenient_json);
        Some((key.to_owned(), typed.unwrap_or_else(|| value.into())))
    };
    let arguments: Map<String, Value> = body.split("<parameter=").skip(1).map(parameter).collect::<Option<_>>()?;
    Some(call(name, Value::Object(arguments).to_string()))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn call(name: &str, arguments: String) -> ToolCall {
    ToolCall { name: name.to_owned(), arguments, ..ToolCall::default() }
}
