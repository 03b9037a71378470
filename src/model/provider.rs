//! One request to one model with one key, over HTTP. What is common to all wire formats happens here.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Response};
use secrecy::ExposeSecret;
use serde_json::Value;
use serde_json::value::RawValue;
use sse_stream::SseStream;
use tokio::time::{Instant, timeout};

use super::format::{self, Call, Decoder};
use super::keys::{Key, KeyPool};
use super::{Completion, Endpoint, Failure, Message, ModelError, Request, Window, probe, tailor};
use crate::config::net::{self, Protocol, retry_after};
use crate::config::{Secrets, ToolStyle, root_cause};
use crate::message::{Problem, Progress, ToolList, Unwatched};

const USUAL_WINDOW: u32 = 128_000;
const USUAL_OUTPUT: u32 = 8192;
const LARGEST_USUAL_OUTPUT: u32 = 16_384;
/// Each token takes an event of a few hundred bytes, so this is several times the longest real reply.
const LARGEST_RESPONSE: usize = 128 << 20;
const LARGEST_ERROR: usize = 64 << 10;
/// The stream's end is awaited this long after its last event, so that the connection can be used again.
const LINGER: Duration = Duration::from_millis(200);
/// A local server may be restarted with another window, and Ollama names one only while the model is loaded.
const PROBE_AGAIN_AFTER: Duration = Duration::from_secs(60);

pub struct Provider {
    pub endpoint: Endpoint,
    pub(super) keys: Result<KeyPool, Problem>,
    client: Client,
    tools_in_prompt: AtomicBool,
    probed: Mutex<(Option<u32>, Option<Instant>)>,
}

#[derive(serde::Serialize)]
struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a RawValue>,
    #[serde(flatten)]
    rest: &'a Value,
}

impl Provider {
    pub fn new(endpoint: Endpoint, secrets: &Secrets) -> Result<Self, Problem> {
        let client = net::client(&endpoint.base_url, Protocol::Any)?;
        let tools_in_prompt = AtomicBool::new(endpoint.settings.tools == Some(ToolStyle::Prompt));
        Ok(Self { keys: KeyPool::of(&endpoint, secrets), endpoint, client, tools_in_prompt, probed: Mutex::default() })
    }

    /// Its label, or the key that it lacks.
    pub(super) fn readiness(&self) -> Result<String, Problem> {
        self.keys.as_ref().map(|_| self.endpoint.label()).map_err(Problem::clone)
    }

    pub async fn window(&self) -> Window {
        let Endpoint { settings, facts, vendor, .. } = &self.endpoint;
        let known = match settings.context_length.map(u32::from).or(facts.context) {
            None => self.probed_window().await,
            known => known,
        };
        let tokens = known.or(vendor.window).unwrap_or(USUAL_WINDOW);
        let usual = facts.max_output.map_or(USUAL_OUTPUT, |most| most.min(LARGEST_USUAL_OUTPUT)).min(tokens / 4);
        let output = settings.max_output_tokens.map_or(usual, u32::from).min(tokens / 2).max(1);
        Window { tokens, output, at_most: known.unwrap_or(USUAL_WINDOW) }
    }

    async fn probed_window(&self) -> Option<u32> {
        let (known, asked) = *self.probed.lock();
        let must_know = known.is_none() && self.endpoint.vendor.window.is_some();
        if !must_know && asked.is_some_and(|asked| asked.elapsed() < PROBE_AGAIN_AFTER) {
            return known;
        }
        let key = self.keys.as_ref().ok().and_then(|keys| keys.iter().next());
        let found = probe::window(&self.client, &self.endpoint, key).await.or(known);
        *self.probed.lock() = (found, Some(Instant::now()));
        found
    }

    /// Says whether that is news.
    pub(super) fn move_tools_to_prompt(&self) -> bool {
        self.endpoint.settings.tools.is_none() && !self.tools_in_prompt.swap(true, Ordering::Relaxed)
    }

