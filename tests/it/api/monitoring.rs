//! Readiness, metrics and the log.

use super::*;

async fn becomes(api: &Api, path: &str, status: u16) {
    let polling = async {
        while response_to(api.keyless(Method::GET, path)).await.0 != status {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), polling).await.unwrap();
}

#[tokio::test]
async fn it_is_not_ready_while_a_platform_is_deaf() {
    let gw = Gateway::start().await;
    let api = gw.api(&["prometheus", "--role", "monitor"]).await;
    becomes(&api, "/readyz", 200).await;
    gw.telegram.fail(|method, _| (method == "getupdates").then(|| Fault::refuse(502, "Bad Gateway")));
    becomes(&api, "/readyz", 503).await;
    assert_eq!(api.get("/healthz").await.0, 200);
    assert_has(api.get("/metrics").await.1.as_str().unwrap(), &["platform=\"telegram\"} 0\n"]);
    gw.telegram.recover();
    becomes(&api, "/readyz", 200).await;
}

#[tokio::test]
async fn metrics_count_fates_times_queues_tokens_and_cost() {
    let gw = Gateway::start_with(json!({"model": {"price": {"input": 2, "output": 10}}})).await;
    let api = gw.api(&["prometheus", "--role", "monitor"]).await;
    gw.model.script([says("Hi.").using(1000, 0, 100), never()]);
    gw.ask(dm(OWNER, "hello")).await;
    gw.ask(in_group(ANA, "talk")).await;
    gw.ask(dm(STRANGER, "hello")).await;
    gw.telegram.post(dm(ANA, "hello"));
    gw.until("the model is asked", || gw.model.count() == 2).await;
    let page = api.get("/metrics").await.1.as_str().unwrap().replace("profile=\"default\"", "P").replace('"', "");
    assert_has(
        page,
        &[
            "talaria_messages_total{P,fate=answered,stage=agent} 1\n",
            "talaria_messages_total{P,fate=observed,stage=mention} 1\n",
            "talaria_messages_total{P,fate=refused,stage=access} 1\n",
            "talaria_turn_seconds_bucket{P,le=300} 1\n",
            "talaria_model_seconds_count{P,outcome=answered} 1\n",
            "talaria_queue_depth{P,queue=inbox} 1\n",
            "talaria_tokens_total{P,model=custom:first,kind=output} 100\n",
            "talaria_cost_dollars_total{P,model=custom:first} 0.003\n",
        ],
    );
}

#[tokio::test]
async fn one_trace_id_runs_from_message_to_answer_and_text_is_logged_only_on_request() {
    let mut gw = Gateway::prepare().await;
    gw.env.extend([("TALARIA_LOG".into(), "talaria=trace".into()), ("TALARIA_LOG_FORMAT".into(), "json".into())]);
    gw.run().await;
    let api = gw.owners_api().await;
    gw.ask(dm(ANA, "marmalade")).await;
    gw.model.script([calls("todo", json!({}))]);
    let done = api.ask(&api.conversation().await, "marmalade").await.pop().unwrap();
    gw.stop().await;
    let lines: Vec<Value> = gw.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let traced = |trace: &Value| {
        let mut steps = Vec::from_iter(
            lines.iter().filter(|line| line["trace"] == *trace).map(|line| line["message"].as_str().unwrap()),
        );
        steps.sort();
        steps
    };
    assert_eq!(traced(&json!(1)), ["asked the model", "received", "sent", "settled"]);
    assert_eq!(
        traced(&done["trace"]),
        ["asked the model", "asked the model", "received", "running a tool", "sent", "settled"]
    );
    assert_lacks(gw.log(), &["marmalade", &api.key]);

    gw.env.extend([("TALARIA_LOG".into(), "info,text=debug".into()), ("TALARIA_LOG_FORMAT".into(), "text".into())]);
    gw.run().await;
    gw.ask(dm(ANA, &format!("quince {MODEL_KEY}"))).await;
    assert_has(gw.log(), &["message{trace=3}: heard text=\"quince [secret]\"", "said text=\"re: quince"]);
}
