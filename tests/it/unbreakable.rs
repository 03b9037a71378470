//! Whatever happens to a conversation, every request stays valid under its vendor's rules and the next `hi` works.
//! The scripted model checks each request, and the harness fails a test in which it had a complaint.

use fastrand::Rng;

use crate::amendments::{edit, recall};
use crate::support::*;

const ROUNDS: usize = 80;
const REVISIONS: [&str; 9] = [
    "/undo",
    "/undo 3",
    "/retry",
    "/branch",
    "/resume 1",
    "/personality noir",
    "/queue @file:none",
    "/steer left",
    "/background tea",
];

fn providers() -> Vec<&'static str> {
    FORMATS.into_iter().chain(["deepseek", "mistral"]).collect()
}

fn words(random: &mut Rng) -> String {
    let length = if random.u8(..6) == 0 { 600 } else { 5 };
    (0..length).map(|_| random.choice(["tea ", "漢字 ", "😀 ", "<b> ", "\"x\" "]).unwrap()).collect()
}

fn any_answer(random: &mut Rng) -> Answer {
    let start = if random.bool() { thinks("Let me see.") } else { blank() };
    let note = json!({"content": words(random)});
    match random.u8(..16) {
        0..=2 => start.calls("memory", note),
        3 => start.says(&words(random)).calls("memory", note).calls("read_result", json!({"id": "x"})),
        4 => start
            .calls("memory", json!({"action": "remove", "old_text": "tea tea tea 😀"}))
            .calls("no such.tool", json!({})),
        5 => start.calls("memory", note).calls_with_text("memory", r#"{"content": "cu"#).ending(Some(End::Length)),
        6 => start.says(&format!("<tool_call>{}</tool_call>", json!({"name": "memory", "arguments": note}))),
        7 => start.says("<tool_call>{\"name\": "),
        8 => start.says(" \n").calls("read_result", json!({"id": 5})),
        9 => start,
        10 => fails(Trouble::Overflow(random.u32(2000..5000))),
        11 => fails(random.choice([Trouble::Invalid, Trouble::NoCredit]).unwrap()),
        12 => start.says("Well").ending(random.choice([Some(End::Filtered), Some(End::Length)]).unwrap()),
        13 if random.u8(..4) == 0 => start.calls("memory", note).ending(None),
        _ => start.says(&words(random)),
    }
}

async fn torment(seed: u64) -> Vec<Call> {
    let (mut gw, mut random) = (Gateway::prepare().await, Rng::with_seed(seed));
    let model = |provider: &str| {
        let mut model = gw.model.settings(&format!("{provider}-model"));
        merge(&mut model, json!({"provider": provider, "context_length": 6000}));
        model
    };
    gw.configure(json!({"model": model("custom"), "fallback_models": providers().into_iter().skip(1).map(model).collect::<Value>()}));
    gw.run().await;

    let mut asked = Vec::new();
    for _ in 0..ROUNDS {
        gw.model.recover();
        gw.model.script(
            std::iter::repeat_with({
                let mut random = random.fork();
                move || any_answer(&mut random)
            })
            .take(random.usize(..5)),
        );
        let question = dm(OWNER, &words(&mut random));
        match random.u8(..17) {
            0..=2 => drop(gw.ask(dm(OWNER, &format!("/model {}-model", random.choice(providers()).unwrap()))).await),
            3 => drop(
                gw.ask(dm(OWNER, random.choice(["/compress", "/reasoning high", "/reasoning off"]).unwrap())).await,
            ),
            4..=6 => interrupt(&mut gw, question, &mut random).await,
            7..=9 => drop(gw.ask(dm(OWNER, random.choice(REVISIONS).unwrap())).await),
            10 => random.choice(&asked).into_iter().for_each(|earlier| edit(&gw, earlier, dm(OWNER, "edited"))),
            11 if !asked.is_empty() => recall(&mut gw, &asked.swap_remove(random.usize(..asked.len()))).await,
            _ => asked.push(gw.telegram.post(question)),
        }
        gw.settle().await;
    }
    gw.model.recover();
    gw.restart().await;
    assert!(gw.ask(dm(OWNER, "hi")).await.last().unwrap().ends_with("hi"), "seed {seed}");
    gw.model.calls()
}

/// Lets a turn run until its script is used up, and then stops, kills or steers it.
async fn interrupt(gw: &mut Gateway, question: Post, random: &mut Rng) {
    let gate = Gate::shut();
    gw.model.script([thinks("Nearly.").calls("read_result", json!({"id": "y"})).after(&gate)]);
    gw.telegram.post(question);
    gw.received().await;
    gw.until("the turn hangs or ends", || {
        gw.model.script_is_used_up() || gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'pending'") == 0
    })
    .await;
    match random.u8(..3) {
        0 => drop(gw.telegram.post(dm(OWNER, "/stop"))),
        1 => gw.crash_and_restart().await,
        _ => drop(gw.telegram.post(dm(OWNER, "and also this"))),
    }
    gw.received().await;
    gate.open();
    gw.settle().await;
}

#[tokio::test]
async fn stops_crashes_switches_overflows_and_malformed_replies_break_nothing() {
    let seeds = std::env::var("TALARIA_TEST_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let mut calls = Vec::new();
    for batch in Vec::from_iter(0..seeds).chunks(6) {
        calls.extend(futures_util::future::join_all(batch.iter().copied().map(torment)).await.concat());
    }
    // The run must have reached what it claims to test.
    for provider in providers() {
        let theirs: Vec<_> = calls.iter().filter(|call| call.model == format!("{provider}-model")).collect();
        assert!(theirs.iter().any(|call| !call.results().is_empty()), "{provider} was sent no tool result");
    }
    assert!(calls.iter().any(Call::is_summary));
    assert!(calls.iter().any(|call| call.everything().contains("stopped that request")));
    assert!(
        calls
            .iter()
            .flat_map(|call| &call.messages)
            .any(|heard| matches!(heard, Heard::Assistant { reasoning, .. } if !reasoning.is_empty()))
    );
}
