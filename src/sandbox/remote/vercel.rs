//! Vercel Sandbox. An audience's sandbox is persistent: a stopped one is resumed from its last snapshot.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::api::{Api, LEASE, RENEWAL, Session, accepted, answer, parsed, renewing, retried, shell_of};
use super::names::Names;
use super::pool::{Machine, Pool};
use super::script::BOOT;
use super::shell::{Heard, Shell, Speaker};
use super::{Fault, Host};
use crate::config::{CloudSettings, Profile};
use crate::message::Problem;
use crate::sandbox::{Confinement, Place};
use crate::task::Backoff;

const LONGEST_RECORD: usize = 16 << 20;

pub struct Vercel {
    settings: CloudSettings,
    credentials: [Result<SecretString, Problem>; 3],
    names: Names,
    pool: Pool<Sandbox>,
}

#[derive(Deserialize)]
struct Described {
    session: Option<Item>,
}

#[derive(Deserialize)]
struct Item {
    id: String,
    status: Option<String>,
}

impl Vercel {
    pub fn new(profile: &Profile) -> Self {
        Self {
            settings: profile.settings.terminal.vercel_sandbox.clone(),
            credentials: ["VERCEL_TOKEN", "VERCEL_TEAM_ID", "VERCEL_PROJECT_ID"]
                .map(|key| profile.secrets.require(key)),
            names: Names::of(profile),
            pool: Pool::new(profile),
        }
    }

    async fn start(&self, name: &str) -> Result<Sandbox, Fault> {
        let [token, team, project] = self.credentials.clone();
        let base = self.settings.api_url.as_ref().map_or("https://vercel.com/api", |url| url.0.as_str());
        let team = Team { api: Api::new(base, token?).await?, id: team? };
        let project = project?;
        let mut backoff = Backoff::between(Duration::from_millis(100), Duration::from_secs(2));
        let id = loop {
            match self.resume_or_create(&team, project.expose_secret(), name).await?.session {
                Some(Item { id, status: Some(status) }) if status == "running" => break id,
                Some(Item { status: Some(status), .. }) if ["failed", "aborted"].contains(&status.as_str()) => {
                    return Err(Fault::Failed(format!("the sandbox {name} has {status}")));
                }
                _ => tokio::time::sleep(backoff.pause()).await,
            }
        };
        let (path, renewer) = (format!("/v2/sandboxes/sessions/{id}"), team.clone());
        let extension = format!("{path}/extend-timeout");
        let renew = move || {
            let request = renewer.request(Method::POST, &extension).json(&json!({"duration": RENEWAL.as_millis()}));
            async { accepted(request.send().await?).await.map(drop) }
        };
        // One that an earlier daemon left running may have seconds to live. One at the plan's limit still works.
        let _ = renew().await;
        Ok(Sandbox { team, path, _lease: renewing(renew) })
    }

    async fn resume_or_create(&self, team: &Team, project: &str, name: &str) -> Result<Described, Fault> {
        let find = team.request(Method::GET, &format!("/v2/sandboxes/{name}"));
        let found = find.query(&[("projectId", project), ("resume", "true")]).send().await?;
        if found.status() == StatusCode::GONE {
            let fix = "if that lasts, its snapshot has expired: delete it at Vercel, and a new one is made";
            return Err(Problem::new(format!("the sandbox {name} cannot be resumed"), fix).into());
        }
        if found.status() != StatusCode::NOT_FOUND {
            return parsed(found).await;
        }
        let mut create = json!({
            "projectId": project, "name": name, "timeout": LEASE.as_millis(), "persistent": true,
            "keepLastSnapshots": {"count": 1, "deleteEvicted": true},
        });
        if let Some(image) = &self.settings.image {
            create["image"] = json!(image);
        }
        answer(team.request(Method::POST, "/v3/sandboxes").json(&create)).await
    }
}

#[async_trait]
impl Host for Vercel {
    fn confinement(&self) -> Confinement {
        Confinement::Full
    }

    async fn open(&self, place: &Place, _has_network: bool) -> Result<Shell, Fault> {
        let name = self.names.name(place).await?;
        self.pool.shell(&name, self.start(&name)).await
    }

