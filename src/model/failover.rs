//! A profile's models: retries, then other keys, then the fallback chain.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::catalogue::Facts;
use super::keys::{Key, Pick};
use super::ledger::Order;
use super::meter::Meter;
use super::{
    Completion, End, Endpoint, Failure, Ledger, Model, ModelError, Provider, Purpose, Request, Room, Route, Vendor,
};
use crate::config::{ModelSettings, Profile, Secrets};
use crate::message::{Caller, ModelChoice, Problem, Progress, Unwatched};
use crate::task::Backoff;

/// Tries of the last model of a chain. One with a fallback behind it gets half as many.
const ATTEMPTS: usize = 4;
/// A person is told of a longer wait than this instead of being kept in it.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How long a key that can be spared is passed over after a 429 that names no time.
const USUAL_COOL_DOWN: Duration = Duration::from_secs(20);
/// Enough for a reply from a model that thinks first.
const TRIAL_OUTPUT: u32 = 64;

pub struct Models {
    chain: Vec<Arc<Link>>,
    side: Option<Arc<Link>>,
    /// Models that `/model` has named.
    chosen: Mutex<HashMap<String, Arc<Link>>>,
    secrets: Secrets,
    pub ledger: Arc<Ledger>,
}

struct Link {
    provider: Provider,
    outage: Mutex<Option<Outage>>,
}

/// While it lasts, the model goes to the back of the chain. Each relapse doubles it.
struct Outage {
    until: Instant,
    backoff: Backoff,
}

impl Models {
    /// Fails only on an invalid config. A missing model or key fails the calls that need it.
    pub fn of(profile: &Profile, ledger: Arc<Ledger>) -> Result<Self, Problem> {
        let Profile { settings, secrets, file, .. } = profile;
        let link = |key: &str, model: &ModelSettings| {
            Link::new(Endpoint::new(model).map_err(|fault| file.blame(&[key], &fault))?, secrets)
        };
        let detected = || {
            Vendor::detect(secrets)
                .map(|vendor| ModelSettings { provider: vendor.name.clone(), ..ModelSettings::default() })
        };
        let first = settings.model.clone().or_else(detected).map(|model| link("model", &model));
        let chain =
            first.into_iter().chain(settings.fallback_models.iter().map(|model| link("fallback_models", model)));
        Ok(Self {
            chain: chain.collect::<Result<_, _>>()?,
            side: settings.side_model.as_ref().map(|model| link("side_model", model)).transpose()?,
            chosen: Mutex::default(),
            secrets: secrets.clone(),
            ledger,
        })
    }

    /// The first choice, then its fallbacks, then the side model.
    pub fn configured(&self) -> impl Iterator<Item = &Provider> {
        self.links().map(|link| &link.provider)
    }

    /// The first choice's label, or what keeps it from being used.
    pub fn readiness(&self) -> Result<String, Problem> {
        self.chain.first().ok_or_else(Self::none_configured)?.provider.readiness()
    }

    pub fn none_configured() -> Problem {
        Problem::new(
            "no model is set up",
            "choose one in the dashboard, run `talaria init`, or set a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY",
        )
    }

    /// The label of the model that `wanted` names: `provider:name`, a provider, or a name alone. One that is in
    /// neither the config nor the catalogue may be a slip of the finger, and is tried first.
    pub async fn resolve(&self, wanted: &str, caller: &Caller) -> Result<String, Problem> {
        let link = self.link_to(wanted)?;
        let is_known =
            link.provider.endpoint.facts.context.is_some() || self.links().any(|known| Arc::ptr_eq(known, &link));
        if !is_known {
            self.check(&link.provider, caller.clone()).await.map_err(|error| error.problem)?;
        }
        link.provider.readiness()
    }

    /// Like `resolve`, without any call.
    pub fn label_of(&self, wanted: &str) -> Result<String, Problem> {
        self.link_to(wanted)?.provider.readiness()
    }

    /// Makes one tiny call with each of a provider's keys.
    pub async fn check(&self, provider: &Provider, caller: Caller) -> Result<(), ModelError> {
        let route = &Route::new(caller, Purpose::Side("check"));
        for key in provider.keys.as_ref().map_err(|problem| ModelError::not_set_up(problem.clone()))?.iter() {
            let meter = &Meter::new(&Unwatched);
            let order = Order { meter, route, endpoint: &provider.endpoint, input: 20, max_output: TRIAL_OUTPUT };
            let tried = self.ledger.paying_for(order, |max_output| provider.try_key(key, max_output)).await;
            tried.map_err(|error| blamed(error, provider, key))?;
        }
        Ok(())
    }

