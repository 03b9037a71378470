//! The loop through the library, for what no built-in tool or stage brings about: large results, side effects, images
//! and jobs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use talaria::agent::{Agent, Finished, Guarded, Steering, Submission, TurnEnd};
use talaria::config::Home;
use talaria::daemon::{self, Parts};
use talaria::message::*;
use talaria::model::Failure;
use talaria::platform::terminal::Terminal;
use talaria::store::{self, Change, Ending, Grouping, UsageFilter};
use talaria::tool::{self, Context, Impact, Tool, ToolError, Toolbox};

use crate::support::{self, *};

/// Returns numbered lines, hangs the first time if asked for none, and waits for a second call if asked for one.
struct Lines {
    impact: Impact,
    runs: Arc<AtomicUsize>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Count {
    count: usize,
}

#[async_trait]
impl Tool for Lines {
    fn spec(&self) -> ToolSpec {
        tool::spec::<Count>("lines", "Prints lines.")
    }

    fn impact(&self) -> Impact {
        self.impact
    }

    async fn call(&self, arguments: &str, _: Context<'_>) -> Result<tool::Output, ToolError> {
        let Count { count } = tool::parse(arguments)?;
        if self.runs.fetch_add(1, Ordering::SeqCst) == 0 && count == 0 {
            std::future::pending::<()>().await;
        }
        if count == 1 {
            until("another call has begun", || self.runs.load(Ordering::SeqCst) > 1).await;
        }
        Ok(tool::Output { text: (0..count).map(|n| format!("行 {n}\n")).collect(), ..tool::Output::default() })
    }
}

struct Quiet;

#[async_trait]
impl Steering for Quiet {
    async fn waiting(&self) -> store::Result<Vec<Said>> {
        Ok(Vec::new())
    }
}

struct Embedded {
    model: support::Model,
    agent: Agent,
    caller: Caller,
    job: Option<String>,
    runs: Arc<AtomicUsize>,
    home: Gateway,
}

impl Embedded {
    async fn new(config: Value, impact: Impact) -> Self {
        let mut home = Gateway::prepare().await;
        home.configure(config);
        let profile = daemon::load(&Home::at(home.home())).unwrap();
        let (parts, runs) = (Parts::of(&profile).unwrap(), Arc::default());
        let Parts { store, backend, workspaces, studio, skills, .. } = &parts;
        let mut tools = tool::built_in(&tool::Workshop {
            profile: &profile,
            store,
            backend,
            workspaces,
            studio,
            skills,
            platforms: Vec::new(),
            notebook: None,
        })
        .unwrap();
        let gate = parts.gate(&profile);
        tools.push(Box::new(Lines { impact, runs: Arc::clone(&runs) }));
        let model = Arc::new(Guarded { model: parts.models, settings: Default::default() });
        let agent = Agent {
            store: parts.store,
            memory: parts.memory,
            model,
            tools: Arc::new(Toolbox::new(tools)),
            gate,
            hooks: parts.plugins.hooks.clone(),
            skills: parts.skills,
            persona: "Be brief.".into(),
            personalities: Default::default(),
            workspaces: parts.workspaces,
            prerequisites: Default::default(),
            max_steps: 40,
            max_context: 200_000,
        };
        Self { model: home.model.clone(), agent, caller: parts.owners.local(), job: None, runs, home }
    }

    fn lane(&self) -> LaneId {
        LaneId::new(&self.caller.audience)
    }

    async fn say(&self, text: &str, images: Vec<Image>) -> TurnEnd {
        let inbound = Terminal::new(ChatId::new(1), drop).typed(text.into(), Vec::new());
        let message = self.agent.store.receive(&AccountId::default(), vec![inbound]).await.unwrap().remove(0);
        let enqueue = Change::Enqueue {
            message: message.id,
            lane: self.lane(),
            audience: self.caller.audience.clone(),
            at: message.recipient(),
        };
        self.agent.store.apply(vec![enqueue]).await.unwrap();
        self.run(vec![Said {
            message: message.id,
            local_time: "noon UTC".into(),
            speaker: None,
            quote: None,
            text: text.into(),
            images,
            notes: Vec::new(),
        }])
        .await
    }

    async fn run(&self, input: Vec<Said>) -> TurnEnd {
        let claim = self.agent.store.claim(&self.lane()).await.unwrap().unwrap();
        let (turn, origin) = (claim.head.message.id, claim.head.message.inbound);
        let submission = Submission {
            turn,
            lease: claim.lease,
            caller: self.caller.clone(),
            job: self.job.clone(),
            origin,
            input,
            changes: Vec::new(),
            progress: &Unwatched,
        };
        let Finished { end, changes } = self.agent.run(submission, &Quiet).await.unwrap();
        self.agent
            .store
            .apply(Ending { verdict: Verdict::new(Fate::Answered, "agent", ""), changes }.of(turn))
            .await
            .unwrap();
        end
    }

    async fn answers(&self, text: &str) {
        assert!(matches!(self.say(text, Vec::new()).await, TurnEnd::Answered));
    }

