//! The daemon under test, in a scratch home.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use super::*;

pub const OWNER: i64 = 1001;
pub const ANA: i64 = 1002;
pub const BEN: i64 = 1003;
pub const STRANGER: i64 = 9999;
pub const GROUP: i64 = -1_001_234_567_890;
pub const MODEL_KEY: &str = "sk-test-model-key-0123456789";

pub struct Gateway {
    pub telegram: Telegram,
    pub model: Model,
    /// The daemon's whole environment, beside `TALARIA_HOME`.
    pub env: BTreeMap<String, String>,
    config: Value,
    scratch: Arc<TempDir>,
    /// None for the default profile, which alone has the process.
    profile: Option<String>,
    process: Option<Child>,
}

pub struct Output {
    pub ok: bool,
    pub stdout: String,
    /// Standard output, then standard error.
    pub text: String,
}

impl Gateway {
    pub async fn start() -> Self {
        Self::start_with(json!({})).await
    }

    pub async fn start_with(config: Value) -> Self {
        let mut gateway = Self::prepare().await;
        gateway.configure(config);
        gateway.run().await;
        gateway
    }

    /// Configured and not started: an owner, the members Ana and Ben, one listed group, and no pacing to speak of.
    pub async fn prepare() -> Self {
        Self::in_home(Arc::new(TempDir::new().unwrap()), None, Model::start().await, Telegram::start().await)
    }

    /// Another profile in the same home, configured alike, with a bot and a model server of its own.
    pub async fn add_profile(&self, name: &str) -> Self {
        self.add_profile_on(name, Model::start().await, Telegram::start().await)
    }

    pub fn add_profile_on(&self, name: &str, model: Model, telegram: Telegram) -> Self {
        Self::in_home(self.scratch.clone(), Some(name.to_owned()), model, telegram)
    }

    fn in_home(scratch: Arc<TempDir>, profile: Option<String>, model: Model, telegram: Telegram) -> Self {
        let config = json!({
            "model": model.settings("first"),
            "timezone": "UTC",
            "owners": [format!("telegram:{OWNER}")],
            "limits": {"messages_per_minute": 100_000},
            "platforms": {"telegram": {
                "api_url": telegram.url, "sends_per_second": 100_000, "allow_from": [ANA, BEN], "group_allow_from": [GROUP],
            }},
            "http": {"listen": "127.0.0.1:0"},
        });
        let mut gateway = Self { telegram, model, env: BTreeMap::new(), config, scratch, profile, process: None };
        gateway.configure(if gateway.profile.is_some() { json!({"http": null}) } else { json!({}) });
        gateway.write(".env", format!("TELEGRAM_BOT_TOKEN={}\nMODEL_API_KEY={MODEL_KEY}\n", gateway.telegram.token()));
        gateway
    }

    /// Merges changes into `config.yaml`.
    pub fn configure(&mut self, changes: Value) {
        merge(&mut self.config, changes);
        self.write("config.yaml", serde_yaml::to_string(&self.config).unwrap());
    }

    pub fn home(&self) -> PathBuf {
        self.profile.as_ref().map_or(self.root(), |name| self.root().join("profiles").join(name))
    }

