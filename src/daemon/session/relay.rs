//! Turns what the terminal is shown into updates, in the order in which it happened.
//! Messages come through the outbox and sights do not, so a reply's end is fetched from behind what overtook it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::{Outcome, Question, Update};
use crate::config::Mask;
use crate::daemon::Gateway;
use crate::message::{InboxId, MessageId, Outgoing, Wording, text, words};
use crate::platform::Sight;
use crate::platform::terminal::Shown;

pub enum News {
    Shown(Shown),
    /// With the number of the watch that saw it.
    Settled(u64, Outcome),
}

pub enum Relayed {
    Update(Update),
    Settled(u64, Outcome),
}

pub struct Relay {
    gateway: Arc<Gateway>,
    news: UnboundedReceiver<News>,
    out: UnboundedSender<Relayed>,
    backlog: VecDeque<News>,
    /// The one reply that is being streamed.
    open: Option<(InboxId, MessageId)>,
    /// Those that began meanwhile, in the background. They arrive whole.
    muted: HashSet<MessageId>,
    /// Our own ids for calls, since some providers give every call the same one.
    calls: HashMap<(InboxId, String), String>,
}

impl Relay {
    pub async fn run(gateway: Arc<Gateway>, news: UnboundedReceiver<News>, out: UnboundedSender<Relayed>) {
        let (backlog, muted, calls) = Default::default();
        let mut relay = Self { gateway, news, out, backlog, open: None, muted, calls };
        while let Some(news) = relay.next().await {
            match news {
                News::Shown(Shown::Sight(turn, sight)) => relay.sight(turn, sight).await,
                News::Shown(Shown::Message(message)) => relay.message(*message).await,
                News::Settled(watch, outcome) => drop(relay.out.send(Relayed::Settled(watch, outcome))),
            }
        }
    }

    async fn next(&mut self) -> Option<News> {
        if self.backlog.is_empty() { self.news.recv().await } else { self.backlog.pop_front() }
    }

    fn tell(&self, update: Update) {
        let _ = self.out.send(Relayed::Update(update));
    }

    fn is_open(&self, draft: Option<&MessageId>) -> bool {
        self.open.as_ref().is_some_and(|(_, open)| Some(open) == draft)
    }

    async fn sight(&mut self, turn: InboxId, sight: Sight) {
        let mask = Mask::of(&self.gateway.name);
        match sight {
            Sight::Text { draft, .. } if self.muted.contains(&draft) => {}
            Sight::Text { draft, delta } => {
                if !self.is_open(Some(&draft)) {
                    self.end_reply().await;
                }
                if self.open.get_or_insert_with(|| (turn, draft.clone())).1 == draft {
                    self.tell(Update::Text { text: delta });
                } else {
                    self.muted.insert(draft);
                }
            }
            Sight::Restart { draft } if self.is_open(Some(&draft)) => {
                self.open = None;
                self.tell(Update::Restart);
            }
            Sight::Call(call) => {
                self.end_reply().await;
                let id = text::code();
                self.calls.insert((turn, call.id.clone()), id.clone());
                self.tell(Update::call(id, &call, &mask));
            }
            Sight::Result(result) => {
                let id = self.calls.remove(&(turn, result.call_id.clone())).unwrap_or_else(text::code);
                self.tell(Update::result(id, result, &mask));
            }
            Sight::Restart { .. } | Sight::Waiting(_) | Sight::Used(_) => {}
        }
    }

    /// Leaves it open only if it is still being written.
    async fn end_reply(&mut self) {
        let Some((turn, _)) = self.open else { return };
        self.gateway.outbox.idle().await;
        self.backlog.extend(std::iter::from_fn(|| self.news.try_recv().ok()));
        let ends_it = |news: &News| matches!(news, News::Shown(Shown::Message(message)) if self.is_open(message.replaces.as_ref()));
        let is_more = |news: &News| matches!(news, News::Shown(Shown::Sight(_, Sight::Text { draft, .. })) if self.is_open(Some(draft)));
        let end = self.backlog.iter().position(ends_it).filter(|_| !self.backlog.iter().any(is_more));
        if let Some(News::Shown(Shown::Message(message))) = end.and_then(|at| self.backlog.remove(at)) {
            self.message(*message).await;
        } else if self.gateway.store.is_stopped(turn).await.unwrap_or(true) {
            self.open = None;
            self.tell(Update::Restart);
        }
    }

    async fn message(&mut self, Outgoing { wording, replaces, buttons, .. }: Outgoing) {
        let (text, is_markdown) = match wording {
            Wording::Markdown(text) => (text, true),
            Wording::Plain(text) => (text, false),
            Wording::File(file) => (words::cannot_carry_files(&file.path).say(file.language), false),
        };
        let ends_reply = self.is_open(replaces.as_ref());
        if ends_reply {
            self.open = None;
            // An apology takes the place of a reply that failed.
            if !is_markdown {
                self.tell(Update::Restart);
            }
        }
        let commands: Vec<&str> = buttons.iter().filter_map(|button| button.command.as_deref()).collect();
        if let Some(code) = commands.first().and_then(|command| command.strip_prefix("/approve ")) {
            let open = self.gateway.store.open_questions().await.unwrap_or_default();
            // One that has been answered or stopped meanwhile is not put.
            if let Some(decision) = open.into_iter().find(|decision| decision.code == code) {
                let call = self.calls.get(&(decision.turn, decision.call_id.clone())).cloned().unwrap_or_default();
                let question = Question { call, text, ..Question::about(decision) };
                let may_stand = commands.contains(&question.standing_approval().as_str());
                self.tell(Update::Approval(Question { may_stand, ..question }));
            }
            return;
        }
        let (mut text, mut choices) = (text, Vec::new());
        for button in buttons {
            match button.command {
                Some(command) => text += &format!("\n{}: {command}", button.label),
                None => choices.push(button.label),
            }
        }
        self.tell(Update::Message { text, is_markdown, is_streamed: ends_reply && is_markdown, choices });
    }
}
