//! One profile's figures, in Prometheus's text format.

use std::fmt::Display;

use axum::http::header;
use axum::response::IntoResponse;

use super::{Access, ApiError, Principal, Route, health};
use crate::store::{Grouping, Histogram, UsageFilter};

type Labels<'a> = &'a [(&'a str, &'a str)];

pub fn routes() -> Vec<Route> {
    let route = Route::get("/metrics", Access::Monitor, metrics);
    vec![route.summary("The key's profile's figures, for Prometheus").gives_as::<String>("text/plain")]
}

async fn metrics(Principal { profile, .. }: Principal) -> Result<impl IntoResponse, ApiError> {
    let (store, mut page) =
        (&profile.store, Page { profile: profile.config.name.as_str(), name: "", text: String::new() });
    let tally = store.tally().clone();

    page.family("messages_total", "counter", "Messages that have been given a fate.");
    tally.fates.iter().for_each(|((fate, stage), count)| page.add(&[("fate", fate), ("stage", stage)], count));
    page.family("turn_seconds", "histogram", "Turns, from the start of the first step to the answer.");
    page.histogram(&[], &tally.turns);
    page.family("model_seconds", "histogram", "Requests to a model, to the end of the reply.");
    page.histogram(&[("outcome", "answered")], &tally.answered_calls);
    page.histogram(&[("outcome", "failed")], &tally.failed_calls);

    let totals = store.totals(jiff::Timestamp::MAX).await?;
    page.family("queue_depth", "gauge", "Messages that have no fate yet, and replies that are not sent yet.");
    page.add(&[("queue", "inbox")], totals.pending);
    page.add(&[("queue", "outbox")], totals.unsent);
    page.family("platform_up", "gauge", "Whether a platform hears.");
    for (platform, hears) in health::hearing(&profile).await? {
        page.add(&[("platform", platform.as_str())], u8::from(hears));
    }

    let usage = store.usage(Grouping::Model, UsageFilter::default()).await?;
    page.family("model_calls_total", "counter", "Requests to a model.");
    usage.iter().for_each(|row| page.add(&[("model", &row.name)], row.calls));
    page.family("tokens_total", "counter", "Tokens. Those that were cached count as input too.");
    for row in &usage {
        for (kind, tokens) in
            [("input", row.input_tokens), ("cached", row.cached_tokens), ("output", row.output_tokens)]
        {
            page.add(&[("model", &row.name), ("kind", kind)], tokens);
        }
    }
    page.family("cost_dollars_total", "counter", "What the calls with a known price have cost.");
    usage.iter().for_each(|row| page.add(&[("model", &row.name)], row.cost.dollars()));
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.text))
}

struct Page<'a> {
    profile: &'a str,
    /// Of the family that is being written.
    name: &'static str,
    text: String,
}

impl Page<'_> {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.name = name;
        self.text += &format!("# HELP talaria_{name} {help}\n# TYPE talaria_{name} {kind}\n");
    }

    fn add(&mut self, labels: Labels, value: impl Display) {
        self.sample("", labels, value);
    }

    fn histogram(&mut self, labels: Labels, histogram: &Histogram) {
        let bounds = Histogram::BOUNDS.iter().map(f64::to_string).zip(histogram.within);
        for (bound, count) in bounds.chain([("+Inf".into(), histogram.count)]) {
            self.sample("_bucket", &[labels, &[("le", &bound)]].concat(), count);
        }
        self.sample("_sum", labels, histogram.sum.as_secs_f64());
        self.sample("_count", labels, histogram.count);
    }

    fn sample(&mut self, suffix: &str, labels: Labels, value: impl Display) {
        let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels: String = labels.iter().map(|(name, text)| format!(",{name}=\"{}\"", escaped(text))).collect();
        self.text += &format!("talaria_{}{suffix}{{profile=\"{}\"{labels}}} {value}\n", self.name, self.profile);
    }
}
