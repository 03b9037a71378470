//! What the stand-in clouds share: sandboxes that are scratch folders, their processes, and a record of requests.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::ChildStdin;
use tokio::sync::watch;

use super::*;

pub const KEY: &str = "stand-in-account-key-0123456789";

pub struct Service {
    folder: TempDir,
    pub is_down: AtomicBool,
    /// By name.
    pub sandboxes: Mutex<BTreeMap<String, Sandbox>>,
    pub requests: Mutex<Vec<Request>>,
    processes: Mutex<Vec<Arc<Running>>>,
}

pub struct Sandbox {
    pub status: &'static str,
    pub created_with: Value,
}

#[derive(Clone, serde::Serialize)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub body: Value,
    pub token: String,
    pub origin: String,
}

pub struct Running {
    stdin: tokio::sync::Mutex<Option<ChildStdin>>,
    pub log: watch::Sender<Log>,
}

#[derive(Default)]
pub struct Log {
    pub frames: Vec<(&'static str, Vec<u8>)>,
    pub bytes_written: usize,
    pub exit_code: Option<i32>,
}

impl Service {
    /// Returns its URL too.
    pub async fn start<F>(answer: fn(Arc<Self>, Request) -> F) -> (Arc<Self>, String)
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let (is_down, sandboxes, requests, processes) = Default::default();
        let service = Arc::new(Self { folder: TempDir::new().unwrap(), is_down, sandboxes, requests, processes });
        let served = service.clone();
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            if served.is_down.load(Ordering::SeqCst) {
                return (StatusCode::SERVICE_UNAVAILABLE, Body::from("down for maintenance")).into_response();
            }
            let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
            let request = Request {
                method: method.to_string(),
                path: uri.path().into(),
                query: url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes()).into_owned().collect(),
                body: serde_json::from_slice(&body).unwrap_or_default(),
                token: header("authorization").trim_start_matches("Bearer ").into(),
                origin: format!("http://{}", header("host")),
            };
            served.requests.lock().push(request.clone());
            answer(served, request).await
        };
        (service, serve(axum::Router::new().fallback(handler)).await)
    }

    pub fn status(&self, name: &str) -> Option<&'static str> {
        self.sandboxes.lock().get(name).map(|sandbox| sandbox.status)
    }

    /// Moves a sandbox on if it has the status `from`.
    pub fn advance(&self, name: &str, from: &str, to: &'static str) {
        if let Some(sandbox) = self.sandboxes.lock().get_mut(name).filter(|sandbox| sandbox.status == from) {
            sandbox.status = to;
        }
    }

    pub fn set_all(&self, status: &'static str) {
        self.sandboxes.lock().values_mut().for_each(|sandbox| sandbox.status = status);
    }

    pub fn go_down(&self) {
        self.set_all("stopped");
        self.is_down.store(true, Ordering::SeqCst);
    }

    pub fn come_back(&self) {
        self.is_down.store(false, Ordering::SeqCst);
    }

    /// Returns the process's id.
    pub fn spawn(&self, sandbox: &str, words: &[Value], has_input: bool) -> String {
        let home = self.folder.path().join(sandbox);
        std::fs::create_dir_all(&home).unwrap();
        let mut words = words.iter().map(|word| word.as_str().unwrap());
        let mut command = tokio::process::Command::new(words.next().unwrap());
        command.args(words).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", &home).current_dir(&home);
        command.stdin(if has_input { Stdio::piped() } else { Stdio::null() }).process_group(0);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let running = Arc::new(Running { stdin: child.stdin.take().into(), log: watch::Sender::default() });
        let mut processes = self.processes.lock();
        processes.push(running.clone());
        tokio::spawn(async move {
            let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
            tokio::join!(running.record("stdout", stdout), running.record("stderr", stderr));
            let code = child.wait().await.unwrap().code().unwrap_or(137);
            running.log.send_modify(|log| log.exit_code = Some(code));
        });
        (processes.len() - 1).to_string()
    }

    pub fn process(&self, id: &str) -> Arc<Running> {
        self.processes.lock()[id.parse::<usize>().unwrap()].clone()
    }
}

impl Running {
    async fn record(&self, channel: &'static str, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            self.log.send_modify(|log| log.frames.push((channel, buffer[..count].to_vec())));
        }
    }

    /// Whether the process took it.
    pub async fn send(&self, base64: &Value, then_close: &Value) -> bool {
        let (mut stdin, data) = (self.stdin.lock().await, BASE64_STANDARD.decode(base64.as_str().unwrap_or("")));
        let Some(open) = stdin.as_mut() else { return false };
        let data = data.unwrap();
        let is_taken = open.write_all(&data).await.is_ok();
        self.log.send_modify(|log| log.bytes_written += data.len());
        stdin.take_if(|_| then_close == true);
        is_taken
    }

    pub async fn exit_code(&self) -> i32 {
        self.log.subscribe().wait_for(|log| log.exit_code.is_some()).await.unwrap().exit_code.unwrap()
    }
}

pub fn reply(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}
