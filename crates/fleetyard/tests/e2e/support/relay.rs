//! A way to a server's SDK, which answers only that server's own processes.

use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
};

use super::{Value, json};

/// It keeps one connection open to the test, and joins that to whichever port it is then told.
const SCRIPT: &str = r#"
while exec 3<>/dev/tcp/127.0.0.1/$0 && read -r port <&3; do
  (exec 4<>/dev/tcp/127.0.0.1/$port; cat <&3 >&4 & cat <&4 >&3; kill $!) &
done &
exec "$@"
"#;

pub struct Relay(TcpListener);

impl Relay {
    pub async fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    /// A container that runs `game`, with the relay as its child.
    pub fn around(&self, game: &[&str]) -> Value {
        let (script, port) = (SCRIPT, self.0.local_addr().unwrap().port().to_string());
        json!({"name": "game", "command": ["bash", "-c", script, port], "args": game})
    }

    pub async fn connect(&self, port: &str) -> TcpStream {
        let (mut stream, _) = tokio::time::timeout(super::PATIENCE, self.0.accept())
            .await
            .unwrap()
            .unwrap();
        stream
            .write_all(format!("{port}\n").as_bytes())
            .await
            .unwrap();
        stream
    }
}
