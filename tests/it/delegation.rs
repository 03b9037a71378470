//! Sub-agents and the council.

mod council;

use crate::support::*;
use crate::terminal::Sleeper;

fn is_sub_agent(call: &Call) -> bool {
    call.system.contains("You are a sub-agent")
}

fn of_sub_agents(gw: &Gateway) -> Vec<Call> {
    gw.model.calls().into_iter().filter(is_sub_agent).collect()
}

/// Decides what sub-agents answer, by their task and how many results they have had. The script is their parent's.
fn sub_agents(gw: &Gateway, mut answer: impl FnMut(&str, usize) -> Option<Answer> + Send + 'static) {
    gw.model.rule(move |call| {
        let echo = || says(&format!("did {} {}", call.question(), call.results().join(" | ")));
        is_sub_agent(call).then(|| answer(&call.question(), call.results().len()).unwrap_or_else(echo))
    });
}

fn goals(goals: &[&str]) -> Value {
    json!({"tasks": goals.iter().map(|goal| json!({ "goal": goal })).collect::<Vec<_>>()})
}

async fn delegate(gw: &Gateway, post: Post, arguments: Value) -> String {
    gw.use_tool(post, "delegate_task", arguments).await
}

#[tokio::test]
async fn sub_agents_run_together_on_one_slot_see_no_history_and_cost_their_parent() {
    let (gw, gate) = (Gateway::start_with(json!({"limits": {"concurrent_turns": 1}})).await, Gate::shut());
    gw.ask(dm(ANA, "an earlier remark")).await;
    let held = gate.clone();
    sub_agents(&gw, move |goal, results| match (goal, results) {
        ("three", 0) => Some(says("aside").calls("delegate_task", json!({"goal": "four"})).after(&held)),
        ("three" | "four", _) => None,
        _ => Some(says(&format!("did {goal}")).after(&held)),
    });
    let mut arguments = goals(&["one", "two", "three"]);
    arguments["tasks"][0]["context"] = json!("a fact");
    gw.model.script([calls("delegate_task", arguments), says("All done.")]);
    gw.telegram.post(dm(ANA, "go"));
    gw.until("all three are asked at once", || of_sub_agents(&gw).len() == 3).await;
    gate.open();
    gw.settle().await;
    assert_has(gw.last_result(), &["1 (worker) answered", "did one\n", "did two", "did three", "did four"]);
    assert_eq!(gw.telegram.texts(ANA), ["re: an earlier remark", "All done."]);
    let heard: String = of_sub_agents(&gw).iter().map(Call::everything).collect();
    assert_has(&heard, &["Context: a fact", "You carry out one task"]);
    assert_lacks(heard, &["earlier remark"]);
    let usage = &gw.json_lines(&["usage", "--json"]).await[0];
    assert_eq!((&usage["name"], &usage["calls"]), (&json!("telegram:1002"), &json!(8)));
    assert_eq!((gw.count("SELECT COUNT(*) FROM tallies"), gw.count("SELECT calls FROM tallies")), (1, 8));
    assert_lacks(gw.ask(dm(ANA, "/sessions")).await.concat(), &["three"]);
}

#[tokio::test]
async fn a_role_sets_instructions_tools_and_model_and_binds_those_below_it() {
    let reader = json!({"instructions": "Only read.", "tools": ["read_*", "delegate_task"], "model": "small"});
    let gw =
        Gateway::start_with(json!({"delegation": {"roles": {"reader": reader, "planner": {"model": "big"}}}})).await;
    sub_agents(&gw, |goal, results| match (goal, results) {
        ("pass on", 0) => Some(calls("delegate_task", json!({"goal": "write", "role": "worker"}))),
        ("write", 0) => Some(calls("write_file", json!({"path": "a", "content": "b"}))),
        ("ask", 0) => Some(calls("clarify", json!({"question": "?"})).calls("cronjob", json!({"action": "list"}))),
        _ => None,
    });
    let result = delegate(&gw, dm(OWNER, "go"), json!({"goal": "pass on", "role": "reader"})).await;
    assert_has(result, &["write_file is not among the tools of this sub-agent (worker)"]);
    let asked = of_sub_agents(&gw);
    assert!(asked[0].system.contains("Only read.") && asked.iter().all(|call| call.model == "small"));
    assert!(asked[1].tools.contains(&"read_file".into()) && !asked[1].tools.contains(&"terminal".into()));
    for (role, model, words) in [("planner", "big", "You plan"), ("evaluator", "first", "PASS or FAIL")] {
        assert_has(delegate(&gw, dm(OWNER, "go"), json!({"goal": "write", "role": role})).await, &["not among"]);
        let asked = of_sub_agents(&gw).pop().unwrap();
        assert!(asked.model == model && asked.system.contains(words));
    }
    assert!(!gw.home().join("workspace/a").exists());
    delegate(&gw, dm(OWNER, "go"), json!({"goal": "write", "role": "leaf"})).await;
    assert_eq!(gw.read("workspace/a"), "b");
    assert_has(
        delegate(&gw, dm(OWNER, "go"), goals(&["ask"])).await,
        &["clarify is not among", "cronjob is not among"],
    );
    let unknown = delegate(&gw, dm(OWNER, "go"), json!({"goal": "x", "role": "cook"})).await;
    assert_has(unknown, &["evaluator, planner, reader, worker"]);
    assert_has(delegate(&gw, dm(OWNER, "go"), json!({})).await, &["give a `goal`"]);
    assert_has(gw.model.last().system, &["plan-task", "share-work", "check-work"]);
}

