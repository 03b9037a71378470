//! What attaches from outside the process, through MCP. Invariant: a server that hangs, floods or dies costs only itself.

mod catalogue;
mod connection;
mod content;
mod hooks;
mod notebook;
mod offer;
mod package;
mod server;
mod servers;
mod settings;

pub use connection::{Connection, Endpoint, Login, Notification, Program, Remote, STARTED};
pub use content::Content;
pub use hooks::{Hooks, Scene};
pub use package::{COMMAND, Plugin, Plugins, Staged, scaffold};
pub use server::Server;
pub use servers::Servers;
pub use settings::check_name;
