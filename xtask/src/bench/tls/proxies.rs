//! Debian's nginx and HAProxy, each on one thread, ending TLS 1.3 for a WebSocket game on loopback.

use std::{
    fs,
    net::TcpListener,
    path::Path,
    process::{Child, Stdio},
};

use anyhow::Result;
use tokio::net::TcpStream;

use crate::{
    bench::{processes::Processes, subject::eventually},
    shell::command,
    tools,
};

/// It is ended when this is dropped.
pub struct Proxy {
    pub port: u16,
    child: Child,
}

impl Proxy {
    pub async fn nginx(folder: &Path, pem: &Path, game: u16) -> Result<Self> {
        tools::install_from_debian("nginx-light")?;
        let (home, pem) = (folder.display(), pem.display());
        let settings = |port| {
            format!(
                r#"daemon off; master_process off; pid {home}/nginx.pid; error_log stderr;
                events {{}}
                http {{
                  access_log off;
                  server {{
                    listen 127.0.0.1:{port} ssl;
                    ssl_protocols TLSv1.3; ssl_certificate {pem}; ssl_certificate_key {pem};
                    location / {{
                      proxy_pass http://127.0.0.1:{game}; proxy_http_version 1.1;
                      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
                    }}
                  }}
                }}"#
            )
        };
        Self::start("/usr/sbin/nginx -c", &folder.join("nginx.conf"), settings).await
    }

    pub async fn haproxy(folder: &Path, pem: &Path, game: u16) -> Result<Self> {
        tools::install_from_debian("haproxy")?;
        let pem = pem.display();
        let settings = |port| {
            format!(
                "global
                  nbthread 1
                  maxconn 512
                listen game
                  mode http
                  timeout connect 5s
                  timeout client 1m
                  timeout server 1m
                  bind 127.0.0.1:{port} ssl crt {pem}
                  server game 127.0.0.1:{game}\n"
            )
        };
        Self::start(
            "/usr/sbin/haproxy -db -f",
            &folder.join("haproxy.conf"),
            settings,
        )
        .await
    }

    pub fn processes(&self) -> Processes {
        Processes(vec![self.child.id()])
    }

    async fn start(program: &str, file: &Path, settings: impl Fn(u16) -> String) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        fs::write(file, settings(port))?;
        let child = command(program).arg(file).stdout(Stdio::null()).spawn()?;
        let proxy = Self { port, child };
        eventually(program, async || {
            Ok(TcpStream::connect(("127.0.0.1", port)).await.ok())
        })
        .await?;
        Ok(proxy)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
