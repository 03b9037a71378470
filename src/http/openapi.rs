//! The OpenAPI document, made from the table of routes and the types that they take and give.

use axum::Json;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::error::ErrorBody;
use super::{Access, Route};

pub fn routes() -> Vec<Route> {
    let route = Route::get("/openapi.json", Access::Member, async || Json(document()));
    vec![route.summary("This document").gives::<Map<String, Value>>()]
}

fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let (mut schemas, mut paths) = (settings.into_generator(), json!({}));
    for route in super::routes().iter().filter(|route| route.summary.is_some()) {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "talaria", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let gives: Map<_, _> = route
        .gives
        .iter()
        .map(|(media_type, schema)| ((*media_type).into(), json!({"schema": schema(schemas)})))
        .collect();
    let mut operation = json!({
        "summary": route.summary,
        "parameters": parameters(route, schemas),
        "responses": {"200": {"description": "Done", "content": gives}},
    });
    if let Some(schema) = route.takes {
        operation["requestBody"] =
            json!({"required": true, "content": {"application/json": {"schema": schema(schemas)}}});
    }
    let whose = match route.access {
        Access::Health | Access::Signed | Access::SignIn | Access::Session => {
            operation["security"] = json!([]);
            return operation;
        }
        Access::Monitor => "an owner's or a monitor's",
        Access::Member => "an owner's or a member's",
        Access::Owner => "an owner's",
    };
    operation["description"] = format!("Needs {whose} key.").into();
    let refusal = json!({"application/json": {"schema": schemas.subschema_for::<ErrorBody>()}});
    operation["responses"]["default"] = json!({"description": "Refused or failed", "content": refusal});
    operation
}

fn parameters(route: &Route, schemas: &mut SchemaGenerator) -> Vec<Value> {
    let text = json!({"type": "string"});
    let in_path = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_path = in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": text}));
    let query = route.query.map(|schema| schema(schemas).to_value()).unwrap_or_default();
    let in_query = query["properties"].as_object().into_iter().flatten();
    let in_query = in_query.map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema}));
    let in_headers = route
        .headers
        .iter()
        .map(|(name, use_)| json!({"name": name, "in": "header", "description": use_, "schema": text}));
    in_path.chain(in_query).chain(in_headers).collect()
}
