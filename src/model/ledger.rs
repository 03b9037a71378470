//! Budgets: what a call may cost, who it counts against, and what people are told when it is too much.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::meter::Meter;
use super::{Completion, Endpoint, Failure, ModelError, Purpose, Route, Usage, reply_tokens};
use crate::config::{Budget, Budgets, Dollars, Price};
use crate::message::*;
use crate::store::{self, Allowance, Billed, CallId, Change, NewCall, Outcome, Reserved, Standing, Store};

/// A reply is not worth asking for with fewer tokens than this to write it in.
const SHORTEST_REPLY: u32 = 1024;
const WARN_AT_PERCENT: i64 = 80;
/// A conversation is kept small enough that a day's budget buys it this many times over, uncached.
const PROMPTS_PER_BUDGET: i64 = 4;
const SMALLEST_AFFORDABLE_PROMPT: u32 = 8000;
/// How long a call waits for others to give back what they hold, and how often it looks.
const WAIT_FOR_HOLDS: (Duration, Duration) = (Duration::from_secs(120), Duration::from_millis(250));

pub struct Ledger {
    store: Store,
    budgets: Budgets,
    zone: TimeZone,
    owners: Arc<dyn OwnerContact>,
}

pub struct Order<'a> {
    pub meter: &'a Meter<'a>,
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
    whose: Words,
    period: Words,
    pub resets: Date,
    pub allowance: Allowance,
}

impl BudgetLine {
    /// As the caller would hear it: `your daily`, `this chat's monthly`.
    pub fn title(&self) -> Words {
        words::budget_title(self.whose.clone(), self.period.clone())
    }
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

    /// Without this bound a conversation could grow until no day's budget paid for one more message.
    pub(super) fn affordable_prompt(&self, route: &Route, price: Option<Price>) -> u32 {
        let (_, lines) = self.budgets_of(&route.caller, route.job.as_deref(), self.today());
        let per_million = self.at_worst(price, 1_000_000, 0).0 as f64;
        let tokens =
            |line: &BudgetLine| ((line.allowance.limit.0 / PROMPTS_PER_BUDGET + 1) as f64 * 1e6 / per_million) as u32;
        lines.iter().map(tokens).min().unwrap_or(u32::MAX).max(SMALLEST_AFFORDABLE_PROMPT)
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
        let Order { meter, route, endpoint, input, max_output } = order;
        let price = endpoint.price();
        let [prompt, least, most] =
            [0, max_output.min(SHORTEST_REPLY), max_output].map(|output| self.at_worst(price, input, output));
        let purpose = if let Purpose::Side(work) = route.purpose { work } else { "turn" };
        let if_forgotten = self.bill(price, Usage { input, ..Usage::default() });
        let estimate = Estimate { model: endpoint.label(), purpose, if_forgotten, least, most };
        let held = self.hold(&route.caller, Some(route), estimate).await?;
        let share =
            if held.amount < most { (held.amount.0 - prompt.0) as f64 / (most.0 - prompt.0) as f64 } else { 1.0 };
        let max_output = (f64::from(max_output) * share) as u32;
        let abandoned = |written: u32| {
            let usage = Usage { input, output: written.min(max_output), ..Usage::default() };
            Outcome::Abandoned(Some(self.bill(price, usage)))
        };
        let open = OpenCall { ledger: self, held, if_dropped: Some(|| abandoned(meter.written())) };
        let began = Instant::now();
        let mut result = call(max_output).await;
        self.note_time(endpoint, began.elapsed(), result.is_ok());
        let outcome = match &mut result {
            Ok(Completion { usage, reply, .. }) if usage.input == 0 => {
                Outcome::Answered(self.bill(price, Usage { input, output: reply_tokens(reply), ..*usage }))
            }
            Ok(Completion { usage, reply, .. }) => {
                reply.context_tokens = usage.input.saturating_add(reply_tokens(reply));
                Outcome::Answered(self.bill(price, *usage))
            }
            Err(error) if error.began && error.failure == Failure::Stalled => abandoned(meter.shown()),
            Err(error) if error.began => abandoned(meter.written()),
            Err(_) => Outcome::Failed,
        };
        open.settle(outcome).await;
        result
    }

