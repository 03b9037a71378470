//! Pauses between retries.

use std::fmt::Display;
use std::time::Duration;

/// Doubles up to a cap, with jitter so that many waiters do not return together.
pub struct Backoff {
    first: Duration,
    cap: Duration,
    next: Duration,
}

impl Backoff {
    pub fn up_to(cap: Duration) -> Self {
        Self::between(Duration::from_millis(500), cap)
    }

    pub fn between(first: Duration, cap: Duration) -> Self {
        Self { first, cap, next: first }
    }

    pub fn pause(&mut self) -> Duration {
        let pause = self.next.mul_f64(1.0 - fastrand::f64() / 4.0);
        self.next = (self.next * 2).min(self.cap);
        pause
    }

    pub fn reset(&mut self) {
        self.next = self.first;
    }
}

/// Repeats an operation until it works, for those whose failure leaves nothing better to do than wait.
pub async fn persist<T, E: Display, F: Future<Output = Result<T, E>>>(operation: impl Fn() -> F) -> T {
    let mut backoff = Backoff::up_to(Duration::from_secs(30));
    loop {
        match operation().await {
            Ok(value) => return value,
            Err(error) => tracing::error!("{error}; trying again"),
        }
        tokio::time::sleep(backoff.pause()).await;
    }
}
