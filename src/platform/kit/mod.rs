//! What adapters have in common, written once. Reconnecting is the daemon's job, and pacing is delivery's.

pub mod cipher;
pub mod gateway;
mod loose;
pub mod markup;
mod session;
mod socket;
pub mod tcp;
mod token;
pub mod web;

pub use loose::Loose;
pub use session::Session;
pub use socket::{Closed, Frame, Socket, SocketSender};
pub use token::Token;
pub use web::Web;
