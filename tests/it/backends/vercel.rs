//! A stand-in for Vercel Sandbox.

use axum::body::Body;
use axum::response::Response;

use super::service::{KEY, Request, Sandbox, Service, reply};
use super::*;

const TEAM: &str = "team_stand_in";
const PROJECT: &str = "prj_stand_in";
/// Once a command has printed this, the first connection to its log breaks.
pub const BREAK: &str = "break the log";

pub struct Vercel {
    pub service: Arc<Service>,
    pub url: String,
}

impl Vercel {
    pub async fn start() -> Self {
        let (service, url) = Service::start(answer).await;
        Self { service, url }
    }
}

#[async_trait]
impl Site for Vercel {
    fn settings(&self) -> Value {
        json!({"backend": "vercel_sandbox", "vercel_sandbox": {"api_url": self.url, "image": "python"}})
    }

    fn secrets(&self) -> Vec<(&str, &str)> {
        vec![("VERCEL_TOKEN", KEY), ("VERCEL_TEAM_ID", TEAM), ("VERCEL_PROJECT_ID", PROJECT)]
    }

    async fn go_down(&mut self) -> [&'static str; 2] {
        self.service.go_down();
        ["down for maintenance", "VERCEL_TOKEN"]
    }

    async fn come_back(&mut self) {
        self.service.come_back();
    }

    fn notices_a_dead_daemon(&self) -> bool {
        false
    }
}

fn refuse(status: u16, code: &str) -> Response {
    reply(status, json!({"error": {"code": code, "message": code}}))
}

/// A session goes by its sandbox's name.
async fn answer(service: Arc<Service>, request: Request) -> Response {
    let (path, body): (Vec<_>, _) = (request.path.split('/').skip(1).collect(), &request.body);
    let asks = |key, value: &str| request.query.get(key).is_some_and(|given| given == value);
    let describe = |name: &str| {
        let status = service.status(name);
        let sandbox = json!({"name": name, "currentSessionId": name, "status": status});
        reply(200, json!({"sandbox": sandbox, "session": {"id": name, "status": status}, "routes": []}))
    };
    let written = |id: &str| service.process(id).log.borrow().bytes_written;
    let command = |session: &str, id: &str, exit_code: Option<i32>| {
        let command = json!({"id": id, "name": "sh", "args": [], "cwd": "/", "sessionId": session, "startedAt": 0, "exitCode": exit_code});
        reply(200, json!({"command": command, "bytesWritten": written(id)}))
    };
    match (request.method.as_str(), &path[..]) {
        _ if request.token != KEY || !asks("teamId", TEAM) => refuse(403, "forbidden"),
        ("POST", ["v3", "sandboxes"]) if body["projectId"] == PROJECT => {
            let (name, new) =
                (body["name"].as_str().unwrap(), Sandbox { status: "pending", created_with: body.clone() });
            let is_new = service.sandboxes.lock().insert(name.into(), new).is_none();
            if is_new { describe(name) } else { refuse(409, "conflict") }
        }
        ("GET", ["v2", "sandboxes", name]) if asks("projectId", PROJECT) && service.status(name).is_some() => {
            service.advance(name, "pending", "running");
            if asks("resume", "true") {
                service.advance(name, "stopped", "pending");
            }
            describe(name)
        }
        (method, ["v2", "sandboxes", "sessions", name, rest @ ..]) => match (method, rest) {
            _ if service.status(name) != Some("running") => refuse(410, "sandbox_stopped"),
            ("POST", ["extend-timeout"]) => describe(name),
            ("POST", ["cmd"]) => {
                let words = [&[body["command"].clone()], &body["args"].as_array().unwrap()[..]].concat();
                command(name, &service.spawn(name, &words, body["attachStdin"] == true), None)
            }
            ("GET", ["cmd", id]) if asks("wait", "true") => {
                command(name, id, Some(service.process(id).exit_code().await))
            }
            ("POST", ["cmd", id, "stdin"]) if body["data"].is_string() && body["offset"] != written(id) => {
                refuse(400, "bad_offset")
            }
            ("POST", ["cmd", id, "stdin"]) => match service.process(id).send(&body["data"], &body["close"]).await {
                true => command(name, id, None),
                false => refuse(400, "stdin_closed"),
            },
            ("GET", ["cmd", id, "logs"]) => {
                let is_first = service.requests.lock().iter().filter(|seen| seen.path == request.path).count() == 1;
                logs(&service, id, is_first)
            }
            _ => refuse(404, "not_found"),
        },
        _ => refuse(404, "not_found"),
    }
}

/// From the start, and as text.
fn logs(service: &Service, id: &str, may_break: bool) -> Response {
    let start = (service.process(id).log.subscribe(), 0);
    Response::new(Body::from_stream(futures_util::stream::unfold(start, move |(mut watched, next)| async move {
        let log = watched.wait_for(|log| log.frames.len() > next || log.exit_code.is_some()).await.ok()?;
        let (stream, data) = log.frames.get(next)?;
        let line = json!({"stream": stream, "data": String::from_utf8_lossy(data)}).to_string() + "\n";
        let breaks = may_break && log.frames[..next].iter().any(|(_, data)| data.ends_with(BREAK.as_bytes()));
        drop(log);
        Some((if breaks { Err("broken") } else { Ok(line) }, (watched, next + 1)))
    })))
}
