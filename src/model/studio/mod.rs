//! The models that hear, speak, draw and embed: each an OpenAI-compatible endpoint or a program on this machine.
//! Invariant: nothing is loaded or started before a call, and nothing is kept after it.

mod program;
mod service;

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Endpoint, Failure, Ledger, ModelError};
use crate::config::Profile;
use crate::message::{Caller, Problem};
use service::{Service, Way};

pub struct Studio {
    transcription: Service,
    speech: Service,
    images: Service,
    embeddings: Service,
    voice: String,
}

/// A sound or an image.
pub struct Work {
    pub bytes: Vec<u8>,
    pub extension: &'static str,
}

#[derive(Deserialize)]
struct Embeddings {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Studio {
    /// Fails only on an invalid config. A missing service or key fails the calls that need it.
    pub fn of(profile: &Profile, ledger: &Arc<Ledger>) -> Result<Self, Problem> {
        let media = &profile.settings.media;
        Ok(Self {
            transcription: Service::of(profile, ledger, "transcription", media.transcription.as_ref(), 0.01)?,
            speech: Service::of(profile, ledger, "speech", media.speech.as_ref(), 0.02)?,
            images: Service::of(profile, ledger, "images", media.images.as_ref(), 0.10)?,
            embeddings: Service::of(profile, ledger, "embeddings", media.embeddings.as_ref(), 0.00002)?,
            voice: media.voice.clone().unwrap_or_else(|| "alloy".into()),
        })
    }

    /// Servers tell the format by the extension of `name`, which must be a safe one.
    pub async fn transcribe(&self, caller: &Caller, name: &str, audio: Vec<u8>) -> Result<String, ModelError> {
        let text = match self.transcription.way()? {
            Way::Program(program) => String::from_utf8_lossy(&program.run(name, &audio, "txt").await?).into_owned(),
            Way::Server(server) => {
                let media_type = mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream");
                let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(media_type))]);
                let file = Part::bytes(audio).file_name(name.to_owned()).headers(headers);
                let form = Form::new().text("model", server.endpoint.name.clone()).part("file", file);
                let answer = server.post(caller, "audio/transcriptions", |request| request.multipart(form)).await?;
                string_at(&answer, "/text")?
            }
        };
        Ok(text.trim().to_owned())
    }

    pub async fn speak(&self, caller: &Caller, text: &str) -> Result<Work, ModelError> {
        let bytes = match self.speech.way()? {
            Way::Program(program) => program.run("text.txt", text.as_bytes(), "wav").await?,
            Way::Server(server) => {
                let model = &server.endpoint.name;
                let body = json!({"model": model, "input": text, "voice": self.voice, "response_format": "opus"});
                server.post(caller, "audio/speech", |request| request.json(&body)).await?
            }
        };
        let extension = match bytes.as_slice() {
            [b'O', b'g', b'g', b'S', ..] => "ogg",
            [b'R', b'I', b'F', b'F', ..] => "wav",
            [b'I', b'D', b'3', ..] | [0xFF, 0xE0..=0xFF, ..] => "mp3",
            _ => return Err(Failure::Unavailable.because("what media.speech made is not Ogg, WAV or MP3")),
        };
        Ok(Work { bytes, extension })
    }

    /// Names what makes the vectors, since those of two models cannot be compared.
    pub fn embedder(&self) -> Option<String> {
        Some(match self.embeddings.way().ok()? {
            Way::Program(program) => program.label(),
            Way::Server(server) => server.endpoint.label(),
        })
    }

    /// One vector for each text. A program reads and writes the same JSON as an endpoint.
    pub async fn embed(&self, caller: &Caller, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let answer = match self.embeddings.way()? {
            Way::Program(program) => {
                program.run("input.json", json!({"input": texts}).to_string().as_bytes(), "json").await?
            }
            Way::Server(server) => {
                let body = json!({"model": server.endpoint.name, "input": texts});
                server.post(caller, "embeddings", |request| request.json(&body)).await?
            }
        };
        let mut data = serde_json::from_slice::<Embeddings>(&answer).map(|answer| answer.data).unwrap_or_default();
        if data.len() != texts.len() {
            return Err(Failure::Unavailable.because("what media.embeddings made is not one vector for each text"));
        }
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }

    /// `size` is as `1024x1536`.
    pub async fn draw(&self, caller: &Caller, prompt: &str, size: &str) -> Result<Work, ModelError> {
        let bytes = match self.images.way()? {
            Way::Program(program) => program.run("prompt.txt", prompt.as_bytes(), "png").await?,
            Way::Server(server) => {
                let mut body = json!({"model": server.endpoint.name, "prompt": prompt, "size": size});
                if !always_sends_base64(&server.endpoint) {
                    body["response_format"] = "b64_json".into();
                }
                let answer = server.post(caller, "images/generations", |request| request.json(&body)).await?;
                BASE64_STANDARD.decode(string_at(&answer, "/data/0/b64_json")?).unwrap_or_default()
            }
        };
        let extension = match bytes.as_slice() {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xFF, 0xD8, ..] => "jpg",
            [b'R', b'I', b'F', b'F', ..] => "webp",
            _ => return Err(Failure::Unavailable.because("what media.images made is not PNG, JPEG or WebP")),
        };
        Ok(Work { bytes, extension })
    }
}

/// OpenAI's models refuse to be asked for it. Others give a link unless they are asked.
fn always_sends_base64(endpoint: &Endpoint) -> bool {
    ["openai", "azure"].contains(&endpoint.vendor.name.as_str()) || endpoint.name.contains("gpt-image")
}

fn string_at(answer: &[u8], pointer: &str) -> Result<String, ModelError> {
    let mut answer: Value = serde_json::from_slice(answer).unwrap_or_default();
    match answer.pointer_mut(pointer).map(Value::take) {
        Some(Value::String(text)) => Ok(text),
        _ => Err(Failure::Unavailable.because(format!("the answer has no {pointer}"))),
    }
}
