//! The `execute_code` tool. A script's calls travel over its own input and output, which every backend has.

mod sieve;

use std::future::pending;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::launcher::Launcher;
use super::wording;
use crate::config::CodeSettings;
use crate::message::{ToolCall, ToolResult, ToolSpec};
use crate::sandbox::{Command, Process};
use crate::tool::{Context, Impact, Need, Output, Tool, ToolError, Toolbox, Within, parse, spec};

const NAME: &str = "execute_code";
/// The one would have no end, and the other ends the turn.
const NOT_FOR_SCRIPTS: [&str; 2] = [NAME, "clarify"];
/// The library and the script come as the first line of input, so that no file is left and no size is too large.
const BOOT: &str = r#"exec python3 -u -c 'import json, sys, types
given = json.loads(sys.stdin.buffer.readline())
tools = sys.modules["hermes_tools"] = types.ModuleType("hermes_tools")
exec(compile(given["library"], "hermes_tools", "exec"), vars(tools))
tools._run(given["mark"], given["code"])'"#;
const PIPE_SIZE: usize = 64 * 1024;

pub struct ExecuteCode(pub Launcher, pub CodeSettings);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Python 3.
    code: String,
}

#[derive(Deserialize)]
struct Request {
    name: String,
    arguments: Map<String, Value>,
}

#[async_trait]
impl Tool for ExecuteCode {
    fn spec(&self) -> ToolSpec {
        let CodeSettings { timeout, max_tool_calls } = self.1;
        let description = format!(
            "Run a Python script in your workspace, to loop over tool calls or filter their results. You see only what \
             it prints. `from hermes_tools import terminal, read_file` and so on gives any tool as a function of its \
             arguments. It returns a dict with `output`, the tool's text, and `error`, None on success. Also: terminal \
             `exit_code`; read_file `content` (numbered lines); search_files `matches`; web_search `data.web`; \
             web_extract `results`. Limits: {timeout} s, {max_tool_calls} calls, 64 KB printed."
        );
        spec::<Arguments>(NAME, &description)
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    async fn need(&self, arguments: &str, _: Context<'_>) -> Result<Need, ToolError> {
        parse::<Arguments>(arguments)?;
        Ok(self.0.need(false).await)
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let (Arguments { code }, within) = (parse(arguments)?, context.within()?);
        let place = self.0.place(&context.caller.audience, context.is_trusted)?;
        let command = Command { script: BOOT.into(), has_input: true, ..Command::default() };
        let (session, Process { output, input, control }) = self.0.start(&place, command).await?;
        let input = input.ok_or_else(|| ToolError("this backend gives a command no input".into()))?;
        let mark = format!("call-{:032x}:", fastrand::u128(..));
        let opening = json!({"library": include_str!("hermes_tools.py"), "mark": mark, "code": code});
        let ((printer, printed), (requester, requests)) = (tokio::io::duplex(PIPE_SIZE), mpsc::channel(1));
        let mut remark = String::new();
        let serving = async {
            remark = format!("\n[{}]", self.serve(opening, input, requests, within).await);
            session.kill.cancel();
        };
        let beside = async {
            tokio::join!(sieve::sift(output, &mark, printer, requester), serving);
            pending::<()>().await;
        };
        tokio::select! {
            _ = session.run(Box::pin(printed), control, self.0.lifetime) => {}
            () = beside => {}
        }
        let mut output = wording::result(&session, &session.output());
        output.text += &remark;
        Ok(output)
    }
}

impl ExecuteCode {
    /// Answers a script's calls. It returns only when the script must be killed, and says why.
    async fn serve(
        &self,
        opening: Value,
        mut input: impl AsyncWrite + Unpin,
        mut requests: mpsc::Receiver<Vec<u8>>,
        within: &dyn Within,
    ) -> String {
        let CodeSettings { timeout: seconds, max_tool_calls } = self.1;
        let (mut reply, mut left, mut calls) = (opening, Duration::from_secs(seconds.get().into()), 0);
        loop {
            let next = async {
                // A script that has closed its input or its output ends by itself, or runs out of time.
                let _ = input.write_all(format!("{reply}\n").as_bytes()).await;
                let _ = input.flush().await;
                match requests.recv().await {
                    Some(request) => request,
                    None => pending().await,
                }
            };
            // The clock stands while a tool runs, since an owner may be asked.
            let began = Instant::now();
            let Ok(request) = timeout(left, next).await else {
                return format!("It ran for more than {seconds} s, which is code_execution.timeout.");
            };
            left = left.saturating_sub(began.elapsed());
            if calls == max_tool_calls {
                return format!("It wanted more than {calls} calls, which is code_execution.max_tool_calls.");
            }
            calls += 1;
            reply = match answer(&request, calls, within).await {
                Ok(ToolResult { text, is_error, .. }) => json!({"text": text, "is_error": is_error}),
                Err(ToolError(why)) => json!({"text": why, "is_error": true}),
            };
        }
    }
}

async fn answer(request: &[u8], number: u32, within: &dyn Within) -> Result<ToolResult, ToolError> {
    if request.len() > sieve::LARGEST_REQUEST {
        return Err(ToolError(format!("a call may have {} MB of arguments", sieve::LARGEST_REQUEST >> 20)));
    }
    let Request { name, arguments } = parse(&String::from_utf8_lossy(request))?;
    let (id, arguments) = (format!("{}.{number}", within.name()), Value::Object(arguments).to_string());
    let call = Toolbox::unwrapped(&ToolCall { id, name, arguments, flaw: None });
    if NOT_FOR_SCRIPTS.contains(&call.name.as_str()) {
        return Err(ToolError(format!("a script cannot call {}", call.name)));
    }
    Ok(within.call(&call).await?)
}
