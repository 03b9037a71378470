//! Budgets: what a call may cost, who it counts against, and what people are told when it is too much.

use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::{Completion, Endpoint, Failure, ModelError, Purpose, Route, Usage, reply_tokens};
use crate::config::{Budget, Budgets, Dollars, Price};
use crate::message::*;
use crate::store::{self, Allowance, Billed, CallId, Change, NewCall, Outcome, Reserved, Standing, Store};

/// A reply is not worth asking for with fewer tokens than this to write it in.
const SHORTEST_REPLY: u32 = 1024;
const WARN_AT_PERCENT: i64 = 80;

pub struct Ledger {
    store: Store,
    budgets: Budgets,
    zone: TimeZone,
    owners: Arc<dyn OwnerContact>,
}

pub struct Order<'a> {
    pub route: &'a Route,
    pub endpoint: &'a Endpoint,
    /// A guess at the request's tokens.
    pub input: u32,
    pub max_output: u32,
}

/// One limit that applies to a caller today.
#[derive(Clone)]
pub struct BudgetLine {
    /// Its key under `budgets`.
    pub key: String,
    /// As the caller would hear it: `your daily`, `this chat's monthly`.
    pub title: String,
    pub resets: Date,
    pub allowance: Allowance,
}

impl Ledger {
    pub fn new(store: Store, budgets: Budgets, zone: TimeZone, owners: Arc<dyn OwnerContact>) -> Arc<Self> {
        Arc::new(Self { store, budgets, zone, owners })
    }

    pub fn today(&self) -> Date {
        self.zone.to_datetime(Timestamp::now()).date()
    }

    pub async fn standing_of(&self, caller: &Caller) -> store::Result<Vec<(BudgetLine, Standing)>> {
        let (_, lines) = self.budgets_of(caller, None, self.today());
        let standings = self.store.standings(allowances(&lines)).await?;
        Ok(lines.into_iter().zip(standings).collect())
    }

    /// Reserves, makes the call with as long a reply as the budgets can bear, and settles.
    pub(super) async fn paying_for<F>(
        &self,
        order: Order<'_>,
        call: impl FnOnce(u32) -> F,
    ) -> Result<Completion, ModelError>
    where
        F: Future<Output = Result<Completion, ModelError>>,
    {
        let Order { route, endpoint, input, max_output } = order;
        let (today, price) = (self.today(), endpoint.price());
        let (scopes, lines) = self.budgets_of(&route.caller, route.job.as_deref(), today);
        // At worst none of the prompt is in the cache, and all of it is written there.
        let worst = |output| self.bill(price, Usage { input, cache_written: input, output, ..Usage::default() }).charge;
        let reserved = self.store.reserve(NewCall {
            day: today.to_string(),
            person: route.caller.person.clone(),
            chat: route.caller.audience.clone(),
            job: route.job.clone(),
            model: endpoint.label(),
            purpose: if let Purpose::Side(work) = route.purpose { work } else { "turn" },
            scopes,
            allowances: allowances(&lines),
            if_abandoned: self.bill(price, Usage { input, ..Usage::default() }),
            least: worst(max_output.min(SHORTEST_REPLY)),
            most: worst(max_output),
        });
        let (id, held) = match reserved.await? {
            Reserved::Held { call, amount } => (call, amount),
            Reserved::Short(index, standing) => return Err(self.refuse(&lines[index], standing, price).await),
        };
        let mut open = OpenCall { store: &self.store, id: Some(id) };
        let affordable = (held.0 - worst(0).0) as f64 / (worst(max_output).0 - worst(0).0) as f64;
        let mut result =
            call(if affordable < 1.0 { (f64::from(max_output) * affordable) as u32 } else { max_output }).await;
        let outcome = match &mut result {
            Ok(Completion { usage, reply, .. }) if usage.input == 0 => {
                Outcome::Answered(self.bill(price, Usage { input, output: reply_tokens(reply), ..*usage }))
            }
            Ok(Completion { usage, reply, .. }) => {
                reply.context_tokens = usage.input.saturating_add(reply_tokens(reply));
                Outcome::Answered(self.bill(price, *usage))
            }
            Err(error) if error.began => Outcome::Abandoned,
            Err(_) => Outcome::Failed,
        };
        // The reply is paid for, so a store that fails now must not cost it. The reservation stays open instead.
        if let Ok(standings) = self.store.settle_call(id, outcome, allowances(&lines)).await {
            open.id = None;
            for (line, standing) in lines.iter().zip(standings) {
                if standing.spent > Money(0) && standing.spent.0 * 100 >= line.allowance.limit.0 * WARN_AT_PERCENT {
                    self.tell_owner(line, standing, "is nearly spent").await;
                }
            }
        }
        result
    }

