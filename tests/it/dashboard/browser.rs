//! The pages in headless Chromium. A script in tests/browser drives it, and asks for what only this side can do.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::actions::SKILL;
use super::setup::bare;
use crate::support::*;

const HOSTILE: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";

struct Script {
    process: Child,
    input: ChildStdin,
    output: tokio::io::Lines<BufReader<ChildStdout>>,
}

impl Script {
    fn start(name: &str, given: Value) -> Self {
        let mut command = Command::new("node");
        command.arg(format!("{}/tests/browser/{name}", env!("CARGO_MANIFEST_DIR"))).arg(given.to_string());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let (input, output) = (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()).lines());
        Self { process, input, output }
    }

    /// Lets it go on, until it has come to this point.
    async fn until(&mut self, point: &str) {
        self.input.write_all(b"\n").await.unwrap();
        assert_eq!(self.output.next_line().await.unwrap().as_deref(), Some(point), "the script failed");
    }

    async fn finish(mut self) {
        self.until("the end").await;
        drop(self.input);
        assert!(self.process.wait().await.unwrap().success());
    }
}

fn named(post: Post, id: i64, name: &str) -> Post {
    post.with(json!({"from": {"id": id, "is_bot": false, "first_name": name}}))
}

#[tokio::test]
#[ignore = "needs Chromium, Node.js and playwright-core; .ci/browser runs it"]
async fn from_the_link_through_set_up_and_a_chat_to_a_fixed_refusal() {
    let gw = bare().await;
    let address = &gw.model.settings("first")["base_url"];
    let given = json!({"link": gw.link().await, "address": address, "key": MODEL_KEY, "token": gw.telegram.token(), "hostile": HOSTILE});
    let mut script = Script::start("first-run.mjs", given);
    gw.model.script([http(401, &[], json!({"error": {"message": "Incorrect API key"}}))]);
    script.until("a key has been refused").await;
    assert_eq!(gw.read(".env"), "");

    script.until("the model is saved").await;
    let gate = Gate::shut();
    gw.model.script([says("Green tea wants **eighty** degrees.")
        .waits(&gate)
        .says("\n\n| Tea | Minutes |\n|---|---|\n| Sencha | 1 |")]);
    script.until("half an answer is shown").await;
    gate.open();
    script.until("the answer is whole").await;
    assert_has(gw.model.last().everything(), &["How hot?", "Bought 50 g of sencha"]);

    gw.model.script([
        calls("skill_manage", json!({"action": "create", "name": "brew-tea", "content": SKILL})),
        says("Saved."),
    ]);
    script.until("a call has been approved").await;
    assert!(gw.home().join("skills/brew-tea/SKILL.md").exists());
    gw.model.script([calls("send_file", json!({"path": "list.txt"})), says("Here it is.")]);
    gw.write("workspace/list.txt", "milk");
    script.until("a file has been saved").await;
    gw.model.script([says("Once upon a time").waits(&Gate::shut())]);
    script.until("an answer has been stopped").await;
    let links = "[click](javascript:alert(3)) ![pixel](http://127.0.0.1:1/pixel.png)";
    gw.model.script([calls("memory", json!({"content": HOSTILE})), says(&format!("{HOSTILE} {links}"))]);

    script.until("the list of messages is open").await;
    gw.is_polling().await;
    assert!(gw.ask(named(dm(STRANGER, "hi"), STRANGER, "Eve &amp; \u{202e}Co")).await.is_empty());
    script.until("the stranger is approved").await;
    gw.settle().await;
    gw.model.script([says("Welcome.")]);
    assert_eq!(gw.ask(dm(STRANGER, "hi")).await, ["Welcome."]);
    script.finish().await;
}

#[tokio::test]
#[ignore = "needs Chromium, Node.js and playwright-core; .ci/browser runs it"]
async fn every_page_fits_wide_and_narrow_in_light_and_dark() {
    let model = json!({"price": {"input": 3, "output": 15}});
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"model": model, "permissions": {"approval_seconds": 3600}, "platforms": {"telegram": {"dm_policy": "pairing"}}}));
    gw.add_profile("poet").await.write("paused", "");
    gw.run().await;
    let mut script = Script::start("pages.mjs", json!({"link": gw.link().await}));
    script.until("the empty pages have been seen").await;
    live_a_little(&gw).await;
    let plan = "Three days is enough for the old town and one trip out.\n\n| Day | Morning | Afternoon |\n|---|---|---|\n\
        | Friday | Schlossberg | Kunsthaus |\n| Saturday | Farmers' market | Eggenberg Palace |\n| Sunday | Wine road | Train home |\n\n\
        - Buy the **72-hour ticket** at the station.\n- The palace closes at `17:00`, so go early.";
    let note = json!({"content": "Is going to Graz in March, by train.", "kind": "project"});
    gw.model.script([calls("memory", note).using(2100, 1800, 40), says(plan).using(2300, 2100, 160)]);
    script.finish().await;
}

/// Something for every page.
async fn live_a_little(gw: &Gateway) {
    gw.use_tool(
        dm(OWNER, "I take my tea without milk"),
        "memory",
        json!({"content": "Takes tea without milk.", "kind": "preference"}),
    )
    .await;
    let reminder = json!({"action": "create", "schedule": "2h", "message": "Call the dentist."});
    gw.use_tool(dm(ANA, "remind me to call the dentist"), "cronjob", reminder).await;
    for (name, schedule, prompt) in [
        ("Morning briefing", "every weekday at 8", "Sum up the news."),
        ("Week's review", "0 17 * * FRI", "Review it."),
    ] {
        assert!(gw.cli(&["cron", "create", schedule, "--name", name, "--prompt", prompt]).await.ok);
    }
    assert!(gw.cli(&["cron", "run", "Morning briefing"]).await.ok);
    gw.until("the job has run", || gw.count("SELECT COUNT(outcome) FROM runs") == 1).await;
    gw.ask(in_group(BEN, "lunch?")).await;
    gw.ask(to_bot(ANA, "Where shall we eat on Friday?")).await;
    gw.telegram.fail_once("sendMessage", Fault::refuse(403, "Forbidden: bot was blocked by the user"));
    gw.ask(dm(BEN, "hello")).await;
    gw.ask(named(dm(STRANGER, "hi"), STRANGER, "Maya Lindqvist")).await;

    gw.write("skills/brew-tea/SKILL.md", SKILL);
    let patch = json!({"action": "patch", "name": "brew-tea", "old_string": "80 degrees.", "new_string": "70 degrees.\nSteep for a minute."});
    gw.model.script([calls("skill_manage", patch)]);
    gw.telegram.post(dm(OWNER, "cooler, please"));
    gw.until("it asks", || gw.count("SELECT COUNT(*) FROM decisions WHERE outcome = 'pending'") == 1).await;
    let month = "WITH RECURSIVE n (i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 89), d AS (SELECT i, 2 + i * i * 7 % 23 AS k FROM n)
        INSERT INTO usage SELECT date('now', -(i / 3) || ' days'), 'telegram:' || (1001 + i % 3), 'person:x', '',
            iif(i % 5, 'custom:first', 'custom:small'), k, k * 4000, k * (2400 + i * 37 % 1400), k * 300, k * 8000, 0 FROM d";
    gw.database().execute(month, []).unwrap();
}
