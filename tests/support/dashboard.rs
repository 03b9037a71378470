//! A signed-in browser's requests, without the browser.

use reqwest::{Client, Method, RequestBuilder, Response};

use super::*;

#[derive(Clone)]
pub struct Dashboard {
    pub origin: String,
    pub cookie: String,
    pub proof: String,
    client: Client,
}

impl Gateway {
    /// What `talaria dashboard` prints.
    pub async fn link(&self) -> String {
        self.until("it listens", || self.log().contains("http: http://")).await;
        // The line is logged a moment before it is stored.
        self.until("that is stored", || self.count("SELECT COUNT(*) FROM health WHERE part = 'http'") == 1).await;
        let printed = self.cli(&["dashboard"]).await.text;
        printed.split_whitespace().find(|word| word.starts_with("http://")).expect(&printed).to_owned()
    }

    pub async fn dashboard(&self) -> Dashboard {
        Dashboard::open(&self.link().await).await.unwrap()
    }
}

impl Dashboard {
    pub fn signed_out(link: &str) -> Self {
        #[expect(deprecated, reason = "the same provider as the daemon's")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { origin: link.split_once("/#").unwrap().0.into(), cookie: String::new(), proof: String::new(), client }
    }

    /// An error is the status of the refusal.
    pub async fn open(link: &str) -> Result<Self, u16> {
        let visitor = Self::signed_out(link);
        let response = visitor.sign_in(link).send().await.unwrap();
        let cookie = response.headers().get("set-cookie").ok_or(response.status().as_u16())?;
        let cookie = cookie.to_str().unwrap().split(';').next().unwrap().to_owned();
        Ok(Self { cookie, proof: answer(response).await["proof"].as_str().unwrap().into(), ..visitor })
    }

    pub fn sign_in(&self, link: &str) -> RequestBuilder {
        self.request(Method::POST, "/dashboard/sign-in").json(&json!({"code": link.split_once("code=").unwrap().1}))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut request = self.client.request(method, format!("{}{path}", self.origin));
        for (name, value) in [("cookie", &self.cookie), ("x-csrf-token", &self.proof)] {
            request = if value.is_empty() { request } else { request.header(name, value) };
        }
        request
    }

    /// `path` is under /dashboard/.
    pub async fn get(&self, path: &str) -> Value {
        answer(self.request(Method::GET, &format!("/dashboard/{path}")).send().await.unwrap()).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        answer(self.send(path, body).await).await
    }

    /// Returns the reason.
    pub async fn refused(&self, path: &str, body: Value) -> String {
        let response = self.send(path, body).await;
        assert!(response.status().is_client_error(), "{path} was not refused");
        response.json::<Value>().await.unwrap()["error"]["message"].as_str().unwrap().into()
    }

    async fn send(&self, path: &str, body: Value) -> Response {
        self.request(Method::POST, &format!("/dashboard/{path}")).json(&body).send().await.unwrap()
    }

    /// Every item of a list. `key` names the parameter for a `next` that is not an object.
    pub async fn all(&self, path: &str, key: &str) -> Vec<Value> {
        let (mut items, mut query) = (Vec::new(), json!({}));
        loop {
            let request = self.request(Method::GET, &format!("/dashboard/{path}")).query(&query);
            let page = answer(request.send().await.unwrap()).await;
            items.extend(page["items"].as_array().unwrap().clone());
            query = json!({});
            match &page["next"] {
                Value::Null => return items,
                next @ Value::Object(_) => merge(&mut query, next.clone()),
                next => query[key] = next.clone(),
            }
        }
    }
}

async fn answer(response: Response) -> Value {
    let (status, text) = (response.status(), response.text().await.unwrap());
    assert!(status.is_success(), "{status}: {text}");
    assert_lacks(&text, &[MODEL_KEY, TOKEN_SECRET]);
    serde_json::from_str(&text).unwrap()
}
