//! What Slack's apps show of a message, and what Slack refuses in one.

use super::{Seen, Value};

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn buttons(blocks: &Value) -> impl Iterator<Item = &Value> {
    items(blocks).filter(|block| block["type"] == "actions").flat_map(|block| items(&block["elements"]))
}

pub fn shown(message: &Value) -> Result<Seen, &'static str> {
    let text = message["text"].as_str().filter(|text| !text.is_empty()).ok_or("no_text")?;
    if text.len() > 4000 {
        return Err("msg_too_long");
    }
    let mut seen = Seen::new("", if message["blocks"].is_null() { text } else { "" });
    // An edit is parsed as a person's typing is, unless it says otherwise.
    let finds_names = message["link_names"] == "true" || (message["ts"].is_string() && message["parse"] != "none");
    let is_called =
        |name: &&str| text.contains(&format!("<!{name}")) || (finds_names && text.contains(&format!("@{name}")));
    seen.pings_everyone = ["channel", "here", "everyone", "subteam"].iter().any(is_called);
    let rich = items(&message["blocks"]).filter(|block| block["type"] == "rich_text");
    for container in rich.flat_map(|block| items(&block["elements"])) {
        for element in container["elements"].as_array().filter(|all| !all.is_empty()).ok_or("invalid_blocks")? {
            let text = element["text"].as_str().filter(|text| !text.is_empty()).ok_or("invalid_blocks")?;
            seen.text += text;
            if container["type"] == "rich_text_preformatted" || element["style"]["code"] == true {
                seen.code.push(text.into());
            }
        }
        seen.text.push('\n');
    }
    for button in buttons(&message["blocks"]) {
        let label = button["text"]["text"].as_str().filter(|label| label.chars().count() <= 75);
        seen.buttons.push(label.ok_or("invalid_blocks")?.into());
    }
    Ok(Seen { text: seen.text.trim_end().into(), ..seen })
}
