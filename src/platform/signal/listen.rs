//! Receiving, from signal-cli's socket or its event stream. It sees at once that a socket's reader is gone, and stops
//! fetching; of a stream's reader it learns only when a write fails.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::either::Either;
use tokio_util::io::StreamReader;

use super::decode::Decoder;
use super::rpc::{self, Rpc};
use super::{KIND, Signal};
use crate::message::{Inbox, Problem};
use crate::platform::kit::web::PATIENCE;
use crate::platform::{Fault, LinkError};
use crate::task::persist;

const LONGEST_LINE: usize = 4 << 20;
const MOST_AT_ONCE: usize = 256;
const MISSED_BEATS: u32 = 3;
const SUBSCRIBE: &str = "subscribeReceive";

/// Lines of JSON, and `Null` for any other line.
type Lines = BoxStream<'static, Result<Value, Fault>>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

pub async fn listen(signal: &Signal, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
    let (rpc, identity) = (&signal.rpc, signal.identity());
    let mut decoder = Decoder::new(&rpc.account, &rpc.contacts().await?, inbox.cursors(&identity.account).await?);
    let (lines, mut writer) = match &signal.socket {
        Some(address) => subscribe(rpc, address).await?,
        None => {
            let lines = event_stream(rpc).await?;
            inbox.connected(&identity).await;
            (lines, Box::new(tokio::io::sink()) as Writer)
        }
    };
    let (mut batches, mut missed) = (lines.ready_chunks(MOST_AT_ONCE), 0);
    loop {
        let Ok(batch) = timeout(signal.heartbeat, batches.next()).await else {
            missed += 1;
            if missed == MISSED_BEATS {
                return Err(broken("it has fallen silent").into());
            }
            write(&mut writer, &json!({"jsonrpc": "2.0", "id": "beat", "method": "version"})).await?;
            continue;
        };
        let (mut events, mut end) = (Vec::new(), Ok(()));
        for line in batch.ok_or_else(|| broken("the connection has ended"))? {
            match line {
                Ok(line) if line["id"] == SUBSCRIBE => match rpc::result(line) {
                    Ok(_) => inbox.connected(&identity).await,
                    Err(fault) => end = Err(fault),
                },
                Ok(line) => {
                    events.extend(decoder.event(line.pointer("/params/result").or(line.get("params")).unwrap_or(&line)))
                }
                Err(fault) => end = Err(fault),
            }
        }
        // signal-cli has them no longer, so they are held until the store takes them.
        if !events.is_empty() {
            persist(|| inbox.accept(&identity.account, events.clone())).await;
        }
        if let Some(revisions) = decoder.new_revisions() {
            inbox.advance(&identity.account, revisions).await?;
        }
        end?;
        missed = 0;
    }
}

async fn subscribe(rpc: &Rpc, address: &str) -> Result<(Lines, Writer), Fault> {
    let connect = async {
        match address.starts_with('/') {
            true => UnixStream::connect(address).await.map(Either::Left),
            false => TcpStream::connect(address).await.map(Either::Right),
        }
    };
    let socket = timeout(PATIENCE, connect).await.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
        let fix = "start signal-cli with --socket or --tcp, and give that path or host:port as platforms.signal.socket";
        Fault::Passing(Problem::new(format!("cannot reach signal-cli at {address}: {error}"), fix))
    })?;
    let (reader, writer) = tokio::io::split(socket);
    let mut writer: Writer = Box::new(writer);
    write(&mut writer, &rpc.frame(SUBSCRIBE, json!({}))).await?;
    Ok((lines(reader), writer))
}

async fn event_stream(rpc: &Rpc) -> Result<Lines, Fault> {
    // The stream has no end; silence is what ends it.
    let request = rpc.web.request(Method::GET, &["api", "v1", "events"]).timeout(Duration::from_secs(365 * 86_400));
    let response = timeout(PATIENCE, request.query(&[("account", &rpc.account)]).send()).await;
    let response =
        response.map_err(|_| broken("its events do not begin"))?.map_err(|error| rpc.web.unreachable(error))?;
    match response.status() {
        StatusCode::OK => {
            let bytes = response.bytes_stream().map_err(|error| std::io::Error::other(error.without_url()));
            Ok(lines(StreamReader::new(bytes)))
        }
        StatusCode::BAD_REQUEST => Err(rpc::no_account("signal-cli does not have the account")),
        status => Err(broken(format!("its events answer {status}"))),
    }
}

/// signal-cli puts each event of a stream on one line, so both transports are read alike.
fn lines(reader: impl AsyncRead + Send + 'static) -> Lines {
    let codec = AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), LONGEST_LINE);
    let parse =
        |line: bytes::Bytes| serde_json::from_slice(line.strip_prefix(b"data:").unwrap_or(&line)).unwrap_or_default();
    FramedRead::new(reader, codec).map_ok(parse).map_err(broken).boxed()
}

async fn write(writer: &mut Writer, frame: &Value) -> Result<(), Fault> {
    writer.write_all(format!("{frame}\n").as_bytes()).await.map_err(broken)
}

fn broken(what: impl std::fmt::Display) -> Fault {
    Fault::outage(KIND.title, what)
}
