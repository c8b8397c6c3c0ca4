//! Two players of Coins in Chromium, and the backend that serves them their page.

use std::{fs, process::Stdio, time::Duration};

use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
    time::timeout,
};

use super::*;

pub struct Browser {
    script: Child,
    said: Lines<BufReader<ChildStdout>>,
    _backend: Running,
    files: TempDir,
}

impl Browser {
    /// Returns once both have scored. The Matches API is at `url`, with a certificate of the yard's issuer.
    pub async fn play(yard: &TlsYard, url: &str) -> Self {
        let (files, own) = (
            tempfile::tempdir().unwrap(),
            yard.issuer.issue(&["127.0.0.1"], Duration::from_hours(1)),
        );
        let key = yard.backend("page", "--role matchmaker").await.token;
        let mut backend = fleetyard();
        backend.args([
            "demo",
            "backend",
            "--port",
            "0",
            "--url",
            url,
            "-n",
            &yard.namespace,
        ]);
        for (flag, text) in [
            ("ca-file", &yard.issuer.0.certificate),
            ("key-file", &key),
            ("tls-cert", &own.certificate),
            ("tls-key", &own.key),
        ] {
            fs::write(files.path().join(flag), text).unwrap();
            backend
                .arg(format!("--{flag}"))
                .arg(files.path().join(flag));
        }
        let mut backend = Running::spawn(&mut backend, files.path().join("log"));
        let printed = backend.printed("two tabs").await;

        let mut script = Command::new("node")
            .arg("crates/fleetyard/tests/e2e/clients/coins.js")
            .arg(printed.split(' ').nth(1).unwrap())
            .arg(files.path().join("ca-file"))
            .arg(env!("CARGO_TARGET_TMPDIR"))
            .current_dir(ROOT)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(fs::File::create(files.path().join("errors")).unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let said = BufReader::new(script.stdout.take().unwrap()).lines();
        let mut browser = Self {
            script,
            said,
            _backend: backend,
            files,
        };
        browser.says("scored").await;
        browser
    }

    /// Both score again on the connections that they had, a third player joins them, and the match is played to its end.
    pub async fn plays_on(mut self) {
        let mut input = self.script.stdin.take().unwrap();
        input.write_all(b"go on\n").await.unwrap();
        drop(input);
        self.says("played on").await;
        assert!(self.script.wait().await.unwrap().success());
    }

    async fn says(&mut self, line: &str) {
        let said = timeout(PATIENCE, self.said.next_line())
            .await
            .unwrap()
            .unwrap();
        let errors = fs::read_to_string(self.files.path().join("errors"));
        assert_eq!(said.as_deref(), Some(line), "{}", errors.unwrap());
    }
}
