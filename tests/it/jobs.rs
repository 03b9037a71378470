//! Jobs fire once, on time and in the right chat. The clock is injected by ticking the store at dates in 2097, which
//! the daemon's own clock leaves alone.

use jiff::Timestamp;
use talaria::config::{Home, JobDraft};
use talaria::daemon::{self, Parts};
use talaria::job::{Action, Author};

use crate::support::*;

fn parts(gw: &Gateway) -> Parts {
    Parts::of(&daemon::load(&Home::at(gw.home())).unwrap()).unwrap()
}

fn at(time: &str) -> Timestamp {
    format!("2097-{time}Z").parse().unwrap()
}

async fn create_at(gw: &Gateway, time: &str, draft: Value) {
    let (parts, draft): (_, JobDraft) = (parts(gw), serde_json::from_value(draft).unwrap());
    let done = parts.jobs.act(Action::Create, "", &draft, &Author::local(parts.owners.local()), at(time)).await;
    parts.store.apply(done.unwrap().changes).await.unwrap();
}

/// The runs are left stored and unrouted, as by a crash, for the next start to take up.
async fn tick(gw: &mut Gateway, time: &str) {
    gw.stop().await;
    parts(gw).jobs.tick(at(time)).await.unwrap();
    gw.run().await;
    all_closed(gw).await;
}

async fn all_closed(gw: &Gateway) {
    let open = "SELECT (SELECT COUNT(*) FROM runs WHERE outcome IS NULL) + (SELECT COUNT(*) FROM jobs WHERE is_wanted)";
    gw.until("every run is closed", || gw.count(open) == 0).await;
    gw.settle().await;
}

pub async fn run_now(gw: &Gateway, name: &str) {
    assert_has(gw.cli(&["cron", "run", name]).await.text, &["will run now"]);
    all_closed(gw).await;
}

async fn outcomes(gw: &Gateway, name: &str) -> Vec<String> {
    let runs = gw.json_lines(&["cron", "runs", name, "--json"]).await;
    runs.iter().map(|run| run["outcome"].as_str().unwrap().to_owned()).collect()
}

pub async fn create(gw: &Gateway, post: Post, mut job: Value) -> String {
    let mut arguments = json!({"action": "create", "name": "it", "schedule": "2097-01-01 09:00"});
    merge(&mut arguments, job.take());
    gw.use_tool(post, "cronjob", arguments).await
}

#[tokio::test]
async fn f48_a_reminder_returns_to_its_topic_costs_nothing_and_can_be_discussed() {
    let gw = Gateway::start().await;
    let saved =
        create(&gw, to_bot(ANA, "remind us").in_topic(23), json!({"schedule": "2s", "message": "*Tea* time"})).await;
    assert_has(saved, &["Saved", "runs once"]);
    gw.ask(to_bot(BEN, "elsewhere").in_topic(5)).await;
    let reminder = gw.question_in(GROUP).await;
    assert_eq!((reminder.text.as_str(), &reminder.params["message_thread_id"]), ("*Tea* time", &json!(23)));
    assert!(reminder.params["reply_parameters"].is_null() && gw.model.count() == 3);

    gw.ask(to_bot(BEN, "tell me more").in_topic(23)).await;
    assert_has(gw.model.last().everything(), &["you, from the job", "*Tea* time"]);
    gw.telegram.press(BEN, &reminder, "Snooze");
    gw.settle().await;
    let snoozed = gw.json_lines(&["cron", "list", "--json"]).await;
    assert_eq!(
        (snoozed.len(), &snoozed[0]["schedule"], &snoozed[0]["to"]),
        (1, &json!("10m"), &json!([format!("telegram:{GROUP}:23")]))
    );
    assert!(gw.telegram.sent(GROUP).iter().all(|sent| sent.buttons().count() == 0));
}