    pub(super) async fn ask(
        &self,
        request: Request<'_>,
        key: &Key,
        max_output: u32,
        progress: &dyn Progress,
    ) -> Result<Completion, ModelError> {
        let effort = request.route.choice.effort.or(self.endpoint.settings.reasoning);
        let (messages, cache_key) =
            (tailor::history(request.messages, &self.endpoint), format!("talaria-{}", request.route.conversation.0));
        let (system, tools, messages) = if self.tools_in_prompt.load(Ordering::Relaxed) {
            let (system, messages) = tailor::tools_as_text(request.system, request.tools, messages);
            (system, ToolList::none(), messages)
        } else {
            (request.system.to_owned(), request.tools, messages)
        };
        self.call(Call { system, tools, messages, max_output, effort, cache_key }, key, progress).await
    }

    /// The smallest request that shows whether a key works.
    pub(super) async fn try_key(&self, key: &Key, max_output: u32) -> Result<Completion, ModelError> {
        let messages = vec![Message::user("Say OK.")];
        let call = Call {
            system: "Be brief.".into(),
            tools: ToolList::none(),
            messages,
            max_output,
            effort: self.endpoint.settings.reasoning,
            cache_key: "talaria".into(),
        };
        self.call(call, key, &Unwatched).await
    }

    async fn call(&self, mut call: Call<'_>, key: &Key, progress: &dyn Progress) -> Result<Completion, ModelError> {
        call.effort = call.effort.and_then(|wanted| format::accepted_effort(&self.endpoint, wanted));
        let format = format::of(self.endpoint.api);
        let request = {
            let encoded = format.encode(&self.endpoint, &call);
            let tools = call.tools.encoded(self.endpoint.api as u8, |tools| format.tools(tools));
            let body = Body { tools: tools.as_deref(), rest: &encoded.body };
            let mut request = self.client.post(self.endpoint.url(&encoded.path)).json(&body);
            request = encoded.headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
            self.authorised(request, format.key_header(), key)?
        };
        drop(call);
        let response = self.patiently(request.send()).await?.map_err(|error| self.unreachable(&error))?;
        let began = response.status().is_success();
        let read = self.read(response, format.decoder(&self.endpoint), progress).await;
        let mut completion = read.map_err(|error| ModelError {
            began: began && matches!(error.failure, Failure::Unavailable | Failure::Stalled),
            ..error
        })?;
        if let Some(native) = &mut completion.reply.native {
            native.model = self.endpoint.label();
        }
        Ok(completion)
    }

