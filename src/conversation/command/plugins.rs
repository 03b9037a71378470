//! The plugins' commands. `/NAME` is short for `/plugin NAME`, which gives them all a place in the fixed table.

use super::{Invocation, Who, of, words as typed};
use crate::conversation::Conversations;
use crate::message::text::{head_and_tail, one_line};
use crate::message::{Caller, Fate, Outgoing, Problem, Received, Verdict, Wording, Words, words};
use crate::plugin::{COMMAND, Scene};
use crate::store::{Change, Ending, Result};

const LONGEST_REPLY: usize = 16_000;

impl Conversations {
    /// The long form of a message that calls a plugin's command. A built-in command of the same name wins.
    pub fn plugin_command_in(&self, message: &Received) -> Option<String> {
        let mut commands = self.plugins.commands().peekable();
        let (name, argument) = commands.peek().and_then(|_| typed(message)).filter(|_| of(message).is_none())?;
        commands.any(|(_, known, _)| known == name).then(|| format!("/plugin {name} {argument}"))
    }
}

/// A line for each that is the caller's to use.
pub fn listed(conversations: &Conversations, caller: &Caller) -> Words {
    let theirs =
        conversations.plugins.commands().filter(|(_, name, _)| Who::Owners.admits(name, caller, conversations));
    theirs.map(|(_, name, does)| Words::from(format!("\n/{name} — {}", one_line(does, 100)))).collect()
}

pub async fn plugin(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (Invocation { message, caller, .. }, store) = (asked, &conversations.store);
    let (name, text) = asked.argument().split_once(char::is_whitespace).unwrap_or((asked.argument(), ""));
    let Some((plugin, ..)) = conversations.plugins.commands().find(|(_, known, _)| *known == name) else {
        let lines = listed(conversations, caller);
        let is_empty = lines == Words::default();
        return Ok(asked.reply(if is_empty { words::NO_PLUGIN_COMMANDS } else { words::PLUGIN_COMMANDS + lines }));
    };
    if let Some(refusal) = Who::Owners.refusal(name, message, caller, conversations) {
        return Ok(refusal);
    }
    let tool = format!("{COMMAND}{name}");
    let said = if store.has_begun(message.id, &tool).await? {
        Err(Problem::new("it was interrupted, and is not run twice", "check what it did before sending it again"))
    } else {
        store.apply(vec![Change::Begin { turn: message.id, call: tool.clone() }]).await?;
        store.sync().await?;
        plugin.say(&tool, Scene::of(None, caller).with("text", text.trim()).facts, plugin.server.timeout()).await
    };
    let done = Verdict::new(Fate::Answered, "command", format!("ran /{name} of the plugin {}", plugin.name()));
    Ok(match said {
        Ok(said) if said.trim().is_empty() => asked.end(done, words::plugin_command_done(name)),
        Ok(said) => {
            let said = head_and_tail(&conversations.agent.tools.mask.apply(&said), LONGEST_REPLY).into_owned();
            Ending::from(done).with(Change::Say(Outgoing { wording: Wording::Markdown(said), ..message.reply("") }))
        }
        Err(Problem { cause, fix }) => {
            let problem = Problem::new(format!("/{name} of the plugin {} failed: {cause}", plugin.name()), fix);
            asked.end(Verdict::failed("command", problem), words::plugin_command_failed(name))
        }
    })
}
