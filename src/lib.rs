//! A messaging gateway: platform adapters feed an ordered pipeline into one small agent loop.
//!
//! To run the loop in a program of your own, open a [`Session`].
//!
//! A module uses only those on later lines of this list, and those on one line do not know each other.
//!
//! 1. [`cli`]
//! 1. [`import`]
//! 1. [`daemon`]
//! 1. [`http`]
//! 1. [`pipeline`]
//! 1. [`conversation`]
//! 1. [`agent`], [`delivery`]
//! 1. [`plugin`]
//! 1. [`tool`]
//! 1. [`job`], [`memory`], [`skill`]
//! 1. [`platform`], [`model`], [`sandbox`], [`document`]
//! 1. [`store`]
//! 1. [`config`]
//! 1. [`message`], [`task`]

pub mod agent;
pub mod cli;
pub mod config;
pub mod conversation;
pub mod daemon;
pub mod delivery;
pub mod document;
pub mod http;
pub mod import;
pub mod job;
pub mod memory;
pub mod message;
pub mod model;
pub mod pipeline;
pub mod platform;
pub mod plugin;
pub mod sandbox;
pub mod skill;
pub mod store;
pub mod task;
pub mod tool;

pub use cli::run_if_child;
pub use config::{Environment, Home};
pub use daemon::{Outcome, Question, Session, Start, Update};
pub use message::Problem;
pub use platform::terminal::File;
