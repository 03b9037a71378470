//! A route as a value, so that the router, the guard, the OpenAPI document and the tests all read one table.

use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::http::Method;
use axum::middleware::from_fn_with_state;
use axum::routing::{self, MethodRouter};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::{App, guard};

const USUAL_BODY: usize = 1024 * 1024;

/// Who may use a route. From `Monitor` on, its handler can take a `Principal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Anyone. It tells nothing but whether the daemon is well.
    Health,
    /// The handler checks the sender's signature.
    Signed,
    /// Anyone who passes the Host and Origin checks: the way to a dashboard session.
    SignIn,
    /// A monitor's key, an owner's, or a session.
    Monitor,
    /// A member's key, an owner's, or a session.
    Member,
    /// An owner's key, or a session.
    Owner,
    /// A dashboard session, and no key.
    Session,
}

pub(super) type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    /// Routes without one are left out of the OpenAPI document.
    pub summary: Option<&'static str>,
    pub query: Option<SchemaOf>,
    pub headers: &'static [(&'static str, &'static str)],
    pub takes: Option<SchemaOf>,
    /// By media type.
    pub gives: Vec<(&'static str, SchemaOf)>,
    largest_body: usize,
    handler: MethodRouter<App>,
}

impl Route {
    pub fn get<T: 'static>(path: &'static str, access: Access, handler: impl Handler<T, App>) -> Self {
        Self::new(Method::GET, path, access, routing::get(handler))
    }

    pub fn post<T: 'static>(path: &'static str, access: Access, handler: impl Handler<T, App>) -> Self {
        Self::new(Method::POST, path, access, routing::post(handler))
    }

    pub fn delete<T: 'static>(path: &'static str, access: Access, handler: impl Handler<T, App>) -> Self {
        Self::new(Method::DELETE, path, access, routing::delete(handler))
    }

    fn new(method: Method, path: &'static str, access: Access, handler: MethodRouter<App>) -> Self {
        let (summary, query, headers, takes, gives) = Default::default();
        Self { method, path, access, summary, query, headers, takes, gives, largest_body: USUAL_BODY, handler }
    }

    pub fn largest_body(self, bytes: usize) -> Self {
        Self { largest_body: bytes, ..self }
    }

    pub fn summary(self, summary: &'static str) -> Self {
        Self { summary: Some(summary), ..self }
    }

    pub fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(T::json_schema), ..self }
    }

    /// Each with what it is for.
    pub fn headers(self, headers: &'static [(&'static str, &'static str)]) -> Self {
        Self { headers, ..self }
    }

    pub fn takes<T: JsonSchema>(self) -> Self {
        Self { takes: Some(SchemaGenerator::subschema_for::<T>), ..self }
    }

    pub fn gives<T: JsonSchema>(self) -> Self {
        self.gives_as::<T>("application/json")
    }

    pub fn gives_as<T: JsonSchema>(mut self, media_type: &'static str) -> Self {
        self.gives.push((media_type, SchemaGenerator::subschema_for::<T>));
        self
    }

    pub(super) fn guarded(self, app: &App) -> MethodRouter<App> {
        let limited = self.handler.route_layer(DefaultBodyLimit::max(self.largest_body));
        limited.route_layer(from_fn_with_state((app.clone(), self.access), guard::admit))
    }
}
