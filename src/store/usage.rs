//! What has been spent, summed for `/usage` and `talaria usage`.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use rusqlite::params;
use serde::Serialize;

use super::sql::Sql;
use super::{Result, Store};
use crate::message::{Audience, Money, PersonId, Words, words};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grouping {
    Person,
    Chat,
    Job,
    Model,
    Day,
}

impl Grouping {
    pub const ALL: [Self; 5] = [Self::Person, Self::Chat, Self::Job, Self::Model, Self::Day];

    /// Also the name of its column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Chat => "chat",
            Self::Job => "job",
            Self::Model => "model",
            Self::Day => "day",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct UsageFilter {
    /// The first day, as `2027-01-31`.
    pub since: String,
    pub person: Option<PersonId>,
    pub chat: Option<Audience>,
}

impl UsageFilter {
    /// Everyone's, over this many days, today included.
    pub fn last_days(days: i64, zone: &TimeZone) -> Self {
        Self { since: Self::first_of_last(days, zone).to_string(), ..Self::default() }
    }

    pub fn first_of_last(days: i64, zone: &TimeZone) -> Date {
        zone.to_datetime(Timestamp::now()).date().saturating_sub(Span::new().days(days - 1))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct UsageRow {
    pub name: String,
    pub calls: i64,
    pub input_tokens: i64,
    pub cached_tokens: i64,
    pub output_tokens: i64,
    pub cost: Money,
    /// Tokens of models whose price is unknown, which `cost` leaves out.
    pub unpriced_tokens: i64,
}

impl UsageRow {
    pub fn cost_in_words(&self) -> Words {
        match (self.cost, self.unpriced_tokens) {
            (cost, 0) => cost.into(),
            (Money(0), _) => words::PRICE_UNKNOWN,
            (cost, _) => words::partly_priced(cost),
        }
    }

    pub fn cache_hit_percent(&self) -> i64 {
        self.cached_tokens * 100 / self.input_tokens.max(1)
    }
}

impl Store {
    /// Days come in order; everything else dearest first.
    pub async fn usage(&self, by: Grouping, filter: UsageFilter) -> Result<Vec<UsageRow>> {
        let (column, order) = (by.name(), if by == Grouping::Day { "1" } else { "6 DESC, 3 DESC, 1" });
        let select = format!(
            "SELECT {column}, SUM(calls), SUM(input), SUM(cached), SUM(output), SUM(cost), SUM(unpriced) FROM usage
             WHERE day >= $1 AND person = COALESCE($2, person) AND chat = COALESCE($3, chat) AND {column} <> ''
             GROUP BY {column} ORDER BY {order}"
        );
        self.read_aside(move |sql| {
            sql.all(&select, params![filter.since, filter.person, filter.chat], |row| {
                let (name, calls, input_tokens, cached_tokens, output_tokens, cost, unpriced_tokens) =
                    row.try_into()?;
                Ok(UsageRow { name, calls, input_tokens, cached_tokens, output_tokens, cost, unpriced_tokens })
            })
        })
        .await
    }
}

pub fn add_call(sql: &Sql, call: i64) -> Result<usize> {
    sql.run(
        "UPDATE tallies SET used_at = c.at, calls = calls + 1, input = tallies.input + c.input,
            cached = tallies.cached + c.cached, output = tallies.output + c.output,
            cost = tallies.cost + COALESCE(c.cost, 0),
            unpriced = unpriced + CASE WHEN c.cost IS NULL THEN c.input + c.output ELSE 0 END
         FROM calls c WHERE c.id = $1 AND tallies.conversation = c.conversation",
        params![call],
    )?;
    sql.run(
        "INSERT INTO usage (day, person, chat, job, model, calls, input, cached, output, cost, unpriced)
         SELECT day, person, chat, COALESCE(job, ''), model, 1, input, cached, output, COALESCE(cost, 0),
            CASE WHEN cost IS NULL THEN input + output ELSE 0 END
         FROM calls WHERE id = $1
         ON CONFLICT (day, person, chat, job, model) DO UPDATE SET calls = usage.calls + 1,
            input = usage.input + excluded.input, cached = usage.cached + excluded.cached,
            output = usage.output + excluded.output, cost = usage.cost + excluded.cost,
            unpriced = usage.unpriced + excluded.unpriced",
        params![call],
    )
}