    /// Drops the turn while its tool runs, which leaves the store as a crash would.
    async fn crash_in_the_tool(&self) {
        self.model.script([calls("lines", json!({"count": 0}))]);
        tokio::select! {
            _ = self.say("go", Vec::new()) => panic!("the tool did not hang"),
            () = until("the tool runs", || self.runs.load(Ordering::SeqCst) == 1) => {}
        }
    }
}

#[tokio::test]
async fn an_interrupted_call_runs_again_only_if_that_is_harmless() {
    for (impact, runs, result) in [(Impact::ReadOnly, 2, "[No output.]"), (Impact::External, 1, "outcome is unknown")] {
        let it = Embedded::new(json!({}), impact).await;
        it.crash_in_the_tool().await;
        assert!(matches!(it.run(Vec::new()).await, TurnEnd::Answered));
        assert_eq!(it.runs.load(Ordering::SeqCst), runs);
        assert_has(it.model.last().results()[0], &[result]);
    }
}

#[tokio::test]
async fn a_call_left_open_by_a_stop_is_paired_and_not_run() {
    let it = Embedded::new(json!({}), Impact::ReadOnly).await;
    it.crash_in_the_tool().await;
    it.agent.store.apply(Ending::from(Verdict::new(Fate::Ignored, "command", "")).of(InboxId(1))).await.unwrap();
    it.answers("next").await;
    assert_eq!(it.runs.load(Ordering::SeqCst), 1);
    assert_has(it.model.last().results()[0], &["outcome is unknown"]);
}

#[tokio::test]
async fn a_huge_result_is_set_aside_and_read_back_by_its_audience_alone() {
    let mut it = Embedded::new(json!({"model": {"context_length": 8192}}), Impact::ReadOnly).await;
    it.model.script([calls("lines", json!({"count": 200_000}))]);
    it.answers("go").await;
    let shown = it.model.last().results()[0].to_owned();
    assert_has(&shown, &["行 0\n", "characters left out", "行 199999\n"]);
    assert!(shown.chars().count() < 5000);

    let read = calls("read_result", json!({"id": shown.rsplit('"').nth(1).unwrap(), "offset": 1_000_000}));
    it.model.script([read.clone()]);
    it.answers("the middle").await;
    assert_has(it.model.last().results().last().unwrap(), &["行 123457\n", "go on from offset 100"]);

    it.caller.audience = Audience::new("person:telegram:2");
    it.model.script([read]);
    it.answers("mine too").await;
    assert_eq!(it.model.last().results(), ["Error: no result has that id"]);
}

#[tokio::test]
async fn old_results_are_dropped_and_their_calls_kept_before_anything_is_summarised() {
    let it = Embedded::new(json!({"model": {"context_length": 32_000}}), Impact::ReadOnly).await;
    for n in 0..12 {
        it.model.script([calls("lines", json!({"count": 900 + n}))]);
        it.answers(&format!("turn-{n}")).await;
    }
    let last = it.model.last();
    assert!(!it.model.calls().iter().any(support::Call::is_summary));
    assert_has(last.everything(), &["turn-0", r#"{\"count\":900}"#]);
    assert_has(last.results()[0], &["dropped"]);
    assert_has(last.results()[11], &["行 910"]);
}

#[tokio::test]
async fn an_overflow_from_one_recent_result_is_survived() {
    let it = Embedded::new(json!({}), Impact::ReadOnly).await;
    it.model.rule(|call| (call.size > 9000).then(|| http(400, &[], json!({"error": {"message": "prompt too long"}}))));
    it.model.script([calls("lines", json!({"count": 3000}))]);
    it.answers("go").await;
    assert!(it.model.count() <= 7);
    it.answers("hi").await;
}

#[tokio::test]
async fn a_rejected_image_gets_one_notice_and_text_goes_on() {
    let it = Embedded::new(json!({}), Impact::ReadOnly).await;
    let photo = || vec![Image { media_type: "image/png".into(), base64: "AAAA".into() }];
    let has_image =
        |call: &support::Call| call.messages.iter().any(|heard| matches!(heard, Heard::User { images: 1.., .. }));
    it.say("what is this?", photo()).await;
    assert!(has_image(&it.model.last()));

    it.model.rule(move |call| has_image(call).then(|| fails(Trouble::Invalid)));
    assert!(matches!(it.say("and this?", photo()).await, TurnEnd::Answered));
    assert_has(it.model.last().said(), &["and this?", "Images left out"]);
    let before = it.model.count();
    it.answers("hi").await;
    assert_eq!(it.model.count(), before + 1);
    assert_eq!(it.home.count("SELECT COUNT(*) FROM outbox WHERE body LIKE '%would not accept an image%'"), 1);
}

#[tokio::test]
async fn an_owners_job_is_bounded_by_default_and_shown_in_usage() {
    let mut it = Embedded::new(json!({}), Impact::ReadOnly).await;
    it.job = Some("digest".into());
    it.model.script([says("long").using(1000, 0, 999_000)]);
    it.answers("one").await;
    let TurnEnd::Failed(error) = it.say("two", Vec::new()).await else { panic!("the job overspent") };
    assert!(
        matches!(error.failure, Failure::OverBudget(sentence) if sentence.to_string().contains("this job's daily"))
    );
    assert_eq!(it.agent.store.usage(Grouping::Job, UsageFilter::default()).await.unwrap()[0].name, "digest");
    it.job = None;
    it.answers("three").await;
}

#[tokio::test]
async fn read_only_calls_of_one_step_run_together_and_answer_in_order() {
    let it = Embedded::new(json!({}), Impact::ReadOnly).await;
    it.model.script([calls("lines", json!({"count": 1})).calls("lines", json!({"count": 2}))]);
    it.answers("go").await;
    assert_eq!(it.model.last().results(), ["行 0\n", "行 0\n行 1\n"]);
}