#[tokio::test]
async fn f45_local_times_hold_across_both_changeovers() {
    // Berlin's clocks go forward on 31 March 2097 and back on 27 October.
    for (from, until, expected) in [
        (
            "03-29T12:00",
            "04-01T12:00",
            ["03-30T01:30", "03-30T08:00", "03-31T01:00", "03-31T07:00", "04-01T00:30", "04-01T07:00"],
        ),
        (
            "10-25T12:00",
            "10-28T12:00",
            ["10-26T00:30", "10-26T07:00", "10-27T00:30", "10-27T08:00", "10-28T01:30", "10-28T08:00"],
        ),
    ] {
        let mut gw = Gateway::prepare().await;
        gw.configure(json!({"timezone": "Europe/Berlin"}));
        for schedule in ["every day at 9", "30 2 * * *"] {
            create_at(&gw, from, json!({"schedule": schedule, "message": "now"})).await;
        }
        let (parts, mut fired) = (parts(&gw), Vec::new());
        for now in at(from).series(jiff::Span::new().minutes(30)).take_while(|now| *now < at(until)) {
            fired.extend(parts.jobs.tick(now).await.unwrap().iter().map(|_| now));
            gw.database().execute("UPDATE inbox SET fate = 'answered'", []).unwrap();
        }
        assert_eq!(fired, expected.map(at));
    }
}

#[tokio::test]
async fn f46_missed_runs_make_one_late_run_or_a_record_and_a_clock_set_back_repeats_none() {
    let mut gw = Gateway::start_with(json!({"timezone": "UTC"})).await;
    create_at(&gw, "01-01T00:00", json!({"name": "late", "schedule": "@hourly", "message": "ding"})).await;
    create_at(
        &gw,
        "01-01T00:00",
        json!({"name": "strict", "schedule": "@hourly", "message": "dong", "if_missed": "skip"}),
    )
    .await;
    for time in ["01-03T10:30", "01-03T10:00", "01-01T01:00"] {
        tick(&mut gw, time).await;
    }
    assert_eq!(gw.telegram.texts(OWNER), ["ding\n\n(Late: this was due on Tue 1 Jan 2097 at 01:00.)"]);
    tick(&mut gw, "01-03T11:00").await;
    assert_eq!(gw.telegram.count(OWNER), 3);
    assert_eq!(outcomes(&gw, "strict").await, ["skipped", "delivered"]);
    assert_eq!(gw.model.count(), 0);
}

#[tokio::test]
async fn f47_a_slow_run_is_not_overlapped_and_a_crash_resumes_it() {
    let (mut gw, gate) = (Gateway::start().await, Gate::shut());
    create_at(&gw, "01-01T00:00", json!({"name": "it", "schedule": "every 1h", "prompt": "work"})).await;
    gw.model.script([
        calls("memory", json!({"content": "Half done."})).says("interim"),
        never(),
        says("result").after(&gate),
    ]);
    gw.cli(&["cron", "run", "it"]).await;
    gw.until("the second step", || gw.model.count() == 2).await;
    assert!(parts(&gw).jobs.tick(at("01-01T01:00")).await.unwrap().is_empty());
    gw.crash_and_restart().await;
    gate.open();
    all_closed(&gw).await;
    let texts = gw.telegram.texts(OWNER);
    assert!(texts.last().unwrap() == "result" && !texts.contains(&"interim".into()), "{texts:?}");
    assert_eq!((gw.count("SELECT COUNT(*) FROM notes"), gw.model.count()), (1, 3));
    assert_eq!(outcomes(&gw, "it").await, ["delivered", "skipped"]);
}

#[tokio::test]
async fn f47_a_single_run_that_fails_is_reported_and_never_fires_again() {
    let mut gw = Gateway::start().await;
    create(&gw, dm(ANA, "later"), json!({"prompt": "work"})).await;
    gw.model.rule(|_| Some(fails(Trouble::Invalid)));
    tick(&mut gw, "01-02T00:00").await;
    tick(&mut gw, "01-03T00:00").await;
    assert_eq!(outcomes(&gw, "it").await, ["failed"]);
    assert_has(gw.telegram.last(ANA).text, &["The job “it”", "failed", "would not accept"]);
}

#[tokio::test]
async fn f35_f36_a_job_that_loops_or_keeps_failing_is_paused_and_its_creator_told_once() {
    let mut gw = Gateway::start_with(json!({"limits": {"steps_per_turn": 3}})).await;
    create(&gw, dm(ANA, "daily"), json!({"schedule": "0 9 1 1 *", "prompt": "work"})).await;
    let before = gw.telegram.count(ANA);
    gw.model.rule(|call| Some(calls("tool_search", json!({"query": format!("n{}", call.number)}))));
    run_now(&gw, "it").await;
    gw.model.rule(|_| Some(fails(Trouble::NoCredit)));
    run_now(&gw, "it").await;
    run_now(&gw, "it").await;
    tick(&mut gw, "06-01T00:00").await;
    let told = gw.telegram.texts(ANA).split_off(before);
    assert!(told.len() == 2 && told[0].contains("too many steps") && told[1].contains("paused"), "{told:?}");
    assert_eq!(outcomes(&gw, "it").await, ["failed"; 3]);
    assert_has(gw.ask(dm(ANA, "/cron resume it")).await.concat(), &["Resumed", "1 Jan"]);
}