    /// None for a model that the catalogue lacks.
    pub fn sees_images(&self, choice: &ModelChoice) -> Option<bool> {
        let chosen = choice.model.as_deref().and_then(|label| self.link_to(label).ok());
        chosen.as_ref().or(self.chain.first())?.provider.endpoint.facts.has("vision")
    }

    fn links(&self) -> impl Iterator<Item = &Arc<Link>> {
        self.chain.iter().chain(&self.side)
    }

    fn link_to(&self, wanted: &str) -> Result<Arc<Link>, Problem> {
        let is_it =
            |link: &&Arc<Link>| link.provider.endpoint.label() == wanted || link.provider.endpoint.name == wanted;
        if let Some(link) = self.links().find(is_it).cloned().or_else(|| self.chosen.lock().get(wanted).cloned()) {
            return Ok(link);
        }
        let (prefix, rest) = wanted.split_once(':').map_or((wanted, None), |(prefix, rest)| (prefix, Some(rest)));
        let usual = || self.chain.first().map(|link| link.provider.endpoint.vendor);
        let maker =
            || Facts::maker_of(wanted).and_then(Vendor::named).filter(|vendor| vendor.key_in(&self.secrets).is_some());
        let (vendor, name) = match Vendor::named(prefix) {
            Some(vendor) => (vendor, rest),
            None => (maker().or_else(usual).ok_or_else(Self::none_configured)?, Some(wanted)),
        };
        // How to reach the provider carries over from the config; what it says of another model does not.
        let sibling = self.configured().find(|provider| provider.endpoint.vendor.name == vendor.name);
        let reach = sibling.map(|provider| provider.endpoint.settings.clone()).unwrap_or_default();
        let ModelSettings { base_url, api, api_key_env, stall_seconds, .. } = reach;
        let (provider, name) = (vendor.name.clone(), name.map(str::to_owned));
        let settings =
            ModelSettings { provider, name, base_url, api, api_key_env, stall_seconds, ..ModelSettings::default() };
        let endpoint = Endpoint::new(&settings)
            .map_err(|fault| Problem::new(fault, "name it as provider:model, or add it to fallback_models"))?;
        let link = Link::new(endpoint, &self.secrets)?;
        self.chosen.lock().insert(wanted.to_owned(), link.clone());
        Ok(link)
    }

    /// The models to try, the first choice first.
    fn chain_for(&self, route: &Route) -> Vec<Arc<Link>> {
        let side = self.side.clone().filter(|_| route.purpose != Purpose::Turn);
        let chosen = route.choice.model.as_deref().and_then(|label| self.link_to(label).ok());
        let mut chain: Vec<Arc<Link>> = Vec::new();
        for link in side.into_iter().chain(chosen).chain(self.chain.iter().cloned()) {
            if !chain.iter().any(|listed| Arc::ptr_eq(listed, &link)) {
                chain.push(link);
            }
        }
        chain
    }

    async fn persevere(
        &self,
        provider: &Provider,
        request: Request<'_>,
        is_last: bool,
        progress: &dyn Progress,
    ) -> Result<Completion, ModelError> {
        let keys = provider.keys.as_ref().map_err(|problem| ModelError::not_set_up(problem.clone()))?;
        let (input, max_output) = (request.tokens(), provider.window().await.output.min(request.route.max_output));
        let mut backoff = Backoff::up_to(Duration::from_secs(8));
        let mut tries_left = keys.count() - 1 + if is_last { ATTEMPTS } else { ATTEMPTS / 2 };
        let mut last_error: Option<ModelError> = None;
        loop {
            let key = match (keys.pick(request.route.conversation), last_error) {
                (Pick::Ready(key), _) | (Pick::LastResort(key), None) => key,
                (Pick::Cooling(key, wait), _) if is_last && wait <= LONGEST_WAIT => {
                    sleep(wait).await;
                    key
                }
                (Pick::Cooling(..) | Pick::LastResort(_), Some(error)) => return Err(error),
                (Pick::Cooling(key, wait), None) => {
                    return Err(blamed(
                        Failure::RateLimited.because(format!("rate-limited for {} more seconds", wait.as_secs())),
                        provider,
                        key,
                    ));
                }
            };
            let meter = &Meter::new(progress);
            let order = Order { meter, route: request.route, endpoint: &provider.endpoint, input, max_output };
            let error =
                match self.ledger.paying_for(order, |max_output| provider.ask(request, key, max_output, meter)).await {
                    Ok(completion) if completion.end == End::Filtered => {
                        Failure::Filtered.because("a content filter stopped the reply")
                    }
                    Ok(completion) => {
                        key.worked();
                        return Ok(completion);
                    }
                    Err(error) => error,
                };
            let error = blamed(error, provider, key);
            tracing::debug!("a model call failed: {}", error.problem.cause);
            progress.restart();
            tries_left = tries_left.saturating_sub(if error.failure == Failure::Stalled { 2 } else { 1 });
            match error.failure {
                Failure::BadKey | Failure::NoCredit => key.died(),
                Failure::RateLimited if keys.count() > 1 => key.cool(error.retry_after.unwrap_or(USUAL_COOL_DOWN)),
                Failure::RateLimited => key.cool(error.retry_after.unwrap_or_else(|| backoff.pause())),
                Failure::NoTools if provider.move_tools_to_prompt() => tries_left += 1,
                Failure::Unavailable | Failure::Stalled if tries_left > 0 => {
                    let pause = error.retry_after.unwrap_or_else(|| backoff.pause());
                    if pause > if is_last { LONGEST_WAIT } else { Duration::from_secs(2) } {
                        return Err(error);
                    }
                    sleep(pause).await;
                }
                _ => return Err(error),
            }
            if tries_left == 0 {
                return Err(error);
            }
            last_error = Some(error);
        }
    }
}

