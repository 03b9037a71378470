//! A tool's schema from the type of its arguments, in the subset that every provider accepts.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use crate::message::ToolSpec;

pub fn spec<Arguments: JsonSchema>(name: &str, description: &str) -> ToolSpec {
    let settings =
        SchemaSettings::default().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let schema =
        settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<Arguments>();
    ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters: schema.to_value() }
}

/// An optional argument is one that is not required, so `null` can go, and with it each node has one type.
fn simplify(schema: &mut Schema) {
    let Some(node) = schema.as_object_mut() else { return };
    node.retain(|key, _| !matches!(key.as_str(), "title" | "format" | "default" | "minimum"));
    if let Some(Value::Array(choices)) = node.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(only) =
        node.get("type").and_then(Value::as_array).and_then(|types| types.iter().find(|name| *name != "null"))
    {
        node["type"] = only.clone();
    }
}
