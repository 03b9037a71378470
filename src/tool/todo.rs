//! The `todo` tool: a conversation's task list, which outlasts compaction.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Context, Impact, Output, Tool, ToolError, parse, spec};
use crate::message::ToolSpec;
use crate::store::{Change, Store};

const MOST_ITEMS: usize = 200;

pub struct Todo(pub Store);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Leave out to read the list.
    #[schemars(example = json!([{"id": "1", "content": "Fetch the data", "status": "in_progress"}]))]
    todos: Option<Vec<Item>>,
    /// Update these items by id, instead of replacing the list.
    #[serde(default)]
    merge: bool,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Item {
    id: String,
    content: Option<String>,
    status: Option<Status>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    InProgress,
    Completed,
    Cancelled,
}

#[async_trait]
impl Tool for Todo {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("todo", "Keep a task list for work of many steps. Returns the whole list.")
    }

    fn impact(&self) -> Impact {
        Impact::Transactional
    }

    async fn call(
        &self,
        arguments: &str,
        Context { conversation, caller, .. }: Context<'_>,
    ) -> Result<Output, ToolError> {
        let Arguments { todos, merge } = parse(arguments)?;
        let mut list: Vec<Item> = match todos {
            Some(_) if !merge => Vec::new(),
            _ => serde_json::from_value(self.0.todos(conversation, &caller.audience).await?).unwrap_or_default(),
        };
        for Item { id, content, status } in todos.unwrap_or_default() {
            match list.iter_mut().find(|item| item.id == id) {
                Some(item) => (item.content, item.status) = (content.or(item.content.take()), status.or(item.status)),
                None if content.is_none() => return Err(ToolError(format!("item {id} is new, so it needs `content`"))),
                None => list.push(Item { id, content, status: status.or(Some(Status::Pending)) }),
            }
            if list.len() > MOST_ITEMS {
                return Err(ToolError(format!("a list holds at most {MOST_ITEMS} items")));
            }
        }
        let todos = json!(list);
        Ok(Output {
            text: todos.to_string(),
            changes: vec![Change::SetTodos { conversation, todos }],
            ..Output::default()
        })
    }
}
