//! Answers that are remembered for a while, so that a message costs no request.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::platform::Fault;

const KEPT_FOR: Duration = Duration::from_secs(3600);
const MOST_KEPT: usize = 2000;

pub struct Memo<V>(Mutex<HashMap<String, (V, Instant)>>);

impl<V> Default for Memo<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V: Clone> Memo<V> {
    pub async fn get(&self, key: &str, fetch: impl Future<Output = Result<V, Fault>>) -> Result<V, Fault> {
        let known = self.0.lock().get(key).filter(|(_, at)| at.elapsed() < KEPT_FOR).cloned();
        if let Some((value, _)) = known {
            return Ok(value);
        }
        let value = fetch.await?;
        let mut kept = self.0.lock();
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        kept.insert(key.to_owned(), (value.clone(), Instant::now()));
        Ok(value)
    }

    pub fn forget(&self, key: &str) {
        self.0.lock().remove(key);
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
