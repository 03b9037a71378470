//! One of the editor's sessions: its orders in, and its updates out.

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::prompt::{self, Project};
use super::wire::{self, Block, Fault};
use crate::daemon::{Outcome, Question, Session, Update};
use crate::message::Problem;

pub enum Order {
    /// Each with the id of its request.
    Load(Value),
    Prompt(Value, Vec<Block>),
    Cancel,
    /// The code of a question, and the editor's response to it.
    Decide(String, Value),
}

pub struct Thread {
    id: String,
    session: Session,
    project: Project,
    /// The requests that the next `Done` answers. Any after the first have steered its turn.
    prompts: Vec<Value>,
    /// The calls without a result.
    running: Vec<String>,
    is_cancelled: bool,
    /// What has been sent of the reply in progress.
    streamed: String,
    /// An editor joins chunks that follow each other, so the next message needs a gap before it.
    is_after_message: bool,
}

impl Thread {
    pub fn new(id: String, session: Session, project: Project) -> Self {
        let (prompts, running, streamed) = Default::default();
        Self { id, session, project, prompts, running, is_cancelled: false, streamed, is_after_message: false }
    }

    /// Until the orders end.
    pub async fn serve(mut self, mut orders: mpsc::Receiver<Order>) {
        let command = |(name, description)| json!({"name": name, "description": description});
        let commands: Vec<Value> = self.session.commands().await.into_iter().map(command).collect();
        self.tell(json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}));
        loop {
            tokio::select! {
                order = orders.recv() => match order {
                    Some(order) => self.obey(order).await.unwrap_or_else(|problem| tracing::error!("{problem}")),
                    None => break,
                },
                update = self.session.next() => self.show(update),
            }
        }
        self.done(Outcome::Stopped);
        self.session.close().await;
    }

    async fn obey(&mut self, order: Order) -> Result<(), Problem> {
        match order {
            Order::Load(id) => {
                let past = self.session.past().await.map(|past| past.into_iter().for_each(|update| self.show(update)));
                self.come_to_rest();
                wire::respond(&id, past.map(|()| json!({})).map_err(Fault::from));
            }
            Order::Prompt(id, blocks) => match self.prompt(blocks).await {
                Ok(()) => self.prompts.push(id),
                Err(fault) => wire::respond(&id, Err(fault)),
            },
            Order::Cancel => self.cancel().await?,
            Order::Decide(code, response) => {
                let Some(question) = self.session.questions().iter().find(|open| open.code == code) else {
                    return Ok(());
                };
                let outcome = &response["outcome"];
                let command = match (outcome["outcome"].as_str(), outcome["optionId"].as_str()) {
                    (Some("cancelled"), _) => return self.cancel().await,
                    (Some("selected"), Some("allow_once")) => question.approval(),
                    (Some("selected"), Some("allow_always")) if question.may_stand => question.standing_approval(),
                    _ => question.denial(),
                };
                self.mark(&question.call, "in_progress");
                self.session.send(&command).await?;
            }
        }
        Ok(())
    }

    async fn prompt(&mut self, blocks: Vec<Block>) -> Result<(), Fault> {
        let (text, files) = tokio::task::block_in_place(|| prompt::message(blocks, &self.project))?;
        Ok(self.session.send_with(&text, files).await?)
    }

    async fn cancel(&mut self) -> Result<(), Problem> {
        if self.session.is_busy() && !std::mem::replace(&mut self.is_cancelled, true) {
            self.session.stop().await?;
        }
        Ok(())
    }

    fn show(&mut self, update: Update) {
        match update {
            Update::Said { text } => {
                self.is_after_message = false;
                self.tell(json!({"sessionUpdate": "user_message_chunk", "content": {"type": "text", "text": text}}));
            }
            Update::Text { text } => {
                self.say(&text);
                self.streamed += &text;
            }
            Update::Restart => self.withdraw(),
            Update::Message { text, is_markdown, is_streamed, choices } => {
                let rest = text.trim_start().strip_prefix(self.streamed.trim()).filter(|_| is_streamed);
                match rest {
                    Some(rest) => {
                        self.say(if self.streamed.ends_with(char::is_whitespace) { rest.trim_start() } else { rest })
                    }
                    None => {
                        if is_streamed {
                            self.withdraw();
                        }
                        self.is_after_message |= !self.streamed.is_empty();
                        self.say(&if is_markdown { text } else { text.replace('\n', "  \n") });
                    }
                }
                self.say(&choices.iter().map(|choice| format!("\n- {choice}")).collect::<String>());
                self.is_after_message = true;
                if is_streamed {
                    self.streamed.clear();
                }
            }
            Update::ToolCall { id, name, title, arguments } => {
                self.running.push(id.clone());
                self.is_after_message = false;
                self.tell(json!({
                    "sessionUpdate": "tool_call", "toolCallId": id, "title": title, "kind": kind(&name),
                    "status": "in_progress", "rawInput": arguments,
                }));
            }
            Update::ToolResult { id, text, is_error, .. } => {
                self.running.retain(|running| *running != id);
                self.tell(json!({
                    "sessionUpdate": "tool_call_update", "toolCallId": id, "content": content(&text),
                    "status": if is_error { "failed" } else { "completed" },
                }));
            }
            Update::Approval(question) => self.ask(&question),
            Update::Done(outcome) => self.done(outcome),
        }
    }

    /// The protocol cannot take back a chunk.
    fn withdraw(&mut self) {
        if !std::mem::take(&mut self.streamed).is_empty() {
            self.say("\n\n(That text was withdrawn.)");
            self.is_after_message = true;
        }
    }

    fn say(&mut self, text: &str) {
        if !text.is_empty() {
            let text = format!("{}{text}", if std::mem::take(&mut self.is_after_message) { "\n\n" } else { "" });
            self.tell(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}));
        }
    }

    fn ask(&self, question: &Question) {
        let kinds = [("allow_once", "Approve"), ("reject_once", "Deny"), ("allow_always", "Always")];
        let offered = kinds.iter().take(if question.may_stand { 3 } else { 2 });
        let options: Vec<_> =
            offered.map(|(kind, name)| json!({"optionId": kind, "kind": kind, "name": name})).collect();
        let call = json!({"toolCallId": question.call, "status": "pending", "content": content(&question.text)});
        let params = json!({"sessionId": self.id, "toolCall": call, "options": options});
        wire::request(&format!("{}/{}", self.id, question.code), "session/request_permission", params);
    }

    fn done(&mut self, outcome: Outcome) {
        let outcome = if std::mem::take(&mut self.is_cancelled) { Outcome::Stopped } else { outcome };
        self.come_to_rest();
        for id in self.prompts.drain(..) {
            let response = match &outcome {
                Outcome::Answered => Ok(json!({"stopReason": "end_turn"})),
                Outcome::Stopped => Ok(json!({"stopReason": "cancelled"})),
                Outcome::Failed(problem) => Err(problem.clone().into()),
            };
            wire::respond(&id, response);
        }
    }

    /// A call that was stopped would otherwise spin in the editor for ever.
    fn come_to_rest(&mut self) {
        self.running.iter().for_each(|call| self.mark(call, "failed"));
        (self.running, self.streamed, self.is_after_message) = Default::default();
    }

    fn mark(&self, call: &str, status: &str) {
        self.tell(json!({"sessionUpdate": "tool_call_update", "toolCallId": call, "status": status}));
    }

    fn tell(&self, update: Value) {
        wire::notify("session/update", json!({"sessionId": self.id, "update": update}));
    }
}

/// Fenced, since editors read it as Markdown, which could hide part of a command.
fn content(text: &str) -> Value {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    json!([{"type": "content", "content": {"type": "text", "text": format!("{fence}\n{text}\n{fence}")}}])
}

/// Editors choose an icon by it.
fn kind(tool: &str) -> &'static str {
    match tool {
        "read_file" | "read_result" | "skill_view" => "read",
        "write_file" | "patch" => "edit",
        "search_files" | "session_search" | "web_search" | "tool_search" => "search",
        "terminal" | "process" => "execute",
        "web_extract" => "fetch",
        "todo" | "submit_plan" => "think",
        _ => "other",
    }
}
