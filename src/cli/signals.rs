//! The signals that ask a command to end, caught so that it can tidy up first.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::message::Problem;

const FIRST_CODE: u8 = 128;

pub struct Signals(Vec<(SignalKind, Signal)>);

impl Signals {
    pub fn new() -> Result<Self, Problem> {
        let kinds = [SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit(), SignalKind::terminate()];
        let caught: Result<_, _> = kinds.into_iter().map(|kind| signal(kind).map(|signal| (kind, signal))).collect();
        caught.map(Self).map_err(|error| Problem::new(format!("cannot listen for signals: {error}"), "report it"))
    }

    /// The exit code by which a shell would report it.
    pub async fn next(&mut self) -> u8 {
        let waits = self
            .0
            .iter_mut()
            .map(|(kind, signal)| Box::pin(async { signal.recv().await.map_or(0, |()| kind.as_raw_value() as u8) }));
        FIRST_CODE + futures_util::future::select_all(waits).await.0
    }

    pub fn gave(code: u8) -> bool {
        code >= FIRST_CODE
    }
}
