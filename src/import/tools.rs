//! Tools that were switched off stay off.

use serde_json::json;

use super::plan::Plan;

/// Ours as patterns, since a rule may not name a tool that is not set up, and the sets and tools that stand for them.
const TOOLS: [(&str, &[&str]); 17] = [
    ("terminal*", &["terminal", "exec", "bash", "group:runtime"]),
    ("process*", &["terminal", "process", "group:runtime"]),
    ("execute_code*", &["code_execution", "group:runtime"]),
    ("read_file*", &["file", "read", "group:fs"]),
    ("search_files*", &["file", "read", "group:fs"]),
    ("write_file*", &["file", "write", "group:fs"]),
    ("patch*", &["file", "edit", "apply_patch", "group:fs"]),
    ("web_search*", &["web", "search", "web_search", "group:web"]),
    ("web_extract*", &["web", "web_fetch", "group:web"]),
    ("memory*", &["memory", "memory_search", "group:memory"]),
    ("session_search*", &["session_search", "sessions_history", "group:sessions"]),
    ("cronjob*", &["cronjob", "cron", "automations", "group:automation"]),
    ("skill_manage*", &["skills", "skill_workshop", "group:agents"]),
    ("image_generate*", &["image_gen", "image_generate", "group:media"]),
    ("text_to_speech*", &["tts", "group:media"]),
    ("delegate_task*", &["delegation", "sessions_spawn", "group:sessions"]),
    ("browser*", &["browser", "group:ui"]),
];

pub fn named(names: &[String]) -> Vec<String> {
    let is_named = |theirs: &[&str]| {
        let means = |name: &String| {
            let name = name.to_lowercase();
            let stem = name.strip_suffix('*');
            theirs.iter().any(|known| stem.map_or(*known == name, |stem| known.starts_with(stem)))
        };
        names.iter().any(means)
    };
    TOOLS.iter().filter(|(_, theirs)| is_named(theirs)).map(|(ours, _)| (*ours).to_owned()).collect()
}

pub fn all_but(names: &[String]) -> Vec<String> {
    let allowed = named(names);
    TOOLS.iter().map(|(ours, _)| (*ours).to_owned()).filter(|ours| !allowed.contains(ours)).collect()
}

/// `names` are the source's, and `more` are ours.
pub fn deny(plan: &mut Plan, names: Vec<String>, more: Vec<String>) {
    let mut denied = more;
    for name in names {
        let server = format!("mcp_servers.{}", name.trim_start_matches("mcp-"));
        match named(std::slice::from_ref(&name)) {
            _ if plan.settings.iter().any(|(key, _)| *key == server) => {
                denied.push(format!("mcp__{}__*", name.trim_start_matches("mcp-")))
            }
            ours if ours.is_empty() => denied.push(format!("{}*", name.replace(':', "_"))),
            ours => denied.extend(ours),
        }
    }
    denied.sort();
    denied.dedup();
    plan.set("permissions.deny", json!([{"tool": denied}]));
}