    /// The scopes that a caller's spending counts against, and their limits. Owners have none of their own.
    fn budgets_of(&self, caller: &Caller, job: Option<&str>, today: Date) -> (Vec<String>, Vec<BudgetLine>) {
        let (budgets, is_member) = (&self.budgets, caller.role == Role::Member);
        let person = is_member.then(|| Audience::person(&caller.person).to_string());
        let group = (is_member && caller.setting == ChatKind::Group).then(|| caller.audience.to_string());
        let kinds = [
            ("person", "your", person, budgets.person_per_day, budgets.person_per_month),
            ("chat", "this chat's", group, budgets.chat_per_day, budgets.chat_per_month),
            ("job", "this job's", job.map(|job| format!("job:{job}")), budgets.job_per_day, budgets.job_per_month),
            ("profile", "my overall", Some("profile".to_owned()), budgets.profile_per_day, budgets.profile_per_month),
        ];
        let (mut scopes, mut lines) = (Vec::new(), Vec::new());
        for (kind, whose, scope, per_day, per_month) in kinds {
            let Some(scope) = scope else { continue };
            // The month comes first, since when both are spent it is the one that decides the wait.
            let periods = [
                ("month", "monthly", today.first_of_month(), 1.month(), per_month),
                ("day", "daily", today, 1.day(), per_day),
            ];
            for (period, adjective, since, length, Budget(limit)) in periods {
                lines.extend(limit.map(|limit| BudgetLine {
                    key: format!("{kind}_per_{period}"),
                    title: format!("{whose} {adjective}"),
                    resets: since.saturating_add(length),
                    allowance: Allowance { scope: scope.clone(), since: since.to_string(), limit },
                }));
            }
            scopes.push(scope);
        }
        (scopes, lines)
    }

    /// Without a price the cost is unknown, and tokens count against the budgets at a set rate instead.
    fn bill(&self, price: Option<Price>, usage: Usage) -> Billed {
        let cached = usage.cached.min(usage.input);
        let written = usage.cache_written.min(usage.input - cached);
        let at = |price: Price| {
            let or_input = |special: Option<Dollars>| special.unwrap_or(price.input).0;
            let parts = [
                (usage.input - cached - written, price.input.0),
                (cached, or_input(price.cached_input)),
                (written, or_input(price.cache_write)),
                (usage.output, price.output.0),
            ];
            Money::from_dollars(parts.iter().map(|(tokens, per_million)| f64::from(*tokens) * per_million / 1e6).sum())
        };
        let rate = Dollars(1e6 / f64::from(self.budgets.unpriced_tokens_per_dollar.get()));
        let unpriced = Price { input: rate, output: rate, cached_input: None, cache_write: None };
        let cost = usage.dollars.map(Money::from_dollars).or(price.map(at));
        Billed { input: usage.input, cached, output: usage.output, cost, charge: cost.unwrap_or_else(|| at(unpriced)) }
    }

    async fn refuse(&self, line: &BudgetLine, standing: Standing, price: Option<Price>) -> ModelError {
        self.tell_owner(line, standing, "is too low for another call").await;
        let BudgetLine { key, title, resets, allowance: Allowance { scope, limit, .. } } = line;
        let tokens = limit.dollars() * f64::from(self.budgets.unpriced_tokens_per_dollar.get());
        let size = price.map_or_else(|| format!("{} tokens", text::short_count(tokens as u64)), |_| limit.to_string());
        let state = if standing.spent.0 * 100 >= limit.0 * WARN_AT_PERCENT {
            "is spent"
        } else {
            "has too little left for this conversation"
        };
        let when = format!("{} at 00:00 {}", resets.strftime("%-d %B"), self.zone.iana_name().unwrap_or("local time"));
        let sentence = format!("I can't answer because {title} budget of {size} {state}; it resets on {when}.");
        let mut error = Failure::OverBudget(sentence).because(format!("budgets.{key} ({size}) {state} for {scope}"));
        error.problem.fix = format!("raise budgets.{key} in config.yaml, or wait until {when}");
        error
    }

    async fn tell_owner(&self, line: &BudgetLine, standing: Standing, state: &str) {
        let BudgetLine { key, allowance: Allowance { scope, since, limit }, .. } = line;
        let text = format!(
            "budgets.{key} {state} for {scope}: {} of {limit} is used. It resets on {}.",
            standing.spent, line.resets
        );
        tracing::debug!("{text}");
        if let Some(to) = self.owners.private_chat().await {
            let outgoing = Outgoing { answers: None, to, wording: Wording::Plain(text), replaces: None };
            let subject = format!("{key} {scope} {since} {limit} {state}");
            let _ = self.store.apply(vec![Change::SayOnce { subject, outgoing }]).await;
        }
    }
}

fn allowances(lines: &[BudgetLine]) -> Vec<Allowance> {
    lines.iter().map(|line| line.allowance.clone()).collect()
}

/// Frees the reservation of a call that is dropped, as `/stop` drops it.
struct OpenCall<'a> {
    store: &'a Store,
    id: Option<CallId>,
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        if let Some((id, runtime)) = self.id.zip(tokio::runtime::Handle::try_current().ok()) {
            let store = self.store.clone();
            runtime.spawn(async move { store.settle_call(id, Outcome::Abandoned, Vec::new()).await });
        }
    }
}
