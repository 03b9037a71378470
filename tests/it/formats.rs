//! Each wire format, against a fake that is as strict as its vendor.

mod daemon;
mod dialects;
mod effort;
mod errors;
mod sdks;
mod vendors;
mod wire;

use parking_lot::Mutex;
use talaria::config::ModelSettings;
use talaria::message::{Image, Progress};
use talaria::model::format::{self, Encoded};
use talaria::model::{Completion, Endpoint, Message};

use crate::support::*;

const SIGNERS: [&str; 3] = ["openai", "anthropic", "gemini"];
const PIXELS: &str = "iVBORw0KGgo=";

async fn prepared(provider: &str, name: &str) -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"model": gw.model.settings_for(provider, name)}));
    gw
}

async fn started(provider: &str, name: &str) -> Gateway {
    let mut gw = prepared(provider, name).await;
    gw.run().await;
    gw
}

/// Side by side, since they mostly wait.
async fn each<T>(cases: impl IntoIterator<Item = T>, check: impl AsyncFn(T)) {
    futures_util::future::join_all(cases.into_iter().map(|case| check(case))).await;
}

async fn in_every_format(check: impl AsyncFn(Gateway, &str)) {
    each(FORMATS, async |provider| check(started(provider, "first").await, provider).await).await;
}

fn remember(fact: &str) -> Answer {
    calls("memory", json!({ "content": fact }))
}

fn reasoning_in(call: &Call) -> String {
    let of =
        |heard: &Heard| if let Heard::Assistant { reasoning, .. } = heard { reasoning.concat() } else { "".into() };
    call.messages.iter().map(of).collect()
}

fn photos() -> Message {
    let image = Image { media_type: "image/png".into(), base64: PIXELS.into() };
    Message::User { text: "What are these?".into(), images: vec![image; 2] }
}

fn endpoint(provider: &str, name: &str, base_url: &str) -> Endpoint {
    let settings = json!({"provider": provider, "name": name, "base_url": base_url});
    Endpoint::new(&serde_json::from_value::<ModelSettings>(settings).unwrap()).unwrap()
}

/// For what is never sent there.
const NOWHERE: &str = "http://model.invalid/v1";

fn encode(provider: &str, name: &str, messages: Vec<Message>) -> Encoded {
    let (endpoint, system, cache_key) = (endpoint(provider, name, NOWHERE), "Be brief.".into(), "key".into());
    let call = format::Call {
        system,
        tools: talaria::message::ToolList::none(),
        messages,
        max_output: 4096,
        effort: None,
        cache_key,
    };
    format::of(endpoint.api).encode(&endpoint, &call)
}

/// The status and the body of the answer.
async fn post(model: &Model, provider: &str, request: &Encoded) -> (u16, String) {
    #[expect(deprecated, reason = "the same provider as the daemon's")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let post = client.post(endpoint(provider, "first", &model.url).url(&request.path)).json(&request.body);
    let response = request.headers.iter().fold(post, |post, (name, value)| post.header(*name, *value)).send();
    let response = response.await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// Also checks that what was shown on the way is the reply's text.
fn decode(provider: &str, stream: &str) -> Option<Completion> {
    #[derive(Default)]
    struct Shown(Mutex<String>);
    impl Progress for Shown {
        fn text(&self, delta: &str) {
            self.0.lock().push_str(delta);
        }
    }
    let (endpoint, shown) = (endpoint(provider, "first", NOWHERE), Shown::default());
    let mut decoder = format::of(endpoint.api).decoder(&endpoint);
    for data in stream.lines().filter_map(|line| line.strip_prefix("data: ")) {
        match data {
            "[DONE]" => decoder.done(),
            event => drop(decoder.event(&serde_json::from_str(event).unwrap(), &shown)),
        }
    }
    decoder.finish().inspect(|completion| assert_eq!(*shown.0.lock(), completion.reply.text))
}
