//! A TCP relay in front of a server, to be cut, muted or listened to.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::broadcast;

/// Whether it went to the server, when, and what.
type Traffic = Arc<Mutex<Vec<(bool, Instant, Vec<u8>)>>>;

#[derive(Clone)]
pub struct Wire {
    pub address: SocketAddr,
    /// True mutes, false cuts.
    trouble: broadcast::Sender<bool>,
    traffic: Traffic,
}

impl Wire {
    /// `server` is `host:port`, with or without a scheme.
    pub async fn to(server: &str) -> Self {
        let server = server.rsplit("://").next().unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let wire = Self {
            address: listener.local_addr().unwrap(),
            trouble: broadcast::Sender::new(8),
            traffic: Arc::default(),
        };
        let relay = wire.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay.clone().carry(client, server.clone()));
            }
        });
        wire
    }

    /// Ends the connections that are open.
    pub fn cut(&self) {
        let _ = self.trouble.send(false);
    }

    /// The bot's ends of the connections that are open stay so, and carry nothing more.
    pub fn mute(&self) {
        let _ = self.trouble.send(true);
    }

    /// When these bytes first passed in that direction.
    pub fn passed(&self, to_server: bool, bytes: &str) -> Option<Instant> {
        let first = self.traffic.lock().first()?.1;
        self.passed_since(first, to_server, bytes)
    }

    pub fn passed_since(&self, since: Instant, to_server: bool, bytes: &str) -> Option<Instant> {
        let holds = |chunk: &[u8]| chunk.windows(bytes.len()).any(|window| window == bytes.as_bytes());
        let traffic = self.traffic.lock();
        traffic.iter().find(|(way, at, chunk)| *at >= since && *way == to_server && holds(chunk)).map(|(_, at, _)| *at)
    }

    /// Whether each chunk went to the server, and when.
    pub fn steps_since(&self, since: Instant) -> Vec<(bool, Instant)> {
        self.traffic.lock().iter().filter(|(_, at, _)| *at >= since).map(|(way, at, _)| (*way, *at)).collect()
    }

    async fn carry(self, mut client: TcpStream, server: String) {
        let mut trouble = self.trouble.subscribe();
        let Ok(mut server) = TcpStream::connect(server).await else { return };
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        let is_muted = tokio::select! {
            _ = self.copy(true, from_client, to_server) => false,
            _ = self.copy(false, from_server, to_client) => false,
            Ok(is_muted) = trouble.recv() => is_muted,
        };
        drop(server);
        if is_muted {
            let _ = tokio::io::copy(&mut client, &mut tokio::io::sink()).await;
        }
    }

    async fn copy(&self, to_server: bool, mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> std::io::Result<()> {
        let mut chunk = Vec::with_capacity(16 << 10);
        while from.read_buf(&mut chunk).await? > 0 {
            self.traffic.lock().push((to_server, Instant::now(), chunk.clone()));
            to.write_all(&chunk).await?;
            chunk.clear();
        }
        Ok(())
    }
}

/// The part of an exchange that is not the server's: the waits that end with the client saying something.
pub fn clients_time(steps: impl Iterator<Item = (bool, Instant)>) -> Duration {
    Vec::from_iter(steps).windows(2).filter(|pair| pair[1].0).map(|pair| pair[1].1 - pair[0].1).sum()
}
