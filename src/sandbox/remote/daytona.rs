//! Daytona's v2 API. An audience's sandbox is persistent: it keeps its disk while it is stopped.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::api::{Api, LEASE, Session, accepted, answer, renewing, retried, shell_of};
use super::names::Names;
use super::pool::{Machine, Pool};
use super::script::BOOT;
use super::shell::{Heard, Shell, Speaker};
use super::{Fault, Host};
use crate::config::{CloudSettings, Profile};
use crate::message::Problem;
use crate::sandbox::{Confinement, Place};
use crate::task::Backoff;

pub struct Daytona {
    settings: CloudSettings,
    key: Result<SecretString, Problem>,
    names: Names,
    pool: Pool<Sandbox>,
}

#[derive(Deserialize)]
struct Described {
    id: String,
    status: String,
    toolbox_proxy_url: Option<String>,
    start_pending: Option<bool>,
}

impl Daytona {
    pub fn new(profile: &Profile) -> Self {
        Self {
            settings: profile.settings.terminal.daytona.clone(),
            key: profile.secrets.require("DAYTONA_API_KEY"),
            names: Names::of(profile),
            pool: Pool::new(profile),
        }
    }

    async fn start(&self, name: &str) -> Result<Sandbox, Fault> {
        let base = self.settings.api_url.as_ref().map_or("https://api.daytona.com", |url| url.0.as_str());
        let api = Api::new(base, self.key.clone()?).await?;
        // Repeating a create with its key returns the same sandbox, provided that nothing else in it differs.
        let mut create =
            json!({"name": name, "idempotency_key": name, "persistent": true, "lifecycle_policy": lease()});
        if let Some(image) = &self.settings.image {
            create["image"] = json!(image);
            create["idempotency_key"] = json!(format!("{name}-{image}"));
        }
        let created = answer(api.request(Method::POST, "/sandboxes").json(&create)).await?;
        let Described { id, toolbox_proxy_url, .. } = running(&api, name, created).await?;

        let url = toolbox_proxy_url.filter(|url| url.starts_with("https:") || !api.is_encrypted());
        let url = url.ok_or_else(|| Fault::Failed("the sandbox has no encrypted toolbox address".into()))?;
        let filled = url.replace("{sandbox_id}", &id).replace("{sandboxId}", &id);
        let toolbox_url = if filled == url { format!("{}/{id}", url.trim_end_matches('/')) } else { filled };

        let access = Arc::new(Access { api, id, toolbox_url, token: Mutex::default() });
        access.clone().renew().await?;
        Ok(Sandbox { access: access.clone(), _lease: renewing(move || access.clone().renew()) })
    }
}

/// The idle expiry covers a daemon that dies between starting a sandbox and renewing its timeout.
fn lease() -> Value {
    let seconds = LEASE.as_secs();
    json!({"timeout_seconds": seconds, "on_timeout": "stop", "idle_expiry_seconds": 2 * seconds, "on_idle_timeout": "stop"})
}

async fn running(api: &Api, name: &str, created: Described) -> Result<Described, Fault> {
    let path = format!("/sandboxes/{}", created.id);
    let mut backoff = Backoff::between(Duration::from_millis(100), Duration::from_secs(2));
    loop {
        let sandbox: Described = retried(|| answer(api.request(Method::GET, &path))).await?;
        let wake = match sandbox.status.as_str() {
            "running" => return Ok(sandbox),
            "stopped" => Some("start"),
            "paused" => Some("resume"),
            status @ ("failed" | "lost" | "deleted") => {
                let fix = "delete it at Daytona, and a new one is made";
                return Err(Problem::new(format!("the sandbox {name} is {status}"), fix).into());
            }
            _ => None,
        };
        if let Some(verb) = wake.filter(|_| sandbox.start_pending != Some(true)) {
            accepted(api.request(Method::POST, &format!("{path}/{verb}")).send().await?).await?;
        }
        tokio::time::sleep(backoff.pause()).await;
    }
}