    pub fn root(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    /// Changes the config of a running daemon, and waits until that has been taken up.
    pub async fn reconfigure(&mut self, changes: Value) {
        let reloads = self.reloads();
        self.configure(changes);
        self.until("it has reloaded", || self.reloads() > reloads).await;
    }

    pub fn reloads(&self) -> usize {
        self.log().matches(&format!("reloaded {}\n", self.home().display())).count()
    }

    pub async fn is_polling(&self) {
        self.until("it polls", || !self.telegram.calls("getUpdates").is_empty()).await;
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.home().join(name);
        talaria::config::create_private_dir(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home().join(name)).unwrap()
    }

    pub fn add_secret(&self, name: &str, value: &str) {
        self.write(".env", format!("{}{name}={value}\n", self.read(".env")));
    }

    /// Starts the daemon, and waits until it polls.
    pub async fn run(&mut self) {
        let polls = self.telegram.calls("getUpdates").len();
        self.spawn();
        self.until("the daemon polls", || self.telegram.calls("getUpdates").len() > polls).await;
    }

    pub fn spawn(&mut self) {
        let log = || fs::File::options().create(true).append(true).open(self.scratch.path().join("log")).unwrap();
        self.process = Some(self.command(&["run"]).stdout(log()).stderr(log()).spawn().unwrap());
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).unwrap();
        }
    }

    pub async fn crash_and_restart(&mut self) {
        self.kill();
        self.run().await;
    }

    /// SIGTERM, which must end it cleanly.
    pub async fn stop(&mut self) {
        let mut process = self.process.take().unwrap();
        rustix::process::kill_process(rustix::process::Pid::from_child(&process), rustix::process::Signal::TERM)
            .unwrap();
        self.until("the daemon exits", || process.try_wait().unwrap().is_some()).await;
        assert!(process.wait().unwrap().success(), "{}", self.log());
    }

    pub async fn restart(&mut self) {
        self.stop().await;
        self.run().await;
    }

    /// All that the daemon has printed, over all its runs.
    pub fn log(&self) -> String {
        fs::read_to_string(self.scratch.path().join("log")).unwrap_or_default()
    }

    pub fn command(&self, words: &[&str]) -> Command {
        // Cargo builds no binary for an example, so the tour is its own daemon.
        let mut command = Command::new(
            option_env!("CARGO_BIN_EXE_talaria").map_or_else(|| std::env::current_exe().unwrap(), PathBuf::from),
        );
        command
            .args(self.profile.iter().flat_map(|name| ["-p", name]))
            .args(words)
            .env_clear()
            .envs(&self.env)
            .env("TALARIA_HOME", self.root())
            .stdin(Stdio::null());
        command
    }

    pub async fn cli(&self, words: &[&str]) -> Output {
        output_of(self.command(words)).await
    }

    /// What `talaria why --json` prints, oldest first.
    pub async fn why(&self) -> Vec<Value> {
        self.json_lines(&["why", "--json", "-n", "100000"]).await
    }

    pub async fn json_lines(&self, words: &[&str]) -> Vec<Value> {
        let output = self.cli(words).await;
        assert!(output.ok, "{}", output.text);
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Each message's fate and stage, as `refused at access`.
    pub async fn fates(&self) -> Vec<String> {
        self.why()
            .await
            .iter()
            .map(|row| format!("{} at {}", row["fate"].as_str().unwrap(), row["stage"].as_str().unwrap()))
            .collect()
    }

    /// Sends a message, waits until all is settled, and returns the texts that the bot has sent to that chat since.
    pub async fn ask(&self, post: Post) -> Vec<String> {
        let (chat, before) = (post.chat(), self.telegram.texts(post.chat()).len());
        self.telegram.post(post);
        self.settle().await;
        self.telegram.texts(chat).split_off(before)
    }

    /// Waits until every update is confirmed and has a fate, and every reply is sent.
    pub async fn settle(&self) {
        let waiting = "SELECT (SELECT COUNT(*) FROM inbox WHERE fate = 'pending') + (SELECT COUNT(*) FROM outbox WHERE is_parked = 0)";
        self.until("all is settled", || self.telegram.unconfirmed() == 0 && self.count(waiting) == 0).await;
    }

    /// Waits for the bot's latest message in a chat to be one with buttons.
    pub async fn question_in(&self, chat: i64) -> Sent {
        self.until("there are buttons", || {
            self.telegram.count(chat) > 0 && self.telegram.last(chat).buttons().count() > 0
        })
        .await;
        self.telegram.last(chat)
    }

    /// One turn in which the model makes one call. Returns the result that it was shown.
    pub async fn use_tool(&self, post: Post, tool: &str, arguments: Value) -> String {
        self.model.script([calls(tool, arguments)]);
        self.ask(post).await;
        self.last_result()
    }

    pub fn last_result(&self) -> String {
        self.model.last().results().last().unwrap().to_string()
    }

    /// Waits until the daemon has taken in every update, answered or not.
    pub async fn received(&self) {
        self.until("every update is confirmed", || self.telegram.unconfirmed() == 0).await;
    }

    pub fn count(&self, select: &str) -> i64 {
        self.database().query_row(select, [], |row| row.get(0)).unwrap()
    }

    pub fn database(&self) -> Connection {
        Connection::open_with_flags(self.home().join("state.db"), OpenFlags::SQLITE_OPEN_READ_WRITE).unwrap()
    }

    pub async fn until(&self, what: &str, holds: impl FnMut() -> bool) {
        assert!(eventually(holds).await, "gave up waiting until {what}. The log:\n{}", self.log());
    }
}

pub async fn output_of(mut command: Command) -> Output {
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    Output { ok: output.status.success(), text: stdout.clone() + &String::from_utf8(output.stderr).unwrap(), stdout }
}

/// Whatever a test is about, no request in it may be invalid and nothing may panic.
impl Drop for Gateway {
    fn drop(&mut self) {
        self.kill();
        if !std::thread::panicking() {
            assert_eq!(self.model.complaints(), Vec::<String>::new(), "the model was sent an invalid request");
            assert_lacks(self.log(), &["panicked at", MODEL_KEY, TOKEN_SECRET]);
        }
    }
}
