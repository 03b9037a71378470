//! Sends one line, and in private only to a nick that the server has just said is that person's.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::line::{Codes, Line, is_nick};
use super::listen::Request;
use super::people::{account_id, anonymous_id};
use super::{CHANNELS, Irc, KIND};
use crate::message::{ChatKind, Problem, Recipient, RichText, UserId};
use crate::platform::kit::markup::Dialect;
use crate::platform::kit::web::quoted;
use crate::platform::{Fault, SendError};

const LINK_WITHIN: Duration = Duration::from_secs(10);
const PAUSE_WHEN_TOO_FAST: Duration = Duration::from_secs(10);

struct Link(mpsc::Sender<Request>);

pub async fn send(irc: &Irc, to: &Recipient, text: &RichText) -> Result<(), SendError> {
    let (written, last_nick) = (Codes.write(text), to.context::<String>().filter(|nick| is_nick(nick)));
    if written.trim().is_empty() {
        return Ok(());
    }
    let link = Link::of(irc).await?;
    let _alone = irc.sending.lock().await;
    if to.chat.kind == ChatKind::Private {
        let nick = link.find(irc, &UserId::new(&to.chat.id), last_nick).await?;
        let shut = |cause| SendError::WindowClosed(Problem::new(cause, "have them write to the bot again"));
        return link.say(&nick, &written).await?.map_err(shut);
    }
    let fix = format!("list the channel in {CHANNELS}, and have its operators let the bot speak");
    let (channel, barred) = (to.chat.id.as_str(), |cause| SendError::Permanent(Problem::new(cause, &fix)));
    if !irc.channels.iter().any(|joined| joined == channel) {
        return Err(barred("the bot is not in that channel".to_owned()));
    }
    let written = match last_nick.filter(|_| to.reply_to.is_some()) {
        Some(nick) => format!("{nick}: {written}"),
        // ChanServ and other bots would take it for a command, and run it with this bot's rights.
        None if Codes.text(&text.text).trim_start().starts_with(['!', '.']) => format!("\u{200b}{written}"),
        None => written,
    };
    link.say(channel, &written).await?.map_err(barred)
}

impl Link {
    async fn of(irc: &Irc) -> Result<Self, Fault> {
        let mut links = irc.link.subscribe();
        let open = links.wait_for(|link| link.as_ref().is_some_and(|link| !link.is_closed()));
        let link = timeout(LINK_WITHIN, open).await.ok().and_then(|link| link.ok()?.clone());
        link.map(Self).ok_or_else(|| Fault::outage(KIND.title, "the bot is not connected"))
    }

    async fn ask(&self, lines: Vec<String>, is_last_reply: fn(&Line) -> bool) -> Result<Vec<Line>, SendError> {
        let (answer, answered) = oneshot::channel();
        // A request that cannot be handed over is dropped, and so is not answered.
        let _ = self.0.send(Request { lines, is_last_reply, answer }).await;
        let replies = answered.await.map_err(|_| Fault::outage(KIND.title, "the connection has ended"))?;
        if replies.iter().any(|reply| ["439", "707"].contains(&reply.command.as_str())) {
            return Err(SendError::RetryAfter(PAUSE_WHEN_TOO_FAST));
        }
        Ok(replies)
    }

    /// Success is silent, so a `PING` follows: any refusal comes before its `PONG`.
    async fn say(&self, target: &str, text: &str) -> Result<Result<(), String>, SendError> {
        let lines = vec![format!("PRIVMSG {target} :{text}"), "PING :said".into()];
        let replies = self.ask(lines, |line| line.is_pong("said")).await?;
        let refusal = replies.iter().find(|reply| reply.refuses(target));
        Ok(refusal.map_or(Ok(()), |refusal| Err(format!("the IRC server says: {}", quoted(refusal.last())))))
    }

    async fn find(&self, irc: &Irc, person: &UserId, last_nick: Option<String>) -> Result<String, SendError> {
        let namesake = person.as_str().split('!').next().map(str::to_owned);
        let mut nicks = Vec::from_iter([irc.nicks.of(person), last_nick, namesake].into_iter().flatten());
        nicks.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        for nick in nicks.into_iter().filter(|nick| is_nick(nick)) {
            let replies = self.ask(vec![format!("WHOIS {nick}")], |line| line.command == "318").await?;
            if replies.iter().any(|reply| reply.command == "263") {
                return Err(SendError::RetryAfter(PAUSE_WHEN_TOO_FAST));
            }
            if replies.iter().any(|reply| identifies(reply, &nick).as_ref() == Some(person)) {
                return Ok(nick);
            }
        }
        Err(SendError::WindowClosed(Problem::new(
            "they have left IRC, or their nick is now someone else's",
            "have them write to the bot again",
        )))
    }
}

/// Whom one line of a `WHOIS` shows `nick` to be.
fn identifies(reply: &Line, nick: &str) -> Option<UserId> {
    match reply.command.as_str() {
        _ if !reply.parameter(1).eq_ignore_ascii_case(nick) => None,
        "311" => Some(anonymous_id(nick, &format!("{}@{}", reply.parameter(2), reply.parameter(3)))),
        "330" => Some(account_id(reply.parameter(2))),
        _ => None,
    }
}
