//! Talking to the example game, and plain HTTP.

use std::time::Duration;

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpStream, UdpSocket},
    time::timeout,
};

use super::{AllocationStatus, GameServer, PATIENCE, Value, eventually};

pub struct Player {
    pub address: String,
}

impl Player {
    pub fn on(server: &GameServer) -> Self {
        Self::at(
            &server.status.address,
            server.status.ports.as_ref().unwrap()[0].port,
        )
    }

    pub fn sent_to(allocation: &AllocationStatus) -> Self {
        Self::at(&allocation.address, allocation.ports[0].port)
    }

    pub fn at(host: &str, port: u16) -> Self {
        Self {
            address: format!("{host}:{port}"),
        }
    }

    /// One datagram, and its reply.
    pub async fn say(&self, text: &str) -> String {
        self.try_say(text, PATIENCE)
            .await
            .unwrap_or_else(|error| panic!("{text} to {}: {error}", self.address))
    }

    /// Waits until the game is listening, which it need not be before it is Ready.
    pub async fn joined(self) -> Self {
        eventually("the game to answer", async || {
            self.try_say("hello", Duration::from_secs(1)).await
        })
        .await;
        self
    }

    pub async fn try_say(&self, text: &str, patience: Duration) -> Result<String, String> {
        let exchange = async {
            let socket = UdpSocket::bind("0.0.0.0:0").await?;
            socket.connect(&self.address).await?;
            socket.send(text.as_bytes()).await?;
            let mut reply = vec![0; 65_536];
            let length = socket.recv(&mut reply).await?;
            std::io::Result::Ok(String::from_utf8_lossy(&reply[..length]).trim().into())
        };
        timeout(patience, exchange)
            .await
            .map_err(|_| "no reply")?
            .map_err(|error| error.to_string())
    }

    pub async fn order(&self, command: &str) {
        assert_eq!(self.say(command).await, format!("ACK: {command}"));
    }

    pub async fn say_over_tcp(&self, text: &str) -> String {
        let mut connection = BufReader::new(TcpStream::connect(&self.address).await.unwrap());
        connection
            .write_all(format!("{text}\n").as_bytes())
            .await
            .unwrap();
        connection.lines().next_line().await.unwrap().unwrap()
    }

    pub async fn ask(&self, question: &str) -> Value {
        serde_json::from_str(&self.say_over_tcp(question).await).unwrap()
    }

    /// The server as the game's own SDK watch shows it.
    pub async fn view(&self) -> Value {
        serde_json::from_str(&self.say("GAMESERVER").await).unwrap()
    }

    pub async fn pid(&self) -> u32 {
        self.say("PID").await.parse().unwrap()
    }
}

/// One HTTP/1.0 exchange. `head` is the method and path, and then any headers, one to a line.
pub async fn http(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    head: &str,
    body: &str,
) -> (u16, String) {
    let mut lines = head.lines();
    let first = lines.next().unwrap();
    let headers: String = lines.map(|line| format!("{line}\r\n")).collect();
    let request = format!(
        "{first} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut reply = String::new();
    timeout(PATIENCE, stream.read_to_string(&mut reply))
        .await
        .unwrap()
        .unwrap();
    (
        reply[9..12].parse().unwrap(),
        reply.split_once("\r\n\r\n").unwrap().1.into(),
    )
}