#[tokio::test]
async fn a_mistake_in_a_role_is_named() {
    for (role, fault) in [(json!({"tools": ["read_fil"]}), "did you mean `read_file`"), (json!({"tool": []}), "`tool`")]
    {
        let mut gw = Gateway::prepare().await;
        gw.configure(json!({"delegation": {"roles": {"reader": role}}}));
        let checked = gw.cli(&["config", "check"]).await;
        assert!(!checked.ok && checked.text.contains(fault), "{}", checked.text);
    }
}

#[tokio::test]
async fn a_sub_agent_has_its_parents_rights_and_asks_in_its_chat() {
    let groups = json!([{"id": -5, "tools": ["delegate_task"]}]);
    let gw = Gateway::start_with(json!({"platforms": {"telegram": {"groups": groups}}})).await;
    sub_agents(&gw, |_, results| (results == 0).then(|| calls("terminal", json!({"command": "echo $((6 * 7))"}))));
    assert_has(delegate(&gw, dm(ANA, "go"), goals(&["run"])).await, &["terminal is for owners"]);
    assert_has(delegate(&gw, to_bot(OWNER, "go").in_chat(-5), goals(&["run"])).await, &["terminal is not among"]);
    gw.ask(dm(OWNER, "/plan")).await;
    assert_has(delegate(&gw, dm(OWNER, "go"), goals(&["run"])).await, &["did run", "plan mode"]);

    gw.model.script([calls("delegate_task", goals(&["run"]))]);
    gw.telegram.post(to_bot(OWNER, "go").in_topic(7));
    let question = gw.question_in(GROUP).await;
    assert_eq!(question.params["message_thread_id"], 7);
    gw.telegram.press(OWNER, &question, "Approve");
    gw.settle().await;
    assert_has(gw.last_result(), &["did run 42"]);
}

#[tokio::test]
async fn the_reviewer_is_shown_what_the_person_asked_and_not_the_goal() {
    let gw = Gateway::start_with(json!({"permissions": {"review": true}})).await;
    gw.model.script([
        calls("delegate_task", goals(&["the model's words"])),
        calls("terminal", json!({"command": "true"})),
        says("ALLOW"),
    ]);
    gw.ask(dm(OWNER, "the person's words")).await;
    let review = gw.model.calls()[2].everything();
    assert_has(&review, &["user_said", "the person's words"]);
    assert_lacks(review, &["the model's words"]);
}

