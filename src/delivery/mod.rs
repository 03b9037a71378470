//! Gets what the outbox holds into its chat: rendered, split, paced and retried.
//! Invariant: asks a platform what it can do, never what it is called.

mod activity;
mod channel;
mod draft;
mod file;
mod live;
mod markdown;
mod outbox;
mod screen;
mod split;
mod table;

pub use channel::Channel;
pub use draft::Draft;
pub use markdown::{render, render_within};
pub use outbox::Outbox;
pub use split::split;
