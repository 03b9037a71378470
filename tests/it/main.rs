//! End-to-end tests, in one binary so that they link once. They need no network and no service.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking too")]

#[path = "../support/mod.rs"]
pub mod support;

mod agent;
mod budgets;
mod cli;
mod compaction;
mod config;
mod crashes;
mod delivery;
mod failover;
mod files;
mod formats;
mod formatting;
mod gating;
mod guardrails;
mod memory;
mod real_model;
mod structure;
mod turns;
mod unbreakable;
mod web;
