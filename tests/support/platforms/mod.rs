//! Each platform's server, or a stand-in for it, behind one trait.

mod server;
mod trial;
mod wire;

pub use server::*;
pub use trial::Trial;
pub use wire::Wire;

pub mod mattermost;
pub mod slack;
pub mod team;
pub mod telegram;
