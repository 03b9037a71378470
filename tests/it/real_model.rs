//! A real model through the daemon. docs/testing.md says how to run it.

use crate::support::*;

#[tokio::test]
#[ignore = "needs a model server at TALARIA_TEST_MODEL_URL"]
async fn a_real_model_answers_and_uses_a_tool() {
    let variable = |name: &str| std::env::var(format!("TALARIA_TEST_MODEL_{name}")).ok();
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"model": {
        "provider": variable("PROVIDER").unwrap_or("llamacpp".into()),
        "name": variable("NAME").unwrap_or("default".into()),
        "base_url": variable("URL").expect("set TALARIA_TEST_MODEL_URL"),
        "context_length": null,
        "max_output_tokens": 200,
        "temperature": 0,
    }}));
    gw.add_secret("MODEL_API_KEY", &variable("KEY").unwrap_or("none".into()));
    gw.run().await;

    let ask = async |text: &str| {
        let before = gw.telegram.count(OWNER);
        gw.telegram.post(dm(OWNER, text));
        gw.received().await;
        // The daemon gives up on a silent model by itself, and a slow one needs longer than the harness waits.
        while gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'pending'") > 0 {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
        gw.settle().await;
        let replies = gw.telegram.texts(OWNER).split_off(before).join("\n");
        println!("> {text}\n{replies}\n");
        replies.to_lowercase()
    };
    assert_has(ask("Use the memory tool to add this fact: my cat is called Miso.").await, &["remembered", "miso"]);
    ask("/new").await;
    assert_has(ask("What is my cat called?").await, &["miso"]);
    assert_has(ask("What is the capital of France?").await, &["paris"]);
    assert_eq!(gw.fates().await.last().unwrap(), "answered at agent");
    println!("{}", gw.cli(&["usage", "--by", "model"]).await.text);
}
