//! The log, on standard error and in the daemon's file. Every line is masked on its way out, whichever library wrote it.

use std::io::{self, IsTerminal, Write};

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::config::{Environment, mask};
use crate::message::{Problem, TEXT_LOG};

pub fn start(environment: &Environment, usual_level: &str) -> Result<(), Problem> {
    let mut filter: Targets = (environment.get("TALARIA_LOG").unwrap_or(usual_level).parse())
        .map_err(|error| Problem::new(format!("TALARIA_LOG: {error}"), "set it to a level such as debug"))?;
    // No level alone shows what people write.
    if !filter.iter().any(|(target, _)| target == TEXT_LOG) {
        filter = filter.with_target(TEXT_LOG, LevelFilter::OFF);
    }
    // The MCP library logs whole messages, and each start and stop.
    if !filter.iter().any(|(target, _)| target.starts_with("rmcp")) {
        filter = filter.with_target("rmcp", LevelFilter::OFF);
    }
    let lines = match environment.get("TALARIA_LOG_FORMAT").unwrap_or("text") {
        "text" => tracing_subscriber::fmt::layer()
            .with_target(false)
            .with_ansi(io::stderr().is_terminal())
            .with_writer(|| Masked)
            .boxed(),
        "json" => JsonLines.boxed(),
        other => return Err(Problem::new(format!("TALARIA_LOG_FORMAT is `{other}`"), "set it to text or json")),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

struct Masked;

impl Write for Masked {
    /// The subscriber writes each event whole, so no secret is split between two calls.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        let line = mask(&text);
        super::log_file::append(&line);
        io::stderr().write_all(line.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One flat object a line. The library's own format nests spans, so a trace id would have no fixed place.
struct JsonLines;

#[derive(Default)]
struct Fields(Map<String, Value>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for JsonLines {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(name) = fields.0.shift_remove("name") {
            fields.0.insert(attributes.metadata().name().into(), name);
        }
        context.span(id).iter().for_each(|span| span.extensions_mut().insert(std::mem::take(&mut fields)));
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let mut line = Fields::default();
        line.0.insert("time".into(), jiff::Timestamp::now().to_string().into());
        line.0.insert("level".into(), event.metadata().level().as_str().to_lowercase().into());
        for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            line.0.extend(span.extensions().get::<Fields>().into_iter().flat_map(|fields| fields.0.clone()));
        }
        event.record(&mut line);
        let _ = Masked.write_all(format!("{}\n", Value::from(line.0)).as_bytes());
    }
}

impl Visit for Fields {
    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
