//! The log, on standard error. Every line is masked on its way out, whichever library wrote it.

use std::io::{self, IsTerminal, Write};

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::mask;
use crate::message::Problem;

pub fn start(filter: &str) -> Result<(), Problem> {
    let filter: Targets = filter
        .parse()
        .map_err(|error| Problem::new(format!("TALARIA_LOG: {error}"), "set it to a level such as debug"))?;
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_ansi(io::stderr().is_terminal())
        .with_writer(|| Masked);
    tracing_subscriber::registry().with(lines).with(filter).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

struct Masked;

impl Write for Masked {
    /// The subscriber writes each event whole, so no secret is split between two calls.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(mask(&String::from_utf8_lossy(event)).as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
