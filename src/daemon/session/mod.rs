//! One chat of the owner's, served by this process beside the daemon or without it: the library's way into the loop,
//! and that of `talaria chat` and `talaria acp`.

mod past;
mod relay;
mod update;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::task::AbortOnDropHandle;

pub use past::Start;
pub use update::{Outcome, Question, Update};

use super::{Gateway, Lock, Parts};
use crate::config::Home;
use crate::conversation::command;
use crate::message::{AccountId, Chat, ChatId, Fate, LaneId, PlatformName, Problem, UserId};
use crate::platform::terminal::{self, File, Terminal};
use crate::store::{FateFilter, FateRow};
use relay::{News, Relay, Relayed};

/// In bytes.
pub const LONGEST_MESSAGE: usize = 1 << 20;
const GRACE_FOR_A_STOP: Duration = Duration::from_secs(3);

/// Send messages, and read [`Update`]s until [`Update::Done`]. Updates wait in memory until they are read.
pub struct Session {
    gateway: Arc<Gateway>,
    terminal: Arc<Terminal>,
    chat: ChatId,
    lane: LaneId,
    news: UnboundedSender<News>,
    updates: UnboundedReceiver<Relayed>,
    questions: Vec<Question>,
    /// Since it was last idle.
    sent: u32,
    /// Counts the watches, since only the last one's word holds.
    watches: u64,
    /// There is one while it is busy.
    watch: Option<AbortOnDropHandle<()>>,
    _relay: AbortOnDropHandle<()>,
    _held: Lock,
}

impl Session {
    /// Begins a conversation as the profile's first owner.
    pub async fn open(home: &Home) -> Result<Self, Problem> {
        home.create()?;
        let (held, chat) = Lock::first_free_chat(home.dir(), "program-")?;
        let mut session = Self::in_chat(home, chat, held).await?;
        session.abandon().await;
        session.start(Start::Fresh).await.map(|()| session)
    }

