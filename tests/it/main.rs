//! End-to-end tests, in one binary so that they link once. They need no network and no service.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking too")]

#[path = "../support/mod.rs"]
pub mod support;

mod formats;
mod gating;
