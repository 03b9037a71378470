//! A short-lived access token: fetched when first needed, renewed early, and once more if it is refused.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::platform::Fault;

const RENEW_EARLY: Duration = Duration::from_secs(60);
const LONGEST_LIFE: Duration = Duration::from_secs(7 * 86_400);

/// The lock is held while fetching, so that many callers cause one fetch.
pub struct Token<T = String>(Mutex<Option<(Arc<T>, Instant)>>);

impl<T> Default for Token<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Token<T> {
    /// `fetch` gives a token and how long it lives.
    pub async fn get(&self, fetch: impl Future<Output = Result<(T, Duration), Fault>>) -> Result<Arc<T>, Fault> {
        let mut held = self.0.lock().await;
        if let Some((token, _)) = held.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return Ok(token.clone());
        }
        let (token, life) = fetch.await?;
        let (token, life) = (Arc::new(token), life.min(LONGEST_LIFE));
        *held = Some((token.clone(), Instant::now() + life - RENEW_EARLY.min(life / 2)));
        Ok(token)
    }

    /// Keeps one that another caller has fetched since.
    pub async fn forget(&self, refused: &Arc<T>) {
        self.0.lock().await.take_if(|(token, _)| Arc::ptr_eq(token, refused));
    }

    /// Makes a call, and after `Unauthorized` makes it again with a new token.
    pub async fn using<R, F, C>(&self, fetch: impl Fn() -> F, call: impl Fn(Arc<T>) -> C) -> Result<R, Fault>
    where
        F: Future<Output = Result<(T, Duration), Fault>>,
        C: Future<Output = Result<R, Fault>>,
    {
        let token = self.get(fetch()).await?;
        match call(token.clone()).await {
            Err(Fault::Unauthorized(_)) => {
                self.forget(&token).await;
                call(self.get(fetch()).await?).await
            }
            outcome => outcome,
        }
    }
}