#[async_trait]
impl Model for Models {
    async fn complete(&self, request: Request<'_>, progress: &dyn Progress) -> Result<Completion, ModelError> {
        let mut chain = self.chain_for(request.route);
        let first_choice = chain.first().cloned().ok_or_else(|| ModelError::not_set_up(Self::none_configured()))?;
        chain.sort_by_cached_key(|link| link.is_down());
        let mut first_error = None;
        for (position, link) in (1..).zip(&chain) {
            let is_first_choice = Arc::ptr_eq(link, &first_choice);
            match self.persevere(&link.provider, request, position == chain.len(), progress).await {
                Ok(completion) => {
                    *link.outage.lock() = None;
                    return Ok(Completion {
                        fallback: (!is_first_choice).then(|| link.provider.endpoint.label()),
                        ..completion
                    });
                }
                Err(error) if error.failure.calls_for_fallback() => {
                    tracing::warn!("{}", error.problem);
                    link.went_down();
                    first_error = if is_first_choice { Some(error) } else { first_error.or(Some(error)) };
                }
                Err(error) => return Err(ModelError { is_a_fallbacks: !is_first_choice, ..error }),
            }
        }
        Err(first_error.unwrap_or_else(|| ModelError::not_set_up(Self::none_configured())))
    }

    async fn room(&self, route: &Route) -> Room {
        let chain = self.chain_for(route);
        let Some((first, answering)) = chain.first().zip(chain.iter().min_by_key(|link| link.is_down())) else {
            return Room::ENDLESS;
        };
        let usual = first.provider.window().await;
        let now = if Arc::ptr_eq(first, answering) { usual } else { answering.provider.window().await };
        let room = Room { usual: usual.at_most - usual.output, now: now.tokens - now.output };
        room.at_most(room.usual.min(self.ledger.affordable_prompt(route, first.provider.endpoint.price())))
    }
}

impl Link {
    fn new(endpoint: Endpoint, secrets: &Secrets) -> Result<Arc<Self>, Problem> {
        Ok(Arc::new(Self { provider: Provider::new(endpoint, secrets)?, outage: Mutex::default() }))
    }

    fn is_down(&self) -> bool {
        self.outage.lock().as_ref().is_some_and(|outage| outage.until > Instant::now())
    }

    fn went_down(&self) {
        let (mut outage, now) = (self.outage.lock(), Instant::now());
        let fresh =
            || Outage { until: now, backoff: Backoff::between(Duration::from_secs(5), Duration::from_secs(300)) };
        let outage = outage.get_or_insert_with(fresh);
        if outage.until <= now {
            outage.until = now + outage.backoff.pause();
        }
    }
}

/// Names the model in an error, and the key if that is at fault.
fn blamed(mut error: ModelError, provider: &Provider, key: &Key) -> ModelError {
    let subject = match error.failure {
        Failure::OverBudget(_) | Failure::Unrecorded => return error,
        Failure::BadKey if key.name.is_empty() => {
            format!("{} wants a key, and has no api_key_env", provider.endpoint.label())
        }
        Failure::BadKey => format!("{} does not accept {}", provider.endpoint.label(), key.name),
        _ => provider.endpoint.label(),
    };
    error.problem.cause = format!("{subject}: {}", error.problem.cause);
    error
}
