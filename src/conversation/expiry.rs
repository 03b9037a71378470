//! What time does to conversations: `session_reset` ends them, and `retention` deletes them.

use std::num::NonZeroU32;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::Conversations;
use crate::config::Retention;
use crate::message::{Language, words};
use crate::store::{Change, Claim, Result, Store};

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

impl Conversations {
    /// Judged when a turn begins, so it needs no timer and wakes no quiet chat.
    pub(super) async fn reset_if_due(&self, claim: &Claim, language: Language) -> Result<()> {
        let Some(conversation) = claim.conversation.filter(|_| self.reset.is_on()) else { return Ok(()) };
        if !self.reset.is_due(self.store.last_active(conversation).await?, Timestamp::now(), &self.zone) {
            return Ok(());
        }
        let notice = words::reset_by_time(conversation.0).say(language);
        let changes = vec![
            Change::EndConversation { lane: claim.lease.lane.clone() },
            Change::Say(claim.head.message.reply(notice)),
        ];
        self.store.apply_under(&claim.lease, changes).await
    }
}

/// Sweeps now and then, until the handle is dropped.
pub fn sweeper(store: Store, retention: Retention) -> Option<AbortOnDropHandle<()>> {
    retention.conversation_days.or(retention.fate_days)?;
    let sweeps = async move {
        loop {
            if let Err(error) = sweep(&store, retention).await {
                tracing::warn!("old conversations could not be deleted: {error}");
            }
            tokio::time::sleep(SWEEP_EVERY).await;
        }
    };
    Some(AbortOnDropHandle::new(tokio::spawn(sweeps.in_current_span())))
}

async fn sweep(store: &Store, retention: Retention) -> Result<()> {
    let ago =
        |days: NonZeroU32| Timestamp::now().checked_sub(SignedDuration::from_hours(i64::from(days.get()) * 24)).ok();
    if let Some(before) = retention.conversation_days.and_then(ago) {
        store.delete_conversations(before).await?;
    }
    if let Some(before) = retention.fate_days.and_then(ago) {
        store.delete_fates(before).await?;
    }
    Ok(())
}
