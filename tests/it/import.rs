//! Moving in from other programs.

mod hermes;
mod hermes_homes;
mod openclaw;

use talaria::config::{Home, foreign};

use crate::support::hermes::Source;
use crate::support::*;

async fn import(gw: &Gateway, program: &str, source: &Source) -> String {
    let output = gw.cli(&["import", program, source.path(), "--owner", "telegram:1001"]).await;
    assert!(output.ok, "{}", output.text);
    output.text
}

fn home(gw: &Gateway, profile: &str) -> Home {
    Home::at(gw.root()).named(profile).unwrap()
}

fn config(gw: &Gateway, profile: &str) -> Value {
    foreign::read_yaml(&home(gw, profile).dir().join("config.yaml")).unwrap()
}

fn env(gw: &Gateway, profile: &str) -> Value {
    json!(foreign::read_env(&home(gw, profile).dir().join(".env")).unwrap())
}

fn texts(gw: &Gateway, profile: &str, select: &str) -> Vec<String> {
    let database = rusqlite::Connection::open(home(gw, profile).database()).unwrap();
    database.prepare(select).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Each as `title | audience | user/assistant/tool`, with a star if it is its chat's current one.
fn conversations(gw: &Gateway, profile: &str) -> Vec<String> {
    let count =
        |kind| format!("(SELECT COUNT(*) FROM events WHERE conversation = c.id AND body -> '{kind}' IS NOT NULL)");
    let select = format!(
        "SELECT COALESCE(title, '') || ' | ' || audience || ' | ' || {} || '/' || {} || '/' || {}
            || CASE WHEN id IN (SELECT conversation FROM lanes) THEN ' *' ELSE '' END FROM conversations c ORDER BY id",
        count("said"),
        count("replied"),
        count("tool_answered")
    );
    texts(gw, profile, &select)
}

async fn job(gw: &Gateway, name: &str) -> Value {
    gw.json_lines(&["cron", "list", "--json"]).await.into_iter().find(|job| job["name"] == name).unwrap()
}