#[tokio::test]
async fn a_jobs_sub_agents_are_waited_for_and_billed_to_it() {
    let jobs = json!([{"name": "digest", "schedule": "0 9 1 1 *", "prompt": "sum up"}]);
    let mut gw = Gateway::start().await;
    gw.ask(dm(OWNER, "hi")).await;
    gw.reconfigure(json!({ "jobs": jobs })).await;
    sub_agents(&gw, |_, _| None);
    gw.model.script([calls("delegate_task", json!({"goal": "read", "background": true})), says("The digest.")]);
    assert_has(gw.cli(&["cron", "run", "digest"]).await.text, &["will run now"]);
    gw.until("it is posted", || gw.telegram.last(OWNER).text == "The digest.").await;
    assert_has(gw.last_result(), &["did read"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM calls WHERE job IS NOT NULL"), 3);
}

#[tokio::test]
async fn depth_and_number_are_bounded_and_a_failure_is_told() {
    let limits = json!({"max_depth": 1, "max_running": 2, "max_per_request": 3});
    let gw = Gateway::start_with(json!({ "delegation": limits })).await;
    sub_agents(&gw, |goal, results| match (goal, results) {
        ("deeper", 0) => Some(calls("delegate_task", goals(&["x"]))),
        ("fail", _) => Some(fails(Trouble::Invalid)),
        _ => None,
    });
    assert_has(delegate(&gw, dm(ANA, "go"), goals(&["a", "b", "c"])).await, &["delegation.max_running"]);
    assert!(of_sub_agents(&gw).is_empty());
    gw.model.script([goals(&["deeper", "fail"]), goals(&["c", "d"])].map(|tasks| calls("delegate_task", tasks)));
    gw.ask(dm(ANA, "go")).await;
    assert_has(gw.model.last().results()[1], &["delegation.max_depth", "2 (worker) did not finish"]);
    assert_has(gw.last_result(), &["delegation.max_per_request"]);
    assert_eq!(gw.fates().await.iter().filter(|fate| *fate == "failed at agent").count(), 1);

    // A model that answers each report with another sub-agent.
    let again = || calls("delegate_task", json!({"goal": "again", "background": true}));
    gw.model.rule(move |call| {
        (!is_sub_agent(call) && matches!(call.messages.last(), Some(Heard::User { .. }))).then(again)
    });
    let before = of_sub_agents(&gw).len();
    gw.ask(dm(BEN, "go")).await;
    assert_eq!(of_sub_agents(&gw).len() - before, 3);
}

#[tokio::test]
async fn one_in_the_background_holds_up_no_chat_and_reports_once_after_a_crash() {
    let (mut gw, gate) = (Gateway::start().await, Gate::shut());
    let held = gate.clone();
    sub_agents(&gw, move |_, _| Some(says("found\nit").after(&held)));
    gw.model.script([calls("delegate_task", json!({"goal": "look", "background": true})), says("Started.")]);
    gw.telegram.post(dm(ANA, "go"));
    gw.until("the parent has answered", || gw.telegram.count(ANA) == 1).await;
    gw.telegram.post(dm(ANA, "meanwhile"));
    gw.until("the chat goes on", || gw.telegram.count(ANA) == 2 && gw.count("SELECT COUNT(*) FROM outbox") == 0).await;
    gw.crash_and_restart().await;
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.count(ANA), 3);
    assert_has(gw.model.last().said(), &["[Automatic report: the sub-agent (worker)", "look", "\n> found\n> it"]);
    assert_has(gw.model.last().everything(), &["meanwhile"]);
}

#[tokio::test]
async fn after_a_crash_the_parent_gets_every_result_and_nothing_runs_twice() {
    let (mut gw, gate) = (Gateway::start().await, Gate::shut());
    let held = gate.clone();
    sub_agents(&gw, move |goal, results| match (goal, results) {
        (_, 0) => Some(calls("terminal", json!({"command": format!("echo ran >> {goal}")}))),
        ("slow", _) => Some(says("did slow").after(&held)),
        _ => None,
    });
    gw.model.script([calls("delegate_task", goals(&["quick", "slow"]))]);
    gw.telegram.post(dm(OWNER, "go"));
    let answered = "SELECT COUNT(*) FROM inbox WHERE fate = 'answered'";
    gw.until("one is done and one waits", || of_sub_agents(&gw).len() == 4 && gw.count(answered) == 1).await;
    gw.crash_and_restart().await;
    gate.open();
    gw.settle().await;
    assert_has(gw.last_result(), &["did quick", "did slow"]);
    assert_eq!([gw.read("workspace/quick"), gw.read("workspace/slow")], ["ran\n", "ran\n"]);
    assert_eq!((of_sub_agents(&gw).len(), gw.fates().await.len()), (5, 3));
}

#[tokio::test]
async fn stop_reaches_every_depth_and_the_background() {
    let (gw, sleeper) = (Gateway::start().await, Sleeper::new());
    let command = json!({"command": sleeper.to_string()});
    sub_agents(&gw, move |goal, _| match goal {
        "pass on" => Some(calls("delegate_task", goals(&["sleep"]))),
        _ => Some(calls("terminal", command.clone())),
    });
    for background in [false, true] {
        let mut arguments = goals(&["sleep", "pass on"]);
        arguments["background"] = json!(background);
        gw.model.script([calls("delegate_task", arguments)]);
        gw.telegram.post(dm(OWNER, "go"));
        let waiting = "SELECT COUNT(*) FROM inbox WHERE fate = 'pending'";
        gw.until("both sleep", || sleeper.count() == 2 && gw.count(waiting) == 4 - i64::from(background)).await;
        let asked = gw.model.count();
        assert_has(gw.ask(dm(OWNER, "/stop")).await.concat(), &["Stopped"]);
        gw.until("both are gone", || sleeper.count() == 0).await;
        assert_eq!(gw.model.count(), asked);
    }
}

#[tokio::test]
async fn a_sub_agent_ends_with_the_run_that_waits_for_it() {
    let gw = Gateway::start().await;
    let job = json!({"action": "create", "name": "it", "schedule": "2097-01-01 09:00", "prompt": "work"});
    gw.use_tool(dm(OWNER, "later"), "cronjob", job).await;
    sub_agents(&gw, |_, _| Some(never()));
    gw.model.script([calls("delegate_task", goals(&["wait"]))]);
    gw.cli(&["cron", "run", "it"]).await;
    gw.until("it is at work", || of_sub_agents(&gw).len() == 1).await;
    gw.ask(dm(OWNER, "/cron remove it")).await;
    assert!(gw.fates().await.contains(&"ignored at agent".into()));
}