    /// A call to one of the OpenAI-shaped routes beside chat. Returns the body of the answer.
    pub(super) async fn post(
        &self,
        path: &str,
        with_body: impl FnOnce(reqwest::RequestBuilder) -> reqwest::RequestBuilder,
    ) -> Result<Vec<u8>, ModelError> {
        let keys = self.keys.as_ref().map_err(|problem| ModelError::not_set_up(problem.clone()))?;
        let mut request = with_body(self.client.post(self.endpoint.url(path)));
        if let Some(key) = keys.iter().next() {
            request = self.authorised(request, None, key)?;
        }
        let response = self.patiently(request.send()).await?.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return self.bytes(response, LARGEST_RESPONSE).await;
        }
        let body = self.whole(response, LARGEST_ERROR).await.unwrap_or_default();
        Err(ModelError::from_response(self.endpoint.vendor, status.as_u16(), &body))
    }

    fn authorised(
        &self,
        request: reqwest::RequestBuilder,
        header: Option<&str>,
        key: &Key,
    ) -> Result<reqwest::RequestBuilder, ModelError> {
        let Some(secret) = key.secret.as_ref().map(ExposeSecret::expose_secret) else { return Ok(request) };
        let header = self.endpoint.vendor.key_header.as_deref().or(header);
        let value = HeaderValue::from_str(&header.map_or_else(|| format!("Bearer {secret}"), |_| secret.to_owned()));
        let mut value = value.map_err(|_| Failure::BadKey.because("it holds characters that no key has"))?;
        value.set_sensitive(true);
        Ok(request.header(header.unwrap_or("authorization"), value))
    }

    async fn read(
        &self,
        response: Response,
        mut decoder: Box<dyn Decoder>,
        progress: &dyn Progress,
    ) -> Result<Completion, ModelError> {
        let is_stream = response.headers().get(CONTENT_TYPE).is_none_or(|kind| {
            !kind.as_bytes().starts_with(b"application/json") && !kind.as_bytes().starts_with(b"text/html")
        });
        let status = response.status();
        if !status.is_success() {
            let retry_after = retry_after(response.headers());
            let body = self.whole(response, LARGEST_ERROR).await.unwrap_or_default();
            let mut error = ModelError::from_response(self.endpoint.vendor, status.as_u16(), &body);
            error.retry_after = retry_after.or(error.retry_after);
            if status.as_u16() == 402 && retry_after.is_some() {
                error.failure = Failure::RateLimited;
            }
            return Err(error);
        }
        if is_stream {
            // The parser drops a last event that has no blank line after it.
            let closed = capped(response, LARGEST_RESPONSE).chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
            let mut events = Box::pin(SseStream::from_bytes_stream(closed));
            while let Some(event) = self.patiently(events.next()).await? {
                let data = event.map_err(|error| self.unreachable(&error))?.data.unwrap_or_default();
                if !data.trim().is_empty() && self.feed(&mut *decoder, &data, progress)? {
                    let _ = timeout(LINGER, events.count()).await;
                    break;
                }
            }
        } else {
            // Some servers ignore the wish for a stream, and some report failure with a 200.
            let body = self.whole(response, LARGEST_RESPONSE).await?;
            if !body.trim_start().starts_with('{') {
                return Err(Failure::NoSuchModel.because("that address answers with a web page, not a model's reply"));
            }
            self.feed(&mut *decoder, &body, progress)?;
        }
        decoder.finish().ok_or_else(|| Failure::Unavailable.because("the reply broke off before its end"))
    }

    /// Says whether that was the last event.
    fn feed(&self, decoder: &mut dyn Decoder, data: &str, progress: &dyn Progress) -> Result<bool, ModelError> {
        if data.trim() == "[DONE]" {
            decoder.done();
            return Ok(true);
        }
        let event: Value = serde_json::from_str(data)
            .map_err(|_| Failure::Unavailable.because("the reply holds an event that is not JSON"))?;
        let failed = !event["error"].is_null() || event["type"] == "error" || event["type"] == "response.failed";
        if failed || event["base_resp"]["status_code"].as_u64().is_some_and(|code| code != 0) {
            return Err(ModelError::from_response(self.endpoint.vendor, 200, data));
        }
        Ok(decoder.event(&event, progress))
    }

    async fn whole(&self, response: Response, cap: usize) -> Result<String, ModelError> {
        Ok(String::from_utf8_lossy(&self.bytes(response, cap).await?).into_owned())
    }

    async fn bytes(&self, response: Response, cap: usize) -> Result<Vec<u8>, ModelError> {
        let (mut chunks, mut body) = (Box::pin(capped(response, cap)), Vec::new());
        while let Some(chunk) = self.patiently(chunks.next()).await? {
            body.extend(chunk.map_err(|error| self.unreachable(&error))?);
        }
        Ok(body)
    }

    async fn patiently<T>(&self, step: impl Future<Output = T>) -> Result<T, ModelError> {
        let patience = self.endpoint.patience();
        timeout(patience, step)
            .await
            .map_err(|_| Failure::Stalled.because(format!("nothing came for {} seconds", patience.as_secs())))
    }

    fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> ModelError {
        Failure::Unavailable.because(format!(
            "the connection to {} failed: {}",
            self.endpoint.base_url.origin().ascii_serialization(),
            root_cause(error)
        ))
    }
}

fn capped(response: Response, cap: usize) -> impl Stream<Item = std::io::Result<Bytes>> {
    let mut total = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| std::io::Error::other(root_cause(&error)))?;
        total += chunk.len();
        if total > cap { Err(std::io::Error::other("the reply is too large")) } else { Ok(chunk) }
    })
}
