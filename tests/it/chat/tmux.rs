//! The interface on a real terminal.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use super::asking_before_todo;
use crate::support::*;

/// A shell in a tmux server of its own.
struct Tmux {
    socket: PathBuf,
}

impl Tmux {
    async fn chatting(gw: &Gateway, command: &str) -> Self {
        let tmux = Self { socket: gw.home().join("tmux") };
        let programs = PathBuf::from(env!("CARGO_BIN_EXE_talaria")).with_file_name("");
        let (home, programs) = (gw.home().display().to_string(), programs.display());
        let shell = format!("env -i TERM=screen TALARIA_HOME={home} PATH={programs}:/usr/bin:/bin PS1='$ ' sh -i");
        tmux.run(&["-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", &shell]);
        tmux.shows(&["$"]).await;
        tmux.enter(command);
        tmux.shows(&["/ commands"]).await;
        tmux
    }

    fn run(&self, words: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        let output = tmux.env("LC_ALL", "C.UTF-8").arg("-S").arg(&self.socket).args(words).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    fn press(&self, keys: &[&str]) {
        self.run(&[&["send-keys"], keys].concat());
    }

    fn enter(&self, text: &str) {
        self.press(&["-l", text]);
        self.press(&["Enter"]);
    }

    /// With the scrollback.
    fn text(&self) -> String {
        self.run(&["capture-pane", "-p", "-S", "-"]).trim_end().to_owned()
    }

    async fn shows(&self, needles: &[&str]) -> String {
        let mut text = String::new();
        let is_shown = || {
            text = self.text();
            needles.iter().all(|needle| text.contains(needle))
        };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(30), until("it is shown", is_shown)).await;
        assert_has(&text, needles);
        text
    }

