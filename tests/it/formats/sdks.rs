//! Holds the fakes and our requests against the vendors' own Python SDKs.

use std::process::Command;

use super::*;

/// Two of a provider's models where they take effort in different ways.
const MODELS: [(&str, &str); 7] = [
    ("custom", "first"),
    ("openai", "gpt-6.2-sol"),
    ("openai", "gpt-5.5"),
    ("anthropic", "claude-sonnet-5-5"),
    ("anthropic", "claude-haiku-4-5"),
    ("gemini", "gemini-flash-latest"),
    ("gemini", "gemini-2.5-flash"),
];

#[tokio::test]
#[ignore = "needs the vendors' Python SDKs; run scripts/check_sdks.sh"]
async fn the_official_sdks_agree() {
    let model = Model::start().await;
    model.rule(|call| Some(answer_to(call.said())));
    let mut requests = Vec::new();
    for (provider, name) in MODELS {
        let bodies = bodies_sent(provider, name).await;
        requests.extend(bodies.into_iter().map(|body| json!({"provider": provider, "body": body})));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!(requests).to_string()).unwrap();

    let mut script = Command::new(std::env::var_os("SDK_PYTHON").unwrap_or("python3".into()));
    script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/check_sdks.py")).arg(&model.url).arg(file.path());
    let output = output_of(script).await;
    println!("{}", output.text);
    assert!(output.ok);
    assert_eq!(model.complaints(), Vec::<String>::new());
}

/// The script asks for each by name, and knows what to expect.
fn answer_to(wish: &str) -> Answer {
    let full = thinks("plan").says("Hello, ").says("世界").calls("memory", json!({"content": "茶"}));
    match wish {
        "full" => full.calls("clock", json!({})).using(1200, 900, 75),
        "length" => says("Hel").ending(Some(End::Length)).using(10, 0, 2),
        "filtered" => says("Hel").ending(Some(End::Filtered)).using(10, 0, 2),
        "broken" => says("Hel").then_fails(Trouble::Overloaded),
        "bad key" => fails(Trouble::BadKey),
        "no credit" => fails(Trouble::NoCredit),
        "rate limit" => fails(Trouble::RateLimit(Some(1))),
        "overloaded" => fails(Trouble::Overloaded),
        "overflow" => fails(Trouble::Overflow(4096)),
        _ => fails(Trouble::Invalid),
    }
}

async fn bodies_sent(provider: &str, name: &str) -> Vec<Value> {
    let mut gw = prepared(provider, name).await;
    gw.configure(json!({"model": {"temperature": 0.5}}));
    gw.run().await;
    for effort in ["default", "off", "high"] {
        gw.ask(dm(OWNER, &format!("/reasoning {effort}"))).await;
        gw.model.script([answer_to("full"), remember(effort), says("Noted.")]);
        gw.ask(dm(OWNER, "go")).await;
    }
    // A change of model leaves the history unsigned.
    gw.ask(dm(OWNER, &format!("/model {provider}:other"))).await;
    gw.ask(dm(OWNER, "go")).await;
    let with_images = encode(provider, name, vec![photos()]).body;
    gw.model.calls().into_iter().map(|call| call.body).chain([with_images]).collect()
}