#[async_trait]
impl Host for Daytona {
    fn confinement(&self) -> Confinement {
        Confinement::Full
    }

    async fn open(&self, place: &Place, _has_network: bool) -> Result<Shell, Fault> {
        let name = self.names.name(place).await?;
        self.pool.shell(&name, self.start(&name)).await
    }

    fn fix(&self) -> String {
        "check DAYTONA_API_KEY in .env, terminal.daytona in config.yaml, and the account's limits".into()
    }
}

struct Access {
    api: Api,
    id: String,
    toolbox_url: String,
    /// Good for this sandbox alone. The toolbox runs inside it, and so is never shown the account's key.
    token: Mutex<SecretString>,
}

impl Access {
    async fn renew(self: Arc<Self>) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Minted {
            access_token: String,
        }
        let request = |method, path| self.api.request(method, &format!("/sandboxes/{}/{path}", self.id));
        accepted(request(Method::PATCH, "lifecycle-policy").json(&lease()).send().await?).await?;
        let grant = json!({"operations": ["toolbox"], "ports": []});
        let minted: Minted = answer(request(Method::POST, "access-token").json(&grant)).await?;
        *self.token.lock() = minted.access_token.into();
        Ok(())
    }

    fn toolbox(&self, method: Method, path: &str) -> RequestBuilder {
        self.api.at(&self.toolbox_url, self.token.lock().clone()).request(method, path)
    }
}

struct Sandbox {
    access: Arc<Access>,
    _lease: AbortOnDropHandle<()>,
}

#[async_trait]
impl Machine for Sandbox {
    async fn shell(self: Arc<Self>) -> Result<Shell, Fault> {
        #[derive(Deserialize)]
        struct Record {
            id: String,
        }
        let process = json!({"argv": ["sh", "-c", BOOT], "stdin": "open", "keepLogs": "on_exit_ttl"});
        let Record { id } = answer(self.access.toolbox(Method::POST, "/processes").json(&process)).await?;
        Ok(shell_of(Process { access: self.access.clone(), id, typed: Notify::new() }))
    }
}

struct Process {
    access: Arc<Access>,
    id: String,
    /// Output is likely to follow input.
    typed: Notify,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    frames: Vec<Frame>,
    next_cursor: String,
    eof: bool,
}

#[derive(Deserialize)]
struct Frame {
    channel: String,
    data: String,
}

#[async_trait]
impl Session for Process {
    async fn listen(&self, speaker: &Speaker) -> Result<(), Fault> {
        let (path, mut cursor) = (format!("/processes/{}/logs", self.id), String::new());
        let mut backoff = Backoff::between(Duration::from_millis(20), Duration::from_secs(1));
        loop {
            let query = [("encoding", "base64"), ("cursor", &cursor)];
            let page: Page = retried(|| answer(self.access.toolbox(Method::GET, &path).query(&query))).await?;
            for Frame { channel, data } in &page.frames {
                let bytes = BASE64_STANDARD.decode(data).map_err(|error| Fault::Failed(error.to_string()))?.into();
                speaker.say(if channel == "stdout" { Heard::Output(bytes) } else { Heard::Remark(bytes) }).await;
            }
            if page.eof {
                return Ok(());
            }
            if !page.frames.is_empty() || tokio::time::timeout(backoff.pause(), self.typed.notified()).await.is_ok() {
                backoff.reset();
            }
            cursor = page.next_cursor;
        }
    }

    async fn send(&self, input: Option<&[u8]>) -> Result<(), Fault> {
        let body = match input {
            Some(bytes) => json!({"data": BASE64_STANDARD.encode(bytes), "encoding": "base64", "eof": false}),
            None => json!({"data": "", "eof": true}),
        };
        let request = self.access.toolbox(Method::POST, &format!("/processes/{}/stdin", self.id));
        accepted(request.json(&body).send().await?).await?;
        self.typed.notify_one();
        Ok(())
    }
}