#[tokio::test]
async fn history_has_the_cost_and_a_failed_delivery_and_a_job_has_a_budget() {
    let price = json!({"input": 10, "output": 100});
    let mut gw = Gateway::start_with(json!({"model": {"price": price}})).await;
    create(&gw, to_bot(ANA, "digest"), json!({"prompt": "Since {previous}?"})).await;
    gw.model.script([says("first \"news\"").using(1000, 0, 100), says("[SILENT]").using(2000, 0, 0), says("lost")]);
    run_now(&gw, "it").await;
    run_now(&gw, "it").await;
    assert_has(gw.model.last().said(), &[r#"Since "first \"news\""?"#]);
    assert_eq!((gw.model.last().messages.len(), gw.telegram.last(GROUP).text.as_str()), (1, "first \"news\""));
    gw.ask(dm(ANA, "hi")).await;
    gw.telegram.fail(|_, params| (params["chat_id"] == GROUP).then(|| Fault::refuse(403, "Forbidden: bot was kicked")));
    run_now(&gw, "it").await;
    assert_has(gw.telegram.last(ANA).text, &["could not deliver"]);
    gw.reconfigure(json!({"budgets": {"job_per_day": 0.01}})).await;
    run_now(&gw, "it").await;
    assert_eq!(outcomes(&gw, "it").await, ["delivered", "silent", "undelivered", "failed"]);
    let runs = gw.json_lines(&["cron", "runs", "it", "--json"]).await;
    assert_eq!((&runs[0]["cost"], &runs[1]["cost"]), (&json!(0.02), &json!(0.02)));
    assert_has(runs[3]["excuse"].to_string(), &["this job's"]);
}

#[tokio::test]
async fn a_script_is_sent_as_it_is_or_wakes_the_model_only_for_something_new() {
    let gw = Gateway::start().await;
    create(
        &gw,
        dm(OWNER, "a"),
        json!({"name": "plain", "script": "echo x >> runs; cat runs; test $(wc -l < runs) = 1"}),
    )
    .await;
    create(&gw, dm(OWNER, "b"), json!({"name": "gated", "script": "cat runs 2>/dev/null; true", "prompt": "Explain."}))
        .await;
    let (calls, before) = (gw.model.count(), gw.telegram.count(OWNER));
    for name in ["gated", "plain", "gated", "gated", "plain", "gated"] {
        gw.model.rule(|_| Some(says("explained")));
        run_now(&gw, name).await;
    }
    let texts = gw.telegram.texts(OWNER).split_off(before);
    assert_eq!((texts.len(), texts[0].as_str(), texts[1].as_str(), gw.model.count() - calls), (4, "x", "explained", 2));
    assert_has(&texts[2], &["failed", "exit code 1"]);
    assert_has(gw.model.last().said(), &["Explain.", r#""x\nx""#]);
    assert_eq!(outcomes(&gw, "gated").await, ["silent", "delivered", "silent", "delivered"]);
}

#[tokio::test]
async fn an_approval_covers_a_script_and_targets_until_an_edit_and_a_deny_rule_still_wins() {
    let mut gw = Gateway::start().await;
    gw.ask(dm(ANA, "hi")).await;
    let job = json!({"action": "create", "name": "it", "schedule": "@yearly", "script": "echo hello", "to": format!("telegram:{ANA}")});
    for (arguments, button) in [(job, "Approve"), (json!({"action": "edit", "id": "it", "schedule": "@daily"}), "Deny")]
    {
        gw.model.script([calls("cronjob", arguments)]);
        gw.telegram.post(to_bot(OWNER, "set it up"));
        let question = gw.question_in(GROUP).await;
        assert_has(&question.text, &["echo hello", "telegram:1002"]);
        gw.telegram.press(OWNER, &question, button);
        gw.settle().await;
        run_now(&gw, "it").await;
    }
    assert_eq!(gw.telegram.texts(ANA), ["re: hi", "hello", "hello"]);
    assert_eq!(gw.json_lines(&["cron", "list", "--json"]).await[0]["schedule"], "@yearly");
    gw.reconfigure(json!({"permissions": {"deny": [{"tool": "terminal", "arguments": {"command": "echo *"}}]}})).await;
    run_now(&gw, "it").await;
    assert_has(gw.telegram.last(GROUP).text, &["not run", "permissions.deny"]);
}

#[tokio::test]
async fn an_approval_that_expires_in_a_run_is_reported_and_a_run_makes_no_jobs() {
    let gw = Gateway::start_with(json!({"permissions": {"approval_seconds": 1}})).await;
    create(&gw, to_bot(OWNER, "later"), json!({"prompt": "work"})).await;
    let another = json!({"action": "create", "schedule": "1h", "message": "again"});
    gw.model.script([calls("terminal", json!({"command": "true"})), calls("cronjob", another), says("[SILENT]")]);
    run_now(&gw, "it").await;
    assert_has(gw.telegram.last(GROUP).text, &["approval for terminal", "none came in time"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM jobs"), 1);
}

#[tokio::test]
async fn members_have_caps_and_keep_to_their_own_jobs() {
    let mut gw = Gateway::start_with(json!({"limits": {"jobs_per_member": 2, "messages_per_minute": 1000}})).await;
    create(&gw, to_bot(ANA, "ours"), json!({"name": "shared", "message": "hello"})).await;
    create(&gw, dm(ANA, "mine"), json!({"name": "secret", "message": "pills"})).await;
    assert_has(create(&gw, dm(ANA, "third"), json!({"message": "x"})).await, &["2 jobs"]);
    for (job, reason) in [
        (json!({"schedule": "every 5m", "message": "x"}), "every 15 minutes"),
        (json!({"schedule": "0,5 9 * * *", "message": "x"}), "every 15 minutes"),
        (json!({"script": "id"}), "for owners"),
        (json!({"message": "x", "to": [format!("telegram:{ANA}")]}), "only an owner"),
        (json!({"prompt": "x", "model": "other"}), "only an owner"),
    ] {
        assert_has(create(&gw, dm(BEN, "please"), job).await, &[reason]);
    }
    let id = gw.json_lines(&["cron", "list", "--json"]).await.iter().find(|job| job["name"] == "secret").unwrap()["id"]
        .clone();
    for (post, reply) in [
        (in_group(BEN, "/cron remove shared"), "only they or an owner"),
        (dm(BEN, "/cron list"), "no jobs"),
        (dm(BEN, &format!("/cron runs {}", id.as_str().unwrap())), "no such job"),
        (dm(BEN, &format!("/cron snooze {}", id.as_str().unwrap())), "no such job"),
        (in_group(ANA, "/cron runs secret"), "no such job"),
        (in_group(OWNER, "/cron remove shared"), "Removed"),
    ] {
        assert_has(gw.ask(post).await.concat(), &[reply]);
    }

    gw.ask(dm(OWNER, "hi")).await;
    gw.reconfigure(json!({"platforms": {"telegram": {"allow_from": [BEN]}}})).await;
    run_now(&gw, "secret").await;
    assert_eq!(outcomes(&gw, "secret").await, ["refused"]);
    assert_lacks(gw.telegram.texts(ANA).concat(), &["pills"]);
    assert_has(gw.telegram.last(OWNER).text, &["not listed"]);
}

#[tokio::test]
async fn the_command_uses_the_persons_zone_and_shows_three_runs() {
    let gw = Gateway::start_with(json!({"timezone": "UTC"})).await;
    assert_has(gw.ask(dm(ANA, "/timezone Mars")).await.concat(), &["not a time zone"]);
    assert_has(gw.ask(dm(ANA, "/timezone asia/tokyo")).await.concat(), &["Asia/Tokyo"]);
    let saved = gw.ask(dm(ANA, "/cron remind me every weekday at 9 Stand up")).await.concat();
    assert!(
        saved.contains("“Stand up”") && saved.contains("Asia/Tokyo") && saved.matches("at 09:00").count() == 3,
        "{saved}"
    );
    assert_has(gw.json_lines(&["cron", "list", "--json"]).await[0]["next_run"].to_string(), &["T00:00:00Z"]);
    assert_has(gw.ask(dm(ANA, "/cron add 04/05/2097 9am Pay")).await.concat(), &["day or the month first"]);
    assert_has(gw.ask(dm(BEN, "/cron add tomorrow 8am News")).await.concat(), &["(UTC)"]);
    gw.ask(dm(ANA, "what time is it?")).await;
    assert_has(gw.model.last().everything(), &["JST"]);
}

#[tokio::test]
async fn f6_a_job_follows_its_group_when_it_moves() {
    let mut gw = Gateway::start_with(json!({"platforms": {"telegram": {"group_allow_from": [-41]}}})).await;
    create(&gw, to_bot(ANA, "later").in_chat(-41), json!({"message": "moved along"})).await;
    gw.ask(in_group(ANA, "").in_chat(-41).with(json!({"migrate_to_chat_id": -10041}))).await;
    tick(&mut gw, "01-02T00:00").await;
    assert_has(gw.telegram.last(-10041).text, &["moved along"]);
    gw.ask(to_bot(ANA, "what?").in_chat(-10041)).await;
    assert_has(gw.model.last().everything(), &["you, from the job"]);
}

#[tokio::test]
async fn declared_jobs_follow_the_config_and_see_only_their_chats_notes() {
    let mut gw = Gateway::start().await;
    gw.use_tool(dm(OWNER, "note"), "memory", json!({"content": "The safe's code is 4711."})).await;
    gw.write("skills/brief/SKILL.md", "---\nname: brief\ndescription: Briefs.\n---\nUse five words.");
    let digest = json!({"name": "Digest", "schedule": "@yearly", "prompt": "Sum up.", "skills": "brief", "to": format!("telegram:{GROUP}:7")});
    gw.reconfigure(json!({"jobs": [digest, {"name": "old", "schedule": "2020-01-01 09:00", "message": "stale"}]}))
        .await;
    run_now(&gw, "digest").await;
    assert_eq!(gw.telegram.last(GROUP).params["message_thread_id"], 7);
    assert_has(gw.model.last().said(), &["Sum up.", "Use five words."]);
    assert_lacks(gw.model.last().everything(), &["4711"]);
    assert_lacks(gw.telegram.texts(OWNER).concat(), &["stale"]);

    assert_has(gw.cli(&["cron", "remove", "digest"]).await.text, &["config.yaml"]);
    gw.cli(&["cron", "pause", "digest"]).await;
    gw.restart().await;
    assert_has(gw.cli(&["cron", "list"]).await.text, &["paused"]);
    gw.reconfigure(json!({"jobs": []})).await;
    assert_has(gw.cli(&["cron", "list", "--all"]).await.text, &["no jobs"]);
    gw.configure(json!({"jobs": [{"name": "bad", "schedule": "0 9 30 2 *", "message": "x"}]}));
    assert_has(gw.cli(&["config", "check"]).await.text, &["`bad`", "never fire"]);
}

#[tokio::test]
async fn the_command_line_creates_edits_and_sends_whether_or_not_the_daemon_runs() {
    let mut gw = Gateway::prepare().await;
    assert_has(gw.cli(&["send", "backup", "*done*"]).await.text, &["waits until"]);
    assert_has(gw.cli(&["send", "--to", "telegram:@me", "x"]).await.text, &["is no chat"]);
    assert_has(gw.cli(&["send", "--to", "slack:C123", "x"]).await.text, &["that is set up (telegram)"]);
    gw.cli(&["cron", "create", "@yearly", "--name", "it", "--prompt", "old"]).await;
    gw.run().await;
    gw.settle().await;
    gw.cli(&["cron", "edit", "it", "--schedule", "1s", "--prompt", "", "--message", "edited"]).await;
    gw.cli(&["send", "--to", &format!("telegram:{GROUP}"), "to all"]).await;
    gw.until("both arrive", || gw.telegram.count(OWNER) == 2 && gw.telegram.count(GROUP) == 1).await;
    assert_eq!(gw.telegram.texts(OWNER), ["backup *done*", "edited"]);
}

#[tokio::test]
async fn an_account_that_is_unlinked_takes_its_jobs_along_and_gets_none_of_the_owners_notices() {
    let gw = Gateway::start_with(json!({"platforms": {"telegram": {"dm_policy": "pairing"}}})).await;
    gw.ask(dm(OWNER, &format!("/link telegram:{ANA} yes"))).await;
    assert_has(gw.ask(dm(ANA, &format!("/link telegram:{OWNER} yes"))).await.concat(), &["Linked"]);
    create(&gw, dm(ANA, "later"), json!({"prompt": "What do you know?"})).await;
    gw.ask(dm(STRANGER, "let me in")).await;
    assert_has(gw.telegram.last(OWNER).text, &["asks to talk to me"]);
    gw.ask(dm(OWNER, "/link off")).await;
    gw.use_tool(dm(OWNER, "note"), "memory", json!({"content": "The safe's code is 4711."})).await;
    run_now(&gw, "it").await;
    assert_has(gw.model.last().said(), &["What do you know?"]);
    assert_lacks(gw.model.last().everything() + &gw.telegram.texts(ANA).concat(), &["4711", "asks to talk"]);
}

#[tokio::test]
async fn a_job_shows_no_other_profile_or_person_anything() {
    let gw = Gateway::start().await;
    let other = gw.add_profile("other").await;
    other.is_polling().await;
    gw.use_tool(dm(BEN, "note"), "memory", json!({"content": "Ben's marker."})).await;
    other.use_tool(dm(ANA, "note"), "memory", json!({"content": "The other profile's marker."})).await;
    create(&gw, dm(ANA, "later"), json!({"prompt": "Ana's errand"})).await;
    run_now(&gw, "it").await;
    assert_lacks(gw.model.last().everything(), &["Ben's marker", "profile's marker"]);
    for (gateway, person) in [(&gw, BEN), (&other, ANA)] {
        assert_has(gateway.ask(dm(person, "/cron list")).await.concat(), &["no jobs"]);
        gateway.ask(dm(person, "anything new?")).await;
        assert_lacks(gateway.model.last().everything(), &["errand"]);
    }
}

#[tokio::test]
async fn in_the_terminal_the_model_sees_only_the_owners_jobs_and_the_daemon_runs_them() {
    let gw = Gateway::start().await;
    create(&gw, dm(ANA, "mine"), json!({"name": "pills", "message": "pills"})).await;
    let reminder = json!({"action": "create", "schedule": "1s", "message": "from the terminal"});
    gw.model.script([calls("cronjob", reminder), calls("cronjob", json!({"action": "list"}))]);
    gw.cli(&["chat", "-q", "remind me"]).await;
    assert_lacks(gw.model.last().everything(), &["pills"]);
    assert_eq!(gw.question_in(OWNER).await.text, "from the terminal");
}

#[tokio::test]
async fn moving_a_job_lends_it_no_rights_and_sending_it_elsewhere_carries_no_result_along() {
    let gw = Gateway::start().await;
    create(&gw, dm(ANA, "mine"), json!({"prompt": "Go on from {previous}"})).await;
    gw.model.script([says("a private result")]);
    run_now(&gw, "it").await;
    gw.cli(&["cron", "edit", "it", "--schedule", "@yearly"]).await;
    assert_eq!(gw.json_lines(&["cron", "list", "--json"]).await[0]["creator"], format!("telegram:{ANA}"));
    gw.cli(&["cron", "edit", "it", "--to", &format!("telegram:{GROUP}")]).await;
    run_now(&gw, "it").await;
    assert_has(gw.model.last().said(), &["Go on from \"\""]);
}

#[tokio::test]
async fn a_clock_that_was_years_ahead_silences_no_job() {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"timezone": "UTC"}));
    create_at(&gw, "01-01T00:00", json!({"schedule": "every day at 9", "message": "ding"})).await;
    let parts = parts(&gw);
    parts.jobs.tick("2150-01-01T00:00Z".parse().unwrap()).await.unwrap();
    parts.jobs.realign(at("01-01T01:00")).await.unwrap();
    assert_eq!(parts.store.next_due().await.unwrap(), Some(at("01-01T09:00")));
}

#[tokio::test]
async fn what_a_script_prints_attaches_no_file_and_forgetting_takes_a_persons_jobs() {
    let gw = Gateway::start().await;
    let script = "echo hidden$((6*7)) > s.txt; echo see @file:s.txt now";
    create(&gw, dm(OWNER, "watch"), json!({"script": script, "prompt": "Explain."})).await;
    run_now(&gw, "it").await;
    assert_has(gw.model.last().said(), &["Explain."]);
    assert_lacks(gw.model.last().everything(), &["hidden42"]);

    create(&gw, to_bot(ANA, "later"), json!({"message": "biopsy"})).await;
    assert_has(gw.ask(to_bot(OWNER, "/forget all telegram:44 yes")).await.concat(), &["found nothing"]);
    gw.ask(to_bot(OWNER, &format!("/forget all telegram:{ANA} yes"))).await;
    assert_lacks(gw.cli(&["cron", "list", "--all"]).await.text, &["biopsy"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM jobs"), 1);
}