    fn fix(&self) -> String {
        "check VERCEL_TOKEN, VERCEL_TEAM_ID and VERCEL_PROJECT_ID in .env, terminal.vercel_sandbox in config.yaml, \
         and the plan's limits"
            .into()
    }
}

#[derive(Clone)]
struct Team {
    api: Api,
    id: SecretString,
}

impl Team {
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.named(self.api.request(method, path))
    }

    fn named(&self, request: RequestBuilder) -> RequestBuilder {
        request.query(&[("teamId", self.id.expose_secret())])
    }
}

struct Sandbox {
    team: Team,
    path: String,
    _lease: AbortOnDropHandle<()>,
}

#[async_trait]
impl Machine for Sandbox {
    async fn shell(self: Arc<Self>) -> Result<Shell, Fault> {
        #[derive(Deserialize)]
        struct Created {
            command: Item,
        }
        let (path, command) =
            (format!("{}/cmd", self.path), json!({"command": "sh", "args": ["-c", BOOT], "attachStdin": true}));
        let Created { command } = answer(self.team.request(Method::POST, &path).json(&command)).await?;
        Ok(shell_of(Process {
            team: self.team.clone(),
            path: format!("{path}/{}", command.id),
            sent: AtomicUsize::new(0),
        }))
    }
}

struct Process {
    team: Team,
    path: String,
    /// Bytes of input.
    sent: AtomicUsize,
}

#[derive(Deserialize)]
struct Record {
    stream: String,
    data: Value,
}

/// Bytes of standard output and of standard error.
type Counts = [usize; 2];

impl Process {
    /// Whether it reached the end. The log starts over on each connection, so what was `passed` on before is skipped.
    async fn follow(&self, speaker: &Speaker, passed: &mut Counts) -> Result<bool, Fault> {
        let request = || self.team.named(self.team.api.endless(Method::GET, &format!("{}/logs", self.path)));
        let mut response = retried(|| async { accepted(request().send().await?).await }).await?;
        let (mut pending, mut to_skip) = (Vec::new(), *passed);
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) if pending.len() < LONGEST_RECORD => pending.extend(chunk),
                Ok(Some(_)) => return Err(Fault::Failed("the command's log has a line without an end".into())),
                Ok(None) => return Ok(pending.is_empty()),
                Err(_) => return Ok(false),
            }
            let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let lines: Vec<_> = pending.drain(..whole).collect();
            for record in serde_json::Deserializer::from_slice(&lines).into_iter() {
                let Record { stream, data } = record.map_err(|error| Fault::Failed(error.to_string()))?;
                let Value::String(text) = data else {
                    return Err(Fault::Failed(format!("the command's log ended with {data}")));
                };
                let (mut bytes, which) = (bytes::Bytes::from(text), usize::from(stream != "stdout"));
                let new = bytes.split_off(to_skip[which].min(bytes.len()));
                to_skip[which] -= bytes.len();
                passed[which] += new.len();
                speaker.say(if which == 0 { Heard::Output(new) } else { Heard::Remark(new) }).await;
            }
        }
    }
}

#[async_trait]
impl Session for Process {
    async fn listen(&self, speaker: &Speaker) -> Result<(), Fault> {
        let (mut passed, mut backoff) = (Counts::default(), Backoff::up_to(Duration::from_secs(5)));
        while !self.follow(speaker, &mut passed).await? {
            tokio::time::sleep(backoff.pause()).await;
        }
        Ok(())
    }

    async fn send(&self, input: Option<&[u8]>) -> Result<(), Fault> {
        let offset = self.sent.load(Ordering::Relaxed);
        let body = match input {
            Some(bytes) => json!({"data": BASE64_STANDARD.encode(bytes), "offset": offset}),
            None => json!({"close": true, "offset": offset}),
        };
        let request = self.team.request(Method::POST, &format!("{}/stdin", self.path));
        accepted(request.json(&body).send().await?).await?;
        self.sent.fetch_add(input.map_or(0, <[u8]>::len), Ordering::Relaxed);
        Ok(())
    }
}
