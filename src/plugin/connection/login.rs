//! OAuth for a server. Its tokens are encrypted like the profile's secrets, and are good for one address only.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, CredentialRefreshGuard, CredentialStore, OAuthClientConfig,
    OAuthState, StoredCredentials,
};
use secrecy::ExposeSecret;
use serde_json::json;
use url::Url;

use crate::config::{self, OAuthSettings, Profile, Secrets, mask, net};
use crate::message::Problem;

#[derive(Clone)]
pub struct Login {
    url: Url,
    client: OAuthSettings,
    secrets: Arc<Secrets>,
    file: PathBuf,
    command: String,
    /// Spares each request a read of the vault.
    remembered: Arc<Mutex<Option<StoredCredentials>>>,
}

/// A login that waits for the browser to come back.
pub struct Pending(OAuthState);

impl Login {
    pub fn new(profile: &Profile, server: &str, url: Url, client: OAuthSettings) -> Self {
        let (secrets, file) = (Arc::new(profile.secrets.clone()), Self::file(&profile.dir, server));
        let command = format!("talaria -p {} mcp login {server}", profile.name);
        Self { url, client, secrets, file, command, remembered: Arc::default() }
    }

    /// Not in `secrets.age`, where each renewal would reload the profile.
    pub fn file(profile_dir: &Path, server: &str) -> PathBuf {
        profile_dir.join(format!("mcp-{server}.age"))
    }

    /// Returns the address for the owner to open.
    pub async fn begin(&self, redirect: &str) -> Result<(String, Pending), Problem> {
        let mut request = AuthorizationRequest::new(redirect).with_client_name("Talaria");
        request.scopes = self.client.scope.iter().flat_map(|scope| scope.split_whitespace()).map(Into::into).collect();
        (request.client_id, request.client_secret) = (self.client.client_id.clone(), self.client.client_secret.clone());
        let mut state = OAuthState::Unauthorized(self.manager().await?);
        state.start_authorization(request).await.map_err(failed)?;
        Ok((state.get_authorization_url().await.map_err(failed)?, Pending(state)))
    }

    pub(super) async fn resume(&self) -> Result<AuthorizationManager, Problem> {
        // The owner may have logged in again meanwhile.
        self.remembered.lock().take();
        let mut manager = self.manager().await?;
        if !manager.initialize_from_store().await.map_err(failed)? {
            return Err(self.needed("nobody has logged in"));
        }
        if let (Some(id), Some(secret)) = (&self.client.client_id, &self.client.client_secret) {
            let client = OAuthClientConfig::new(id, self.url.as_str()).with_client_secret(secret);
            manager.configure_client(client).map_err(failed)?;
        }
        Ok(manager)
    }

    pub(super) fn needed(&self, why: &str) -> Problem {
        Problem::new(format!("it needs a login ({why})"), format!("run `{}`", self.command))
    }

    async fn manager(&self) -> Result<AuthorizationManager, Problem> {
        net::choose_cryptography();
        let mut manager = AuthorizationManager::new(self.url.clone()).await.map_err(failed)?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, AuthError> {
        let login = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&login)).await;
        done.map_err(|error| error.to_string())
            .and_then(|done| done.map_err(|problem| problem.to_string()))
            .map_err(AuthError::InternalError)
    }

    fn remember(&self, credentials: Option<StoredCredentials>) {
        let response = json!(credentials.as_ref().map(|credentials| &credentials.token_response));
        let tokens = ["access_token", "refresh_token"].into_iter().filter_map(|name| response[name].as_str());
        tokens.for_each(|token| self.secrets.hide(token));
        *self.remembered.lock() = credentials;
    }
}

impl Pending {
    /// Takes the address that the browser was sent back to.
    pub async fn finish(mut self, address: &str) -> Result<(), Problem> {
        self.0.handle_callback_url(address).await.map_err(failed)
    }
}

#[async_trait]
impl CredentialStore for Login {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        if self.remembered.lock().is_none() {
            let text = self.on_disk(|login| login.secrets.vault().at(login.file.clone()).read()).await?;
            let stored = serde_json::from_str::<(String, StoredCredentials)>(text.expose_secret()).ok();
            self.remember(stored.filter(|(url, _)| url == self.url.as_str()).map(|(_, credentials)| credentials));
        }
        Ok(self.remembered.lock().clone())
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let text = json!([self.url.as_str(), credentials]).to_string();
        self.remember(Some(credentials));
        self.on_disk(move |login| login.secrets.vault().at(login.file.clone()).write(&text)).await
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remember(None);
        let _ = tokio::fs::remove_file(&self.file).await;
        Ok(())
    }

    /// A refresh token may be good for one use, and a command may run beside the daemon.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let lock = self.on_disk(|login| config::lock(&login.file)).await?;
        self.remember(None);
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}

fn failed(error: AuthError) -> Problem {
    Problem::new(format!("OAuth failed: {}", mask(&error.to_string())), "check the server's `url` and `oauth` settings")
}
