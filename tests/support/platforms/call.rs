//! A request to a stand-in's API, read whole.

use std::collections::HashMap;

use axum::extract::{FromRequest, Multipart, Request};

use crate::support::Value;

pub struct Call {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    pub token: String,
    /// Its JSON, or its form's fields, of which the file's is `true`.
    pub body: Value,
    /// Of its JSON, in bytes.
    pub size: usize,
    /// With its name.
    pub file: Option<(String, Vec<u8>)>,
}

impl Call {
    pub async fn read(request: Request, token_header: &str) -> Self {
        let (token, is_form) = {
            let header = |name: &str| request.headers().get(name).map_or("", |value| value.to_str().unwrap());
            (header(token_header).to_owned(), header("content-type").starts_with("multipart/"))
        };
        let query = url::form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes()).into_owned().collect();
        let (method, path) = (request.method().to_string(), request.uri().path().to_owned());
        let mut call = Self { method, path, query, token, body: Value::Null, size: 0, file: None };
        if !is_form {
            let bytes = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap_or_default();
            return Self { body: serde_json::from_slice(&bytes).unwrap_or_default(), size: bytes.len(), ..call };
        }
        let mut form = Multipart::from_request(request, &()).await.unwrap();
        while let Some(field) = form.next_field().await.unwrap() {
            let name = field.name().unwrap().to_owned();
            // lark-oapi gives its file no name.
            let file = field.file_name().or((name == "file").then_some("")).map(str::to_owned);
            call.body[name] = match file {
                Some(file) => {
                    call.file = Some((file, field.bytes().await.unwrap().into()));
                    true.into()
                }
                None => field.text().await.unwrap().into(),
            };
        }
        call
    }
}