    fn note_time(&self, endpoint: &Endpoint, time: Duration, is_answered: bool) {
        tracing::debug!(model = endpoint.label(), seconds = time.as_secs_f64(), is_answered, "asked the model");
        let tally = &mut *self.store.tally();
        if is_answered { &mut tally.answered_calls } else { &mut tally.failed_calls }.add(time);
    }

    /// As `paying_for`, for a call whose price is known beforehand.
    pub(super) async fn paying_flat<T>(
        &self,
        caller: &Caller,
        model: String,
        purpose: &'static str,
        price: Money,
        call: impl Future<Output = Result<T, ModelError>>,
    ) -> Result<T, ModelError> {
        let billed = Billed { cost: Some(price), charge: price, ..Billed::default() };
        let estimate = Estimate { model, purpose, if_forgotten: billed, least: price, most: price };
        let held = self.hold(caller, None, estimate).await?;
        let open = OpenCall { ledger: self, held, if_dropped: Some(|| Outcome::Abandoned(None)) };
        let result = call.await;
        let outcome = match &result {
            Ok(_) => Outcome::Answered(billed),
            Err(error) if error.failure == Failure::Stalled => Outcome::Abandoned(None),
            Err(_) => Outcome::Failed,
        };
        open.settle(outcome).await;
        result
    }

    async fn hold(&self, caller: &Caller, route: Option<&Route>, estimate: Estimate) -> Result<Held, ModelError> {
        let Estimate { model, purpose, if_forgotten, least, most } = estimate;
        let (today, job) = (self.today(), route.and_then(|route| route.job.as_deref()));
        let (scopes, lines) = self.budgets_of(caller, job, today);
        let call = NewCall {
            day: today.to_string(),
            person: caller.person.clone(),
            chat: caller.audience.clone(),
            job: job.map(str::to_owned),
            conversation: route.map(Route::billed_to),
            model,
            purpose,
            scopes,
            allowances: allowances(&lines),
            if_forgotten,
            least,
            most,
        };
        let deadline = tokio::time::Instant::now() + WAIT_FOR_HOLDS.0;
        loop {
            let (line, standing) = match self.store.reserve(call.clone()).await? {
                Reserved::Short(index, standing) => (&lines[index], standing),
                Reserved::Held { call, amount } => return Ok(Held { call, amount, lines }),
            };
            // Calls mostly cost far less than they hold.
            if line.allowance.limit.0 - standing.spent.0 < least.0 || tokio::time::Instant::now() > deadline {
                return Err(self.refuse(line, standing, if_forgotten.cost.is_some()).await);
            }
            tokio::time::sleep(WAIT_FOR_HOLDS.1).await;
        }
    }

    /// None of the prompt is in the cache, and all of it is written there.
    fn at_worst(&self, price: Option<Price>, input: u32, output: u32) -> Money {
        self.bill(price, Usage { input, cache_written: input, output, ..Usage::default() }).charge
    }

