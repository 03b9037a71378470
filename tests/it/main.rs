//! End-to-end tests, in one binary so that they link once. They need no network and no service.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking too")]

#[path = "../support/mod.rs"]
pub mod support;

mod access;
mod acp;
mod agent;
mod amendments;
mod api;
mod backends;
mod budgets;
mod chat;
mod cli;
mod code;
mod compaction;
mod config;
mod conversations;
mod crashes;
mod dashboard;
mod delegation;
mod delivery;
mod documents;
mod failover;
mod files;
mod formats;
mod formatting;
mod gating;
mod guardrails;
mod import;
mod isolation;
mod jobs;
mod language;
mod library;
mod logs;
mod mcp;
mod media;
mod memory;
mod permissions;
mod persona;
mod platforms;
mod plugins;
mod profiles;
mod real_model;
mod recall;
mod reload;
mod sandbox;
mod schedules;
mod session_search;
mod settings;
mod skills;
mod structure;
mod terminal;
mod tools;
mod turns;
mod unbreakable;
mod web;
mod webhooks;