    async fn cursor_is_in(&self, column: usize) {
        until("the cursor is there", || self.run(&["display", "-p", "#{cursor_x}"]).trim() == column.to_string()).await;
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn text_is_edited_in_any_script_pasted_completed_and_recalled_after_a_restart() {
    let gw = Gateway::prepare().await;
    let tmux = Tmux::chatting(&gw, "talaria chat").await;
    tmux.press(&["你好世界", "Left", "Left", "BSpace", "们"]);
    tmux.shows(&["❯ 你们世界"]).await;
    tmux.cursor_is_in(6).await;
    tmux.press(&["End", "C-j", "two", "M-Enter"]);
    tmux.run(&["set-buffer", "three\nfour", ";", "paste-buffer", "-p"]);
    tmux.shows(&["❯ 你们世界\n  two\n  three\n  four"]).await;
    assert_eq!(gw.model.count(), 0);
    tmux.press(&["Enter"]);
    tmux.shows(&["re: 你们世界\ntwo\nthree\nfour"]).await;

    tmux.press(&["/who"]);
    tmux.shows(&["› /whoami  Show your id"]).await;
    tmux.press(&["Tab", "Enter"]);
    tmux.shows(&["telegram:1001"]).await;
    tmux.enter(&format!("my key is {MODEL_KEY}"));
    tmux.shows(&["re: my key is [secret]"]).await;
    tmux.press(&["C-d"]);
    until("it has left", || tmux.text().ends_with('$')).await;
    assert_eq!(gw.home().join("terminal-history").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_lacks(gw.read("terminal-history"), &[MODEL_KEY]);

    tmux.enter("clear; talaria chat --continue");
    tmux.shows(&["❯ my key is [secret]", "/ commands"]).await;
    tmux.press(&["Up", "Up"]);
    tmux.shows(&["❯ /whoami\n  custom"]).await;
    tmux.press(&["C-c", "世界", "C-r", "Enter"]);
    until("it is sent again", || gw.model.count() == 3).await;
    assert!(gw.model.last().said().ends_with("你们世界\ntwo\nthree\nfour"));
    assert!(gw.model.last().extends(&gw.model.calls()[1]));

    gw.model.script([says(&format!("| Day | Plan |\n|---|---|\n| Friday | {} |", "x".repeat(60)))]);
    tmux.enter("plan");
    tmux.shows(&["Friday  xxx", "/ commands"]).await;
    tmux.enter("/forget all telegram:1001 yes");
    tmux.shows(&["Forgotten."]).await;
    tmux.press(&["Up", "Up", "-typed"]);
    tmux.shows(&["❯ -typed"]).await;
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn a_turn_streams_asks_is_steered_and_is_stopped() {
    let (gw, gate) = (asking_before_todo().await, Gate::shut());
    let tmux = Tmux::chatting(&gw, "talaria chat").await;
    let opening = "# Plan\n\n- **first** \u{1b}[2J\u{1b}]2;mine\u{7}step";
    gw.model.script([says(opening).waits(&gate).says("s").calls("todo", json!({})), says("All `done`.")]);
    tmux.enter("go");
    tmux.shows(&["❯ go\n\nPlan\n\n• first [2J]2;minestep", "Type to steer"]).await;
    assert_lacks(tmux.run(&["display", "-p", "#{pane_title}"]), &["mine"]);
    tmux.enter("and be brief");
    tmux.shows(&["and be brief"]).await;
    gate.open();
    tmux.shows(&["? May I run todo", "y approves"]).await;
    tmux.enter("y");
    let text = tmux.shows(&["minesteps\n\n❯ and be brief\n\n? May", "✓ todo\n  []", "All done.", "/ commands"]).await;
    assert_eq!((text.matches("Plan").count(), gw.model.last().question().as_str()), (1, "and be brief"));
    assert_has(tmux.run(&["capture-pane", "-p", "-e"]), &["\u{1b}[36mdone"]);

    gw.model.script([says("Half a").waits(&Gate::shut())]);
    tmux.enter("more");
    tmux.shows(&["Half a"]).await;
    tmux.press(&["Escape"]);
    tmux.shows(&["Half a\n\nStopped.", "/ commands"]).await;

    gw.model.script([calls("clarify", json!({"question": "Which?", "choices": ["Tea", "Jam"]}))]);
    tmux.enter("pick");
    tmux.shows(&["  2. Jam", "Type a number"]).await;
    tmux.enter("2");
    tmux.shows(&["re: Jam"]).await;
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn resizing_and_long_answers_neither_lose_nor_repeat_a_line() {
    let (gw, gate) = (Gateway::prepare().await, Gate::shut());
    let tmux = Tmux::chatting(&gw, "NO_COLOR=1 talaria chat").await;
    let code: String = (1..=60).map(|number| format!("line {number};\n")).collect();
    let answer = format!("```\n{code}```\n\nSTART {}", "漢字と words ".repeat(12));
    gw.model.script([says(&answer).waits(&gate).says("END")]);
    tmux.enter("go");
    tmux.press(&[&"入力".repeat(15)]);
    tmux.shows(&["START", "入力入力"]).await;
    for (columns, cursor) in [("40", 26), ("100", 62), ("31", 6), ("70", 62)] {
        tmux.run(&["resize-window", "-x", columns, "-y", "24"]);
        tmux.shows(&[&format!("{}\n  Type to steer", "入力".repeat(cursor / 4))]).await;
        tmux.cursor_is_in(cursor).await;
    }
    gate.open();
    let text = tmux.shows(&["END", &code, "/ commands"]).await;
    let counts = ["line 60;", "START", "漢", "入", "❯", "Working"].map(|needle| text.matches(needle).count());
    assert_eq!(counts, [1, 1, 12, 15, 2, 0], "{text}");
    assert_lacks(tmux.run(&["capture-pane", "-p", "-e", "-S", "-"]), &["\u{1b}[36m"]);
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn the_terminal_is_restored_on_every_way_out() {
    let gw = Gateway::prepare().await;
    gw.write("chat", "echo $$ > $TALARIA_HOME/pid; exec talaria chat");
    gw.write("check", "[ \"$(stty -g)\" = \"$before\" ] && echo \"restored after $1\"");
    let chat = "clear; sh $TALARIA_HOME/chat; sh $TALARIA_HOME/check $?";
    let tmux = Tmux::chatting(&gw, &format!("export before=$(stty -g); {chat}")).await;
    tmux.press(&["C-z"]);
    tmux.shows(&["restored after 148"]).await;
    tmux.enter("fg; sh $TALARIA_HOME/check $?");
    tmux.shows(&["/ commands"]).await;
    tmux.press(&["C-c", "C-c"]);
    tmux.shows(&["restored after 0"]).await;
    for (signal, code) in [("-TERM", 143), ("-HUP", 129), ("-INT", 130), ("-QUIT", 131)] {
        tmux.enter(chat);
        tmux.shows(&["/ commands"]).await;
        Command::new("kill").args([signal, gw.read("pid").trim()]).status().unwrap();
        tmux.shows(&[&format!("restored after {code}")]).await;
    }
    tmux.run(&["set-buffer", "echo un$?marked\n", ";", "paste-buffer", "-p"]);
    assert_lacks(tmux.shows(&["un0marked"]).await, &["200~"]);

    gw.model.script([never()]);
    tmux.enter(chat);
    tmux.shows(&["/ commands"]).await;
    tmux.enter("slow");
    until("the model is asked", || gw.model.count() == 1).await;
    drop(tmux);
    let is_alive = || Command::new("ps").args(["-o", "stat=", gw.read("pid").trim()]).output().unwrap().stdout;
    until("closing the window has ended it", || matches!(is_alive().first(), None | Some(b'Z'))).await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'pending'"), 0);
}
