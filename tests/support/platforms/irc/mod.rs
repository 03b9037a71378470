//! Real IRC servers: InspIRCd with Anope's accounts, or else ngIRCd, which has none and asks for a password.

mod client;

use std::collections::HashMap;
use std::time::{Duration, Instant};

pub use client::Client;
use futures_util::future::join_all;

use super::programs::{NOBODY, Yard, can_run, spare_port, until_listening};
use super::*;
use crate::support::{Value, json, until};

pub const PASSWORD: &str = "irc-pass-0123456789";
const INSPIRCD: &str = "/usr/sbin/inspircd";
const ANOPE: &str = "/usr/sbin/anope";

pub type Inspircd = Irc<true>;
pub type Ngircd = Irc<false>;

pub struct Irc<const HAS_ACCOUNTS: bool> {
    pub wire: Wire,
    pub people: HashMap<Who, Client>,
    pub tls_port: u16,
    port: u16,
    pub yard: Yard,
}

pub fn is_installed() -> bool {
    can_run(&[INSPIRCD, ANOPE])
}

impl<const HAS_ACCOUNTS: bool> Irc<HAS_ACCOUNTS> {
    pub async fn connect(&self, nick: &str, user: &str) -> Client {
        Client::connect(self.port, (!HAS_ACCOUNTS).then_some(PASSWORD), nick, user).await
    }

    pub async fn identify(&self, client: &Client, account: &str) {
        client.exchange(&format!("PRIVMSG NickServ :IDENTIFY {account} {PASSWORD}"), " 900 ").await;
    }

    async fn enrol(&self, nick: &str) -> Client {
        let client = self.connect(nick, &nick.to_lowercase()).await;
        if HAS_ACCOUNTS {
            let is_linked = || client.heard().iter().any(|line| line.contains(" 303 ") && line.contains("NickServ"));
            until("the services have linked", || {
                client.send("ISON NickServ");
                is_linked()
            })
            .await;
            client.exchange(&format!("PRIVMSG NickServ :REGISTER {PASSWORD}"), " 900 ").await;
        }
        client.exchange("JOIN #tea", " 366 ").await;
        client
    }
}

impl<const HAS_ACCOUNTS: bool> Server for Irc<HAS_ACCOUNTS> {
    const NAME: &str = "irc";
    const LACKS: &[Feature] = {
        use Feature::*;
        &[Replies, Threads, Edits, Recalls, Files, Streaming, Typing, Buttons, Throttling, Deduping, CatchUp, SendOnce]
    };

    async fn start() -> Self {
        let (mut yard, [port, tls_port, link_port]) = (Yard::lay_out(), [(); 3].map(|()| spare_port()));
        yard.run("openssl", "genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048 -out dh.pem");
        for (name, template) in [
            ("inspircd.conf", include_str!("inspircd.conf")),
            ("services.conf", include_str!("anope.conf")),
            ("ngircd.conf", include_str!("ngircd.conf")),
        ] {
            yard.write_config(
                name,
                template,
                &[
                    ("$PLAIN_PORT", &port),
                    ("$TLS_PORT", &tls_port),
                    ("$LINK_PORT", &link_port),
                    ("$PASSWORD", &PASSWORD),
                ],
            );
        }
        if HAS_ACCOUNTS {
            yard.serve(NOBODY, INSPIRCD, "--config $DIR/inspircd.conf --nofork --nopid");
            until_listening(port).await;
            yard.serve(
                NOBODY,
                ANOPE,
                "--nofork --confdir=$DIR/ --dbdir=$DIR/ --logdir=$DIR/ --modulesdir=/usr/lib/anope",
            );
        } else {
            yard.serve(NOBODY, "/usr/sbin/ngircd", "--nodaemon --config $DIR/ngircd.conf");
            until_listening(port).await;
        }
        let wire = Wire::to(&format!("127.0.0.1:{port}")).await;
        let mut irc = Self { wire, people: HashMap::new(), tls_port, port, yard };
        let mut clients = join_all(["Olga", "Ana", "Stranger", "talaria"].map(|nick| irc.enrol(nick))).await;
        clients.pop().unwrap().exchange("QUIT", "ERROR").await;
        irc.people.extend([Who::Olga, Who::Ana, Who::Stranger].into_iter().zip(clients));
        irc
    }

    fn settings(&self) -> Value {
        json!({"sends_per_second": 100_000, "heartbeat_seconds": 3})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("IRC_SERVER", "127.0.0.1".into()),
            ("IRC_PORT", self.wire.address.port().to_string()),
            ("IRC_USE_TLS", "false".into()),
            ("IRC_NICKNAME", "talaria".into()),
            ("IRC_CHANNEL", "#tea".into()),
            (if HAS_ACCOUNTS { "IRC_NICKSERV_PASSWORD" } else { "IRC_SERVER_PASSWORD" }, PASSWORD.into()),
        ]
    }

    fn secrets(&self) -> Vec<String> {
        vec![PASSWORD.into()]
    }

    fn id_of(&self, place: Place) -> String {
        match place {
            Place::Group => "#tea".into(),
            Place::Private(who) if HAS_ACCOUNTS => who.name().to_lowercase(),
            Place::Private(who) => format!("{0}!~{0}@127.0.0.1", who.name().to_lowercase()),
        }
    }

    async fn post(&self, writing: Writing) -> Posted {
        let target = if writing.place == Place::Group { "#tea" } else { "talaria" };
        let mention = if writing.mentions_bot { "talaria: " } else { "" };
        self.people[&writing.from].send(format!("PRIVMSG {target} :{mention}{}", writing.text));
        Posted { writing, handle: Value::Null }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        match place {
            Place::Private(who) => self.people[&who].seen(false),
            Place::Group => self.people[&Who::Olga].seen(true),
        }
    }

    async fn drop_link(&self) {
        self.wire.cut();
    }

    async fn go_silent(&self) {
        self.wire.mute();
    }

    async fn revoke(&self) {
        let keeper = self.connect("keeper", "keeper").await;
        self.identify(&keeper, "talaria").await;
        keeper.exchange("PRIVMSG NickServ :DROP talaria", "dropped").await;
        self.wire.cut();
    }

    async fn round_trip(&self, writing: Writing, answer: &str) -> Duration {
        let (question, began) = (writing.text.clone(), Instant::now());
        self.post(writing).await;
        until("there is an answer", || self.wire.passed_since(began, true, answer).is_some()).await;
        let [asked, answered] = [(false, &*question), (true, answer)]
            .map(|(way, words)| self.wire.passed_since(began, way, words).unwrap());
        clients_time(self.wire.steps_since(asked).into_iter().filter(|(_, at)| *at <= answered))
    }
}