    /// It is busy at once if the last process in this chat died with work in hand.
    pub(crate) async fn in_chat(home: &Home, chat: ChatId, held: Lock) -> Result<Self, Problem> {
        let profile = super::load(home)?;
        let (parts, lane) = (Parts::of(&profile)?, LaneId::at(&PlatformName::new(terminal::NAME), &chat, None));
        let is_ours = |other: &Chat| other.platform.as_str() == terminal::NAME && other.id == chat;
        let has_work = parts.store.waiting_lanes().await?.iter().any(|(_, chat)| is_ours(chat))
            || parts.store.waiting_chats().await?.iter().any(is_ours);
        let mut questions = parts.store.open_questions().await?;
        questions.retain(|question| question.asked_in.as_ref() == Some(&lane));

        let ((news, inflow), (outflow, updates)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let screen = news.clone();
        let terminal = Arc::new(Terminal::new(chat.clone(), move |shown| drop(screen.send(News::Shown(shown)))));
        let gateway = Gateway::at_terminal(&profile, &parts, terminal.clone()).await?;
        let mut session = Self {
            _relay: AbortOnDropHandle::new(tokio::spawn(Relay::run(gateway.clone(), inflow, outflow))),
            questions: questions.into_iter().map(Question::about).collect(),
            gateway,
            terminal,
            chat,
            lane,
            news,
            updates,
            sent: 0,
            watches: 0,
            watch: None,
            _held: held,
        };
        if has_work {
            session.watch();
        }
        Ok(session)
    }

    /// A message or a slash command. While a turn runs, a message steers it.
    pub async fn send(&mut self, text: &str) -> Result<(), Problem> {
        self.send_with(text, Vec::new()).await
    }

    pub async fn send_with(&mut self, text: &str, files: Vec<File>) -> Result<(), Problem> {
        if text.len() > LONGEST_MESSAGE {
            return Err(Self::too_long());
        }
        self.gateway.accept(&AccountId::new(terminal::NAME), vec![self.terminal.typed(text.into(), files)]).await?;
        self.sent += 1;
        self.watch();
        if !self.questions.is_empty() {
            let open = self.gateway.store.open_questions().await?;
            self.questions.retain(|question| open.iter().any(|open| open.code == question.code));
        }
        Ok(())
    }

    pub(crate) fn too_long() -> Problem {
        Problem::new("the message is longer than 1 MiB", "put it in a file in the workspace, and name that")
    }

    pub async fn stop(&mut self) -> Result<(), Problem> {
        self.send("/stop").await
    }

    /// Waits for ever while nothing happens. It is safe to cancel.
    pub async fn next(&mut self) -> Update {
        loop {
            let update = match self.updates.recv().await {
                Some(Relayed::Update(update)) => update,
                Some(Relayed::Settled(watch, _)) if watch != self.watches => continue,
                Some(Relayed::Settled(_, outcome)) => Update::Done(outcome),
                None => std::future::pending().await,
            };
            match &update {
                Update::Done(_) => (self.watch, self.sent, self.questions) = (None, 0, Vec::new()),
                Update::Approval(question) => self.questions.push(question.clone()),
                Update::ToolResult { id, .. } => self.questions.retain(|question| question.call != *id),
                // A command that ends in the background begins a turn unasked.
                Update::Text { .. } | Update::ToolCall { .. } if !self.is_busy() => self.watch(),
                _ => {}
            }
            return update;
        }
    }

    /// Whether an [`Update::Done`] is still to come.
    pub fn is_busy(&self) -> bool {
        self.watch.is_some()
    }

    /// Those that have been put and not yet answered, oldest first.
    pub fn questions(&self) -> &[Question] {
        &self.questions
    }

    /// The slash commands, skills among them, and what each does.
    pub async fn commands(&self) -> Vec<(String, String)> {
        let setup = self.gateway.setup();
        let (caller, built_in) = (setup.owners.local(), command::menu(setup.owners.language));
        let skills = setup.skills.all(&caller.audience).await.map(|all| all.skills).unwrap_or_default();
        let usable = skills.iter().filter(|skill| setup.skills.obstacle(skill, &caller).is_none());
        let skills = usable.map(|skill| (skill.name().to_owned(), skill.manifest.description.clone()));
        built_in.iter().map(|entry| (entry.name.into(), entry.description.into())).chain(skills).collect()
    }

    /// The one that answers here, or what keeps it from answering.
    pub async fn model(&self) -> Result<String, Problem> {
        self.gateway.store.choice(&self.lane).await?.model.map_or_else(|| self.gateway.setup().models.readiness(), Ok)
    }

    /// Stops what is in hand, which the next session in this chat would otherwise find.
    pub async fn close(mut self) {
        self.abandon().await;
        self.gateway.close().await;
    }

    pub(crate) async fn abandon(&mut self) {
        if self.is_busy() && self.stop().await.is_ok() {
            let ended = async { while !matches!(self.next().await, Update::Done(_)) {} };
            let _ = tokio::time::timeout(GRACE_FOR_A_STOP, ended).await;
        }
    }

    fn watch(&mut self) {
        self.watches += 1;
        let (gateway, news, watch) = (self.gateway.clone(), self.news.clone(), self.watches);
        let (chat, sender) = (Some(self.chat.clone()), Some(UserId::new(terminal::SENDER)));
        let ours = FateFilter { chat, sender, last: self.sent.max(1), ..FateFilter::default() };
        self.watch = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            gateway.idle().await;
            let outcome = gateway.store.fates(ours).await.map_or_else(|error| Outcome::Failed(error.into()), outcome);
            let _ = news.send(News::Settled(watch, outcome));
        })));
    }
}

fn outcome(fates: Vec<FateRow>) -> Outcome {
    let was_stopped = fates.iter().any(|row| row.fate == Fate::Ignored && row.stage == "command");
    match fates.into_iter().rfind(|row| matches!(row.fate, Fate::Failed | Fate::Refused)) {
        Some(row) => Outcome::Failed(Problem::new(row.reason, row.fix)),
        None if was_stopped => Outcome::Stopped,
        None => Outcome::Answered,
    }
}