    /// The scopes that a caller's spending counts against, and their limits. Owners have none of their own.
    fn budgets_of(&self, caller: &Caller, job: Option<&str>, today: Date) -> (Vec<String>, Vec<BudgetLine>) {
        let (budgets, is_member) = (&self.budgets, caller.role == Role::Member);
        let person = is_member.then(|| Audience::person(&caller.person).to_string());
        let group = (is_member && caller.setting == ChatKind::Group).then(|| caller.audience.to_string());
        let kinds = [
            ("person", words::YOUR, person, budgets.person_per_day, budgets.person_per_month),
            ("chat", words::THIS_CHATS, group, budgets.chat_per_day, budgets.chat_per_month),
            ("job", words::THIS_JOBS, job.map(|job| format!("job:{job}")), budgets.job_per_day, budgets.job_per_month),
            (
                "profile",
                words::MY_OVERALL,
                Some("profile".to_owned()),
                budgets.profile_per_day,
                budgets.profile_per_month,
            ),
        ];
        let (mut scopes, mut lines) = (Vec::new(), Vec::new());
        for (kind, whose, scope, per_day, per_month) in kinds {
            let Some(scope) = scope else { continue };
            // The month comes first, since when both are spent it is the one that decides the wait.
            let periods = [
                ("month", words::MONTHLY, today.first_of_month(), 1.month(), per_month),
                ("day", words::DAILY, today, 1.day(), per_day),
            ];
            for (period, adjective, since, length, Budget(limit)) in periods {
                lines.extend(limit.map(|limit| BudgetLine {
                    key: format!("{kind}_per_{period}"),
                    whose: whose.clone(),
                    period: adjective,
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

    async fn refuse(&self, line: &BudgetLine, standing: Standing, is_priced: bool) -> ModelError {
        self.tell_owner(line, standing, words::IS_TOO_LOW).await;
        let BudgetLine { key, resets, allowance: Allowance { scope, limit, .. }, .. } = line;
        let tokens = limit.dollars() * f64::from(self.budgets.unpriced_tokens_per_dollar.get());
        let size = if is_priced { Words::from(*limit) } else { words::tokens(&text::short_count(tokens as u64)) };
        let state =
            if standing.spent.0 * 100 >= limit.0 * WARN_AT_PERCENT { words::IS_SPENT } else { words::HAS_TOO_LITTLE };
        let day = words::DAY_AND_MONTH.map(|format| resets.strftime(format).to_string());
        let when = words::midnight(day, self.zone.iana_name().map_or(words::LOCAL_TIME, Words::from));
        let sentence = words::over_budget(line.title(), size.clone(), state.clone(), when.clone());
        let mut error = Failure::OverBudget(sentence).because(format!("budgets.{key} ({size}) {state} for {scope}"));
        error.problem.fix = format!("raise budgets.{key} in config.yaml, or wait until {when}");
        error
    }

    async fn tell_owner(&self, line: &BudgetLine, standing: Standing, state: Words) {
        let BudgetLine { key, allowance: Allowance { scope, since, limit }, .. } = line;
        let text = words::budget_warning(key, state.clone(), scope, standing.spent, *limit, &line.resets.to_string());
        tracing::debug!("{text}");
        if let Some(owner) = self.owners.contact().await {
            let outgoing = owner.tell(&text);
            let subject = format!("{key} {scope} {since} {limit} {state}");
            let _ = self.store.apply(vec![Change::SayOnce { subject, outgoing }]).await;
        }
    }
}

fn allowances(lines: &[BudgetLine]) -> Vec<Allowance> {
    lines.iter().map(|line| line.allowance.clone()).collect()
}

/// What a call is about to ask of the budgets.
struct Estimate {
    model: String,
    purpose: &'static str,
    if_forgotten: Billed,
    least: Money,
    most: Money,
}

struct Held {
    call: CallId,
    amount: Money,
    lines: Vec<BudgetLine>,
}

/// Settles a call that is dropped, as `/stop` drops it.
struct OpenCall<'a, F: Fn() -> Outcome> {
    ledger: &'a Ledger,
    held: Held,
    /// None once it is settled.
    if_dropped: Option<F>,
}

impl<F: Fn() -> Outcome> OpenCall<'_, F> {
    async fn settle(mut self, outcome: Outcome) {
        let (ledger, Held { call, lines, .. }) = (self.ledger, &self.held);
        // The reply is paid for, so a store that fails now must not cost it. The reservation stays open instead.
        let Ok(standings) = ledger.store.settle_call(*call, outcome, allowances(lines)).await else { return };
        self.if_dropped = None;
        for (line, standing) in lines.iter().zip(standings) {
            if standing.spent > Money(0) && standing.spent.0 * 100 >= line.allowance.limit.0 * WARN_AT_PERCENT {
                ledger.tell_owner(line, standing, words::IS_NEARLY_SPENT).await;
            }
        }
    }
}

impl<F: Fn() -> Outcome> Drop for OpenCall<'_, F> {
    fn drop(&mut self) {
        if let Some((runtime, if_dropped)) = tokio::runtime::Handle::try_current().ok().zip(self.if_dropped.take()) {
            let (store, call, outcome) = (self.ledger.store.clone(), self.held.call, if_dropped());
            runtime.spawn(async move { store.settle_call(call, outcome, Vec::new()).await });
        }
    }
}
