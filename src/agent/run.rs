//! The loop. Retries live around the model, permissions around the tools, and compaction in `ask`.

use super::turn::Turn;
use super::{Agent, Finished, Steering, Submission, TurnEnd, TurnError};
use crate::store;

impl Agent {
    pub async fn run(&self, submission: Submission<'_>, steering: &dyn Steering) -> store::Result<Finished> {
        let mut turn = Turn::open(self, submission).await?;
        match self.converse(&mut turn, steering).await {
            Ok(finished) => Ok(finished),
            Err(TurnError::Model(error)) => Ok(turn.failed(error)),
            Err(TurnError::Store(error)) => Err(error),
        }
    }

    /// Each pass starts from what the log holds, so resuming after a crash needs no code of its own.
    async fn converse(&self, turn: &mut Turn<'_>, steering: &dyn Steering) -> Result<Finished, TurnError> {
        loop {
            let is_the_persons_word = turn.answer_open_calls().await?;
            if is_the_persons_word {
                return Ok(Finished { end: TurnEnd::Answered, changes: Vec::new() });
            }
            if turn.steps() >= self.max_steps {
                return Ok(Finished { end: TurnEnd::OutOfSteps, changes: Vec::new() });
            }
            if turn.steps() > 0 {
                turn.hear(steering.waiting().await?).await?;
            }
            let completion = turn.ask().await?;
            let is_final = completion.reply.calls.is_empty();
            let changes = turn.changes_for(completion).await;
            if is_final {
                return Ok(Finished { end: TurnEnd::Answered, changes });
            }
            turn.commit(changes).await?; // durable before any tool runs
        }
    }
}
