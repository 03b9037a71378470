//! The commands in the background. Each belongs to its audience, and all are killed when this is dropped,
//! which their chats are told.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::session::Session;
use crate::message::Audience;
use crate::tool::ToolError;

const ENDED_KEPT: usize = 8;

pub struct Sessions {
    most_running: usize,
    by_audience: Mutex<HashMap<Audience, Vec<Arc<Session>>>>,
    kill_all: CancellationToken,
    _on_drop: DropGuard,
}

impl Sessions {
    pub fn new(most_running: usize) -> Self {
        let kill_all = CancellationToken::new();
        Self { most_running, by_audience: Mutex::default(), _on_drop: kill_all.clone().drop_guard(), kill_all }
    }

    pub fn kill_switch(&self) -> CancellationToken {
        self.kill_all.child_token()
    }

    pub fn of(&self, audience: &Audience) -> Vec<Arc<Session>> {
        self.by_audience.lock().get(audience).cloned().unwrap_or_default()
    }

    pub fn check_room(&self, audience: &Audience) -> Result<(), ToolError> {
        self.check_room_among(&self.of(audience))
    }

    pub fn add(&self, audience: &Audience, session: Arc<Session>) -> Result<(), ToolError> {
        let mut all = self.by_audience.lock();
        let own = all.entry(audience.clone()).or_default();
        self.check_room_among(own)?;
        let ended = own.iter().filter(|session| !session.is_running()).count();
        own.extract_if(.., |session| !session.is_running()).take(ended.saturating_sub(ENDED_KEPT)).for_each(drop);
        own.push(session);
        Ok(())
    }

    fn check_room_among(&self, own: &[Arc<Session>]) -> Result<(), ToolError> {
        match own.iter().filter(|session| session.is_running()).count() {
            running if running < self.most_running => Ok(()),
            running => Err(ToolError(format!(
                "the background is full, with {running} running, which is terminal.max_background. Kill one with the tool process."
            ))),
        }
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        for session in self.by_audience.get_mut().values().flatten() {
            session.is_abandoned.store(!session.kill.is_cancelled(), Ordering::SeqCst);
        }
    }
}
