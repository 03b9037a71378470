//! Holds the API against other people's clients and validators.

use std::process::Command;

use super::*;

#[tokio::test]
#[ignore = "needs the openai package and two validators; run .ci/clients"]
async fn the_official_sdk_chats_and_the_documents_are_valid() {
    let gw = Gateway::start().await;
    let api = gw.owners_api().await;
    gw.model.rule(|call| match call.question().as_str() {
        "greet" => Some(says("Hello, ").says("世界").using(1200, 900, 75)),
        "break" => Some(fails(Trouble::Invalid)),
        _ => None,
    });
    let mut script = Command::new(std::env::var_os("SDK_PYTHON").unwrap_or("python3".into()));
    script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/check_api.py")).arg(&api.url).arg(base64(samples::png()));
    script.env("OPENAI_API_KEY", &api.key).env("NO_PROXY", "127.0.0.1");
    let output = output_of(script).await;
    assert!(output.ok, "{}", output.text);

    let calls = gw.model.calls();
    assert!(calls[1].extends(&calls[0]) && calls[2].extends(&calls[1]));
    assert!(matches!(calls[2].messages.last(), Some(Heard::User { images: 1, .. })));
    assert_eq!(calls.iter().filter(|call| call.question() == "break").count(), 2, "the SDK repeated a failed turn");
}
