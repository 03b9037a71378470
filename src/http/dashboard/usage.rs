//! What `talaria usage` shows, for charts.

use jiff::ToSpan;
use serde::Deserialize;
use serde_json::json;

use super::{Reply, reply};
use crate::http::extract::Query;
use crate::http::{ApiError, Principal};
use crate::message::Money;
use crate::store::{Grouping, UsageFilter, UsageRow};

const MOST_DAYS: u16 = 366;
const RANKED: usize = 10;

#[derive(Deserialize)]
pub struct Period {
    days: u16,
}

pub async fn show(Principal { profile, .. }: Principal, Query(Period { days }): Query<Period>) -> Reply {
    if !(1..=MOST_DAYS).contains(&days) {
        return Err(ApiError::bad_request(format!(
            "`days` is from 1 to {MOST_DAYS}; `talaria usage` goes further back"
        )));
    }
    let first = UsageFilter::first_of_last(days.into(), &profile.config.settings.zone());
    let by =
        |grouping| profile.store.usage(grouping, UsageFilter { since: first.to_string(), ..UsageFilter::default() });
    let (used, people, models) = tokio::try_join!(by(Grouping::Day), by(Grouping::Person), by(Grouping::Model))?;
    let every_day = (0..i64::from(days)).map(|offset| first.saturating_add(offset.days()).to_string()).map(|name| {
        used.iter().find(|day| day.name == name).cloned().unwrap_or(UsageRow { name, ..UsageRow::default() })
    });
    reply(
        json!({"days": Vec::from_iter(every_day), "people": ranked(people), "models": ranked(models), "total": sum(&used)}),
    )
}

/// The dearest, and the rest as one.
fn ranked(mut rows: Vec<UsageRow>) -> Vec<UsageRow> {
    if rows.len() > RANKED + 1 {
        let rest = rows.split_off(RANKED);
        rows.push(UsageRow { name: format!("{} others", rest.len()), ..sum(&rest) });
    }
    rows
}

pub fn sum(rows: &[UsageRow]) -> UsageRow {
    let of = |part: fn(&UsageRow) -> i64| rows.iter().map(part).sum();
    UsageRow {
        name: String::new(),
        calls: of(|row| row.calls),
        input_tokens: of(|row| row.input_tokens),
        cached_tokens: of(|row| row.cached_tokens),
        output_tokens: of(|row| row.output_tokens),
        cost: Money(of(|row| row.cost.0)),
        unpriced_tokens: of(|row| row.unpriced_tokens),
    }
}
