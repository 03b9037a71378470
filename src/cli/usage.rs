//! `talaria usage`.

use std::process::ExitCode;

use serde_json::json;

use super::{Scope, existing_store, print};
use crate::config::Home;
use crate::message::Problem;
use crate::message::text::short_count;
use crate::store::{Grouping, UsageFilter, UsageRow};

#[derive(clap::Args)]
pub struct Options {
    /// How many days to cover, today included
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(i64).range(1..=36_500))]
    days: i64,
    /// person, chat, job, model or day; may be given more than once [default: person, model and day]
    #[arg(long, value_parser = grouping)]
    by: Vec<Grouping>,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

fn grouping(name: &str) -> Result<Grouping, String> {
    let found = Grouping::ALL.into_iter().find(|by| by.name().eq_ignore_ascii_case(name));
    found.ok_or_else(|| format!("usage is grouped by {}", Grouping::ALL.map(Grouping::name).join(", ")))
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode, Problem> {
    for home in options.scope.profiles(home) {
        show(&home, &options).await?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn show(home: &Home, &Options { days, ref by, json, ref scope }: &Options) -> Result<(), Problem> {
    let (store, zone) = existing_store(home)?;
    let filter = UsageFilter::last_days(days, &zone);
    let mut tables = Vec::new();
    for by in if by.is_empty() { vec![Grouping::Person, Grouping::Model, Grouping::Day] } else { by.clone() } {
        let rows = store.usage(by, filter.clone()).await?;
        if json {
            rows.iter().for_each(|row| print(scope.labelled(as_json(by, row), home)));
        } else if !rows.is_empty() {
            tables.push(table(by, &rows));
        }
    }
    if !json {
        scope.announce(home);
        print(if tables.is_empty() {
            format!("There is no usage to show since {}.", filter.since)
        } else {
            tables.join("\n\n")
        });
    }
    Ok(())
}

fn as_json(by: Grouping, row: &UsageRow) -> serde_json::Value {
    let mut object = json!(row);
    object["by"] = by.name().into();
    object
}

fn table(by: Grouping, rows: &[UsageRow]) -> String {
    let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0).max(by.name().len());
    let header =
        format!("{:<width$}  {:>6}  {:>7}  {:>6}  {:>7}  cost", by.name(), "calls", "input", "cached", "output");
    rows.iter().fold(header, |table, row| {
        let (input, output) =
            (short_count(row.input_tokens.unsigned_abs()), short_count(row.output_tokens.unsigned_abs()));
        format!(
            "{table}\n{:<width$}  {:>6}  {input:>7}  {:>5}%  {output:>7}  {}",
            row.name,
            row.calls,
            row.cache_hit_percent(),
            row.cost_in_words()
        )
    })
}
