//! The game's sockets, and the commands that need no SDK.

use std::{net::IpAddr, process::ExitCode, time::Duration};

use anyhow::{Context, Result, bail};
use futures::future::try_join_all;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream, UdpSocket},
    sync::{RwLock, mpsc},
    time::{sleep, timeout},
};

use super::{matches::Referee, world};
use crate::output::announce;

const LONGEST_LINE: usize = 2048;
/// Some commands wait for what may never come.
const LAST_REPLIES_LIMIT: Duration = Duration::from_secs(5);

/// Each command shares it until its reply is sent.
static UNANSWERED: RwLock<()> = RwLock::const_new(());

/// Waits for the commands under way. The SIGTERM that follows from SHUTDOWN can overtake the SDK's reply.
pub async fn last_replies() {
    timeout(LAST_REPLIES_LIMIT, UNANSWERED.write()).await.ok();
}

/// The commands that depend on the SDK.
pub trait Rules: Clone + Send + Sync + 'static {
    /// Returns the answer to a question, and `None` for anything else.
    fn call(&self, words: &[&str]) -> impl Future<Output = Result<Option<String>>> + Send;
}

#[derive(Clone)]
pub struct NoSdk;

impl Rules for NoSdk {
    async fn call(&self, _: &[&str]) -> Result<Option<String>> {
        Ok(None)
    }
}

/// What happens once the reply has been sent.
enum Effect {
    Exit(u8),
    Hang,
}

pub struct Sockets(Vec<(UdpSocket, TcpListener)>);

#[derive(Clone)]
struct Table<R> {
    rules: R,
    referee: Referee,
    effects: mpsc::UnboundedSender<Effect>,
}

impl Sockets {
    pub async fn bind(ip: IpAddr, mut ports: Vec<u16>) -> Result<Self> {
        ports.sort_unstable();
        ports.dedup();
        let bind = async |port: u16| {
            let address = (ip, port);
            let sockets = tokio::try_join!(UdpSocket::bind(address), TcpListener::bind(address));
            announce(format_args!("Listening on port {port}, UDP and TCP"));
            sockets.with_context(|| format!("cannot listen on port {port}"))
        };
        try_join_all(ports.into_iter().map(bind)).await.map(Self)
    }

    /// Answers players until one of them ends the game.
    pub async fn serve(self, rules: impl Rules, referee: Referee) -> Result<ExitCode> {
        let (effects, mut pending) = mpsc::unbounded_channel();
        let table = Table {
            rules,
            referee,
            effects,
        };
        let serve =
            |(udp, tcp)| async { tokio::try_join!(table.answer_datagrams(udp), table.accept(tcp)) };
        tokio::select! {
            served = try_join_all(self.0.into_iter().map(serve)) => served.and_then(|_| bail!("there is no port to listen on")),
            Some(effect) = pending.recv() => match effect {
                Effect::Exit(code) => Ok(code.into()),
                Effect::Hang => loop {
                    std::thread::park();
                },
            },
        }
    }
}

impl<R: Rules> Table<R> {
    async fn answer_datagrams(&self, socket: UdpSocket) -> Result<()> {
        let mut datagram = [0; LONGEST_LINE];
        loop {
            let (length, player) = socket.recv_from(&mut datagram).await?;
            let _unanswered = UNANSWERED.read().await;
            let (reply, effect) = self
                .command(&String::from_utf8_lossy(&datagram[..length]))
                .await;
            socket.send_to(reply.as_bytes(), player).await.ok();
            effect.map(|effect| self.effects.send(effect));
        }
    }

    async fn accept(&self, listener: TcpListener) -> Result<()> {
        loop {
            match listener.accept().await {
                Ok((connection, _)) => drop(tokio::spawn(self.clone().answer_lines(connection))),
                Err(_) => sleep(Duration::from_millis(500)).await,
            }
        }
    }

    async fn answer_lines(self, connection: TcpStream) -> std::io::Result<()> {
        let (mut connection, mut line) = (BufReader::new(connection), Vec::new());
        while (&mut connection)
            .take(LONGEST_LINE as u64)
            .read_until(b'\n', &mut line)
            .await?
            > 0
        {
            let _unanswered = UNANSWERED.read().await;
            let (reply, effect) = self.command(&String::from_utf8_lossy(&line)).await;
            connection.write_all(reply.as_bytes()).await.ok();
            effect.map(|effect| self.effects.send(effect));
            line.clear();
        }
        Ok(())
    }

    async fn command(&self, line: &str) -> (String, Option<Effect>) {
        let line = line.trim();
        let words: Vec<&str> = line.split_whitespace().collect();
        // A ticket must not end up in the log.
        let logged = if words.first() == Some(&"JOIN") {
            "JOIN"
        } else {
            line
        };
        announce(format_args!("Received {logged:?}"));
        let effect = match words[..] {
            ["EXIT"] | ["WIN", _] => Some(Effect::Exit(0)),
            ["EXIT", code] => code.parse().ok().map(Effect::Exit),
            ["CRASH"] => Some(Effect::Exit(1)),
            ["HANG"] => Some(Effect::Hang),
            _ => None,
        };
        let answer = match words[..] {
            ["PID"] => Ok(Some(std::process::id().to_string())),
            ["BUILD", word] => Ok(Some(world::build(word))),
            ["LOOK"] => Ok(Some(world::look())),
            ["ENV", name] if name.starts_with("PF_") || name.starts_with("GAME_") => {
                std::env::var(name).map(Some).map_err(Into::into)
            }
            _ => match self.referee.command(line).await {
                Ok(None) => self.rules.call(&words).await,
                answered => answered,
            },
        };
        let reply = match answer {
            Ok(answer) => answer.unwrap_or_else(|| format!("ACK: {line}")),
            Err(error) => {
                let refusal = error
                    .downcast_ref()
                    .map(|status: &tonic::Status| status.message().into());
                format!("ERROR: {}", refusal.unwrap_or(error.to_string()))
            }
        };
        (reply + "\n", effect)
    }
}
