//! `talaria run` on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::dashboard::Dashboard;
use crate::support::*;

struct Screen {
    terminal: File,
    shown: Vec<u8>,
    _daemon: tokio::process::Child,
}

impl Screen {
    fn running(gw: &Gateway) -> Self {
        let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
        tcsetwinsize(&terminal, Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let name = ptsname(&terminal, Vec::new()).unwrap().into_string().unwrap();
        let end = || Stdio::from(File::options().read(true).write(true).open(&name).unwrap());
        let mut command = tokio::process::Command::from(gw.command(&["run"]));
        let daemon = command.stdin(end()).stdout(end()).stderr(end()).kill_on_drop(true).spawn().unwrap();
        rustix::fs::fcntl_setfl(&terminal, rustix::fs::OFlags::NONBLOCK).unwrap();
        Self { terminal: terminal.into(), shown: Vec::new(), _daemon: daemon }
    }

    async fn until(&mut self, what: &str, is_there: impl Fn(&str) -> bool) -> String {
        until(what, || {
            let _ = self.terminal.read_to_end(&mut self.shown);
            is_there(&String::from_utf8_lossy(&self.shown))
        })
        .await;
        String::from_utf8_lossy(&self.shown).into_owned()
    }

    async fn answer(&mut self, question: &str, typed: &str) {
        self.until(question, |shown| shown.contains(question)).await;
        write!(self.terminal, "{typed}\r").unwrap();
    }

    /// Returns all that has been shown.
    async fn gives_a_link(&mut self) -> String {
        let has_link = |shown: &str| shown.split_once("code=").is_some_and(|(_, rest)| rest.contains('\n'));
        let shown = self.until("the link is printed", has_link).await;
        let link = shown.split_whitespace().find(|word| word.contains("code=")).unwrap();
        assert!(super::is_signed_in(&Dashboard::open(link).await.unwrap()).await);
        shown
    }
}

async fn without_a_model() -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"model": null, "platforms": null}));
    gw.write(".env", "");
    gw
}

#[tokio::test]
async fn enter_leaves_set_up_to_the_browser() {
    let gw = without_a_model().await;
    let mut screen = Screen::running(&gw);
    screen.answer("In the browser", "").await;
    assert_has(screen.gives_a_link().await, &["Choose a model in the dashboard"]);
}

#[tokio::test]
async fn a_model_is_set_up_in_the_terminal_and_then_served() {
    let gw = without_a_model().await;
    let (mut screen, model) = (Screen::running(&gw), gw.model.settings("first"));
    for (question, typed) in [
        ("Here, in the terminal", "Here"),
        ("Which model provider?", "custom"),
        ("At what address?", model["base_url"].as_str().unwrap()),
        ("Which model?", "first"),
        ("Its API key:", MODEL_KEY),
        ("Which chat platform?", "later"),
        ("Your time zone?", ""),
    ] {
        screen.answer(question, typed).await;
    }
    assert_has(screen.gives_a_link().await, &["custom:first answers", "Open the dashboard"]);
    assert_has(gw.read(".env"), &[MODEL_KEY]);
}

#[tokio::test]
async fn with_a_model_nothing_is_asked() {
    let gw = Gateway::prepare().await;
    assert_lacks(Screen::running(&gw).gives_a_link().await, &["needs a model"]);
}
