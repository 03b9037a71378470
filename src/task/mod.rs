//! Small pieces of concurrency that several modules need. Invariant: knows nothing of the product.

mod backoff;
mod drains;
mod limiter;

pub use backoff::{Backoff, persist};
pub use drains::{Drains, Wakeups};
pub use limiter::Limiter;
