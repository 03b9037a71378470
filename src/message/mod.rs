//! The vocabulary that every other module shares, and the traits through which lower modules call up.
//! Invariant: no I/O.

mod attachment;
mod errand;
mod event;
mod fate;
mod feed;
mod ids;
mod inbound;
mod job;
mod language;
mod money;
mod outbound;
mod rich_text;
pub mod text;
mod tool_list;
mod upcalls;
pub mod words;

pub use attachment::*;
pub use errand::*;
pub use event::*;
pub use fate::*;
pub use feed::*;
pub use ids::*;
pub use inbound::*;
pub use job::*;
pub use language::*;
pub use money::*;
pub use outbound::*;
pub use rich_text::*;
pub use tool_list::*;
pub use upcalls::*;
pub use words::Words;
