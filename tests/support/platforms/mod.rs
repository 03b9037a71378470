//! Each platform's server, or a stand-in for it, behind one trait.

mod call;
mod line;
pub mod programs;
mod server;
mod trial;
mod wire;

pub use server::*;
pub use trial::Trial;
pub use wire::{Wire, clients_time};

pub mod dingtalk;
pub mod discord;
pub mod email;
pub mod feishu;
pub mod gateway;
pub mod irc;
pub mod matrix;
pub mod mattermost;
pub mod qq;
pub mod signal;
pub mod slack;
pub mod team;
pub mod telegram;
pub mod wecom;
pub mod whatsapp;
pub mod yuanbao;
