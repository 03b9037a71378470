//! A stand-in for Daytona's v2 API and for a sandbox's toolbox.

use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::service::{KEY, Request, Sandbox, Service, reply};
use super::*;

const FRAMES_PER_PAGE: usize = 16;
const TIME: &str = "2099-01-01T00:00:00Z";

pub struct Daytona {
    pub service: Arc<Service>,
    pub url: String,
}

impl Daytona {
    pub async fn start() -> Self {
        let (service, url) = Service::start(answer).await;
        Self { service, url }
    }
}

#[async_trait]
impl Site for Daytona {
    fn settings(&self) -> Value {
        json!({"backend": "daytona", "daytona": {"api_url": self.url, "image": "python:3.13"}})
    }

    fn secrets(&self) -> Vec<(&str, &str)> {
        vec![("DAYTONA_API_KEY", KEY)]
    }

    async fn go_down(&mut self) -> [&'static str; 2] {
        self.service.go_down();
        ["down for maintenance", "DAYTONA_API_KEY"]
    }

    async fn come_back(&mut self) {
        self.service.come_back();
    }

    fn notices_a_dead_daemon(&self) -> bool {
        false
    }
}

fn refuse(status: u16, code: &str) -> Response {
    reply(status, json!({"statusCode": status, "code": code, "message": code}))
}

async fn answer(service: Arc<Service>, request: Request) -> Response {
    let path: Vec<_> = request.path.split('/').skip(1).collect();
    let describe = |id: &str| {
        json!({
            "id": id, "name": id, "status": service.status(id), "toolbox_proxy_url": format!("{}/toolbox", request.origin),
            "class": "linux", "cpu": 1, "cores_max": 1, "memory_mib": 1024, "disk_mib": 1024, "port_map": [],
            "region_id": "earth", "persistent": true, "wait_cap_seconds": 0, "start_pending": false, "version": 1,
        })
    };
    match (request.method.as_str(), &path[..]) {
        (_, ["toolbox", id, ..]) if request.token != format!("token-of-{id}") => refuse(401, "UNAUTHORIZED"),
        (_, ["toolbox", id, ..]) if service.status(id) != Some("running") => refuse(409, "SANDBOX_NOT_RUNNING"),
        (_, ["toolbox", id, "processes", rest @ ..]) => toolbox(&service, id, rest, &request).await,
        _ if request.token != KEY => refuse(401, "UNAUTHORIZED"),
        ("POST", ["sandboxes"]) => {
            let id = request.body["name"].as_str().unwrap();
            let new = Sandbox { status: "pending", created_with: request.body.clone() };
            let is_same = service.sandboxes.lock().entry(id.into()).or_insert(new).created_with == request.body;
            if is_same { reply(201, describe(id)) } else { refuse(409, "CONFLICT") }
        }
        (_, ["sandboxes", id, ..]) if service.status(id).is_none() => refuse(404, "NOT_FOUND"),
        ("GET", ["sandboxes", id]) => {
            let described = describe(id);
            service.advance(id, "pending", "running");
            reply(200, described)
        }
        ("POST", ["sandboxes", id, "start"]) => {
            service.advance(id, "stopped", "pending");
            reply(202, describe(id))
        }
        ("PATCH", ["sandboxes", id, "lifecycle-policy"]) => {
            let mut policy = request.body.clone();
            policy["wake_on_request"] = json!(false);
            reply(200, json!({"id": id, "lifecycle_policy": policy}))
        }
        ("POST", ["sandboxes", id, "access-token"]) => {
            let token = format!("token-of-{id}");
            reply(
                200,
                json!({"access_token": token, "expires_at": TIME, "operations": ["toolbox"], "token_type": "Bearer"}),
            )
        }
        _ => refuse(404, "NOT_FOUND"),
    }
}

async fn toolbox(service: &Service, sandbox: &str, path: &[&str], request: &Request) -> Response {
    let body = &request.body;
    match (request.method.as_str(), path) {
        ("POST", []) => {
            let id = service.spawn(sandbox, body["argv"].as_array().unwrap(), body["stdin"] == "open");
            let mut record = json!({"id": id, "createdAt": TIME, "cwd": "/", "kind": "exec", "state": "running", "truncatedHead": false});
            merge(&mut record, body.clone());
            reply(201, record)
        }
        ("POST", [id, "stdin"]) if body["data"] == "" || body["encoding"] == "base64" => {
            match service.process(id).send(&body["data"], &body["eof"]).await {
                true => axum::response::IntoResponse::into_response(axum::http::StatusCode::NO_CONTENT),
                false => refuse(409, "STDIN_CLOSED"),
            }
        }
        ("GET" | "POST", [id, "wait"]) => {
            reply(200, json!({"exitCode": service.process(id).exit_code().await, "reason": "exited"}))
        }
        ("GET", [id, "logs"]) if request.query["encoding"] == "base64" => {
            let (process, from) = (service.process(id), request.query.get("cursor").map_or("", String::as_str));
            let (log, from) = (process.log.borrow(), from.parse().unwrap_or(0));
            let frames = log.frames.iter().zip(1..).skip(from).take(FRAMES_PER_PAGE).map(|((channel, data), n)| {
                json!({"channel": channel, "cursor": format!("{n}"), "data": BASE64_STANDARD.encode(data), "timestamp": 0})
            });
            let frames: Vec<_> = frames.collect();
            let next = from + frames.len();
            let eof = log.exit_code.is_some() && next == log.frames.len();
            reply(200, json!({"frames": frames, "nextCursor": next.to_string(), "eof": eof, "truncatedHead": false}))
        }
        _ => refuse(400, "BAD_REQUEST"),
    }
}
