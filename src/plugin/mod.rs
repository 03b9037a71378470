//! What attaches from outside the process, through MCP. Invariant: a server that hangs, floods or dies costs only itself.

mod connection;

pub use connection::{Connection, Endpoint, Login, Notification, Program, Remote};
