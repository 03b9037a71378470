//! Model calls and the budgets they draw on. The most that a call could cost is held first and settled after, in one
//! transaction each, so that concurrent turns cannot both spend the same remainder.

use rusqlite::params;

use super::sql::{Json, Sql, json};
use super::{Result, Store, now, usage};
use crate::message::{Audience, ConversationId, Money, PersonId};

#[derive(Clone, Copy, Debug)]
pub struct CallId(i64);

/// A limit on what one scope spends from a day on. Days are written `2027-01-31`.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub scope: String,
    pub since: String,
    pub limit: Money,
}

#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub spent: Money,
    pub held: Money,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Billed {
    pub input: u32,
    pub cached: u32,
    pub output: u32,
    pub cost: Option<Money>,
    pub charge: Money,
}

#[derive(Clone)]
pub struct NewCall {
    pub day: String,
    pub person: PersonId,
    pub chat: Audience,
    pub job: Option<String>,
    pub conversation: Option<ConversationId>,
    pub model: String,
    pub purpose: &'static str,
    pub scopes: Vec<String>,
    pub allowances: Vec<Allowance>,
    /// What it is billed if the process dies.
    pub if_forgotten: Billed,
    /// It is not worth making with less than this to spend.
    pub least: Money,
    pub most: Money,
}

pub enum Reserved {
    Held {
        call: CallId,
        amount: Money,
    },
    /// The index of the allowance that has too little left.
    Short(usize, Standing),
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Answered(Billed),
    /// Turned down before any work was done.
    Failed,
    /// Stopped or broken off, with a guess at its bill if there is a better one than was made beforehand.
    Abandoned(Option<Billed>),
}

impl Store {
    pub async fn reserve(&self, call: NewCall) -> Result<Reserved> {
        self.write(move |sql| {
            let mut amount = call.most;
            for (index, allowance) in call.allowances.iter().enumerate() {
                let standing = standing(sql, allowance)?;
                let left = Money(allowance.limit.0 - standing.spent.0 - standing.held.0);
                if left < call.least && call.most > Money(0) {
                    return Ok(Reserved::Short(index, standing));
                }
                amount = amount.min(left.max(Money(0)));
            }
            let NewCall { day, person, chat, job, model, purpose, scopes, if_forgotten: guess, .. } = &call;
            add_spend(sql, scopes, day, Money(0), amount)?;
            let call = sql.one(
                "INSERT INTO calls (at, day, person, chat, job, model, purpose, input, cost, charge, held, scopes, conversation)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) RETURNING id",
                params![
                    now(),
                    day,
                    person,
                    chat,
                    job,
                    model,
                    purpose,
                    guess.input,
                    guess.cost,
                    guess.charge,
                    amount,
                    Json(scopes),
call.conversation
                ],
                |row| row.get(0).map(CallId),
            )?;
            Ok(Reserved::Held { call, amount })
        })
        .await
    }

    /// Returns how each of `allowances` stands afterwards.
    pub async fn settle_call(
        &self,
        call: CallId,
        outcome: Outcome,
        allowances: Vec<Allowance>,
    ) -> Result<Vec<Standing>> {
        self.write(move |sql| {
            settle(sql, call, outcome)?;
            allowances.iter().map(|allowance| standing(sql, allowance)).collect()
        })
        .await
    }

    /// Frees what a process that has died was holding.
    pub async fn abandon_open_calls(&self) -> Result<()> {
        self.write(|sql| {
            let open = sql.all("SELECT id FROM calls WHERE outcome = 'open'", &[], |row| row.get(0).map(CallId))?;
            open.into_iter().try_for_each(|call| settle(sql, call, Outcome::Abandoned(None)))
        })
        .await
    }

    pub async fn standings(&self, allowances: Vec<Allowance>) -> Result<Vec<Standing>> {
        self.read(move |sql| allowances.iter().map(|allowance| standing(sql, allowance)).collect()).await
    }
}

fn standing(sql: &Sql, allowance: &Allowance) -> Result<Standing> {
    sql.one(
        "SELECT COALESCE(SUM(spent), 0), COALESCE(SUM(held), 0) FROM spend WHERE scope = $1 AND day >= $2",
        params![allowance.scope, allowance.since],
        |row| Ok(Standing { spent: row.get(0)?, held: row.get(1)? }),
    )
}

fn settle(sql: &Sql, CallId(id): CallId, outcome: Outcome) -> Result<()> {
    let open = sql.first(
        "SELECT day, scopes, held, input, cost, charge FROM calls WHERE id = $1 AND outcome = 'open'",
        params![id],
        |row| {
            let guess = Billed { input: row.get(3)?, cost: row.get(4)?, charge: row.get(5)?, ..Billed::default() };
            Ok((row.get::<_, String>(0)?, json::<Vec<String>>(row, 1)?, row.get::<_, Money>(2)?, guess))
        },
    )?;
    let Some((day, scopes, held, guess)) = open else { return Ok(()) };
    let (outcome, billed) = match outcome {
        Outcome::Answered(billed) => ("answered", billed),
        Outcome::Failed => ("failed", Billed::default()),
        Outcome::Abandoned(billed) => ("abandoned", billed.unwrap_or(guess)),
    };
    sql.run(
        "UPDATE calls SET outcome = $2, input = $3, cached = $4, output = $5, cost = $6, charge = $7, held = 0 WHERE id = $1",
        params![id, outcome, billed.input, billed.cached, billed.output, billed.cost, billed.charge],
    )?;
    add_spend(sql, &scopes, &day, billed.charge, Money(-held.0))?;
    usage::add_call(sql, id).map(drop)
}

fn add_spend(sql: &Sql, scopes: &[String], day: &str, spent: Money, held: Money) -> Result<()> {
    let upsert = "INSERT INTO spend (scope, day, spent, held) VALUES ($1, $2, $3, $4)
                  ON CONFLICT (scope, day) DO UPDATE SET spent = spend.spent + $3, held = spend.held + $4";
    scopes.iter().try_for_each(|scope| sql.run(upsert, params![scope, day, spent, held]).map(drop))
}
