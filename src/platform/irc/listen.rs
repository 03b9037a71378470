//! Holds the connection: hears what is said, keeps the heartbeat, and puts one request at a time to the server.

use std::convert::Infallible;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::line::Line;
use super::login::Session;
use super::{CHANNELS, Irc, KIND, decode};
use crate::message::{Identity, Inbound, Inbox, Problem, SenderKind};
use crate::platform::kit::tcp;
use crate::platform::kit::web::{PATIENCE, quoted};
use crate::platform::{Fault, LinkError};
use crate::task::persist;

/// When this many wait for the disk, the connection is not read either.
const WAITING_EVENTS: usize = 256;
const MISSED_BEATS: u32 = 2;
const MOST_REPLIES: usize = 100;

pub struct Request {
    pub lines: Vec<String>,
    pub is_last_reply: fn(&Line) -> bool,
    /// Gets the numeric replies.
    pub answer: oneshot::Sender<Vec<Line>>,
}

struct Listener<'a> {
    irc: &'a Irc,
    session: Session,
    events: mpsc::Sender<Inbound>,
    open: Option<(Request, Vec<Line>, Instant)>,
    missed_beats: u32,
}

pub async fn listen(irc: &Irc, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
    let session = irc.login.open().await?;
    let identity = irc.login.identity(&session);
    let (account, (events, mut heard)) = (identity.account.clone(), mpsc::channel(WAITING_EVENTS));
    let store = async {
        let mut batch = Vec::new();
        while heard.recv_many(&mut batch, WAITING_EVENTS).await > 0 {
            // The server would not send them again.
            persist(|| inbox.accept(&account, batch.clone())).await;
            batch.clear();
        }
    };
    let listener = Listener { irc, session, events, open: None, missed_beats: 0 };
    tokio::join!(listener.run(inbox, identity), store).0
}

impl Listener<'_> {
    async fn run(mut self, inbox: &dyn Inbox, identity: Identity) -> Result<Infallible, LinkError> {
        let faults = self.join().await?;
        let (link, mut requests) = mpsc::channel::<Request>(1);
        self.irc.link.send_replace(Some(link));
        inbox.connected(&Identity { faults, ..identity }).await;
        let mut beats = interval_at(Instant::now() + self.irc.heartbeat, self.irc.heartbeat);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                line = self.session.connection.line() => self.hear(Line::parse(&line?)).await?,
                Some(request) = requests.recv(), if self.open.is_none() => {
                    self.session.connection.say(&request.lines).await?;
                    self.open = Some((request, Vec::new(), Instant::now()));
                }
                _ = beats.tick() => self.beat().await?,
            }
        }
    }

    /// Returns why a channel could not be joined. The history that some servers play on joining is passed over.
    async fn join(&mut self) -> Result<Vec<Problem>, Fault> {
        let joins = self.irc.channels.iter().map(|channel| format!("JOIN {channel}"));
        self.session.connection.say(&Vec::from_iter(joins.chain(["PING :joined".into()]))).await?;
        let mut faults = Vec::new();
        loop {
            let line = Line::parse(&self.session.connection.line_within(PATIENCE).await?);
            if line.is_pong("joined") {
                return Ok(faults);
            }
            if let Some(channel) = self.irc.channels.iter().find(|channel| line.refuses(channel)) {
                let fix = format!("ask its operators to let the bot in, or take it out of {CHANNELS}");
                faults.push(Problem::new(format!("cannot join {channel}: {}", quoted(line.last())), fix));
            }
            if line.command != "PRIVMSG" || line.parameter(0).eq_ignore_ascii_case(&self.session.nick) {
                self.hear(line).await?;
            }
        }
    }

    async fn hear(&mut self, mut line: Line) -> Result<(), Fault> {
        self.missed_beats = 0;
        line.account.take_if(|_| !self.session.has_account_tags);
        match line.command.as_str() {
            "PING" => self.session.connection.say(&[line.pong()]).await?,
            "ERROR" => return Err(Fault::outage(KIND.title, quoted(line.last()))),
            "NICK" if line.nick() == self.session.nick => self.session.nick = line.last().into(),
            "NICK" => self.irc.nicks.rename(line.nick(), line.last()),
            "KICK" if line.parameter(1).eq_ignore_ascii_case(&self.session.nick) => {
                tracing::warn!("irc: the bot was kicked from {}", quoted(line.parameter(0)));
            }
            "PRIVMSG" => {
                let Some(event) = decode::inbound(&line, &self.session.nick) else { return Ok(()) };
                if event.sender.kind == SenderKind::Person {
                    self.irc.nicks.note(&event.sender.id, line.nick());
                }
                // Its receiver lives as long as this does.
                let _ = self.events.send(event).await;
            }
            _ => self.collect(line),
        }
        Ok(())
    }

    fn collect(&mut self, line: Line) {
        if let Some((request, replies, _)) = self.open.take_if(|(request, ..)| (request.is_last_reply)(&line)) {
            let _ = request.answer.send(replies);
        } else if let Some((_, replies, _)) = &mut self.open
            && line.command.parse::<u16>().is_ok()
            && replies.len() < MOST_REPLIES
        {
            replies.push(line);
        }
    }

    async fn beat(&mut self) -> Result<(), Fault> {
        let is_stuck = self.open.as_ref().is_some_and(|(.., since)| since.elapsed() > 2 * PATIENCE);
        if is_stuck || self.missed_beats == MISSED_BEATS {
            return Err(tcp::silent(KIND.title));
        }
        self.missed_beats += 1;
        // The bot's own last connection may have been holding its nick.
        let wanted = &self.irc.login.nick;
        let reclaim = (!self.session.nick.eq_ignore_ascii_case(wanted)).then(|| format!("NICK {wanted}"));
        self.session.connection.say(&Vec::from_iter(reclaim.into_iter().chain(["PING :beat".into()]))).await
    }
}
