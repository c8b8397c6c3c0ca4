//! A PostgreSQL of one test's own, from Debian's package.

use std::{
    fs,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::Command,
};

use rustix::process::{Signal, geteuid};
use tempfile::TempDir;

use super::{
    instance::{PortRange, Running},
    run,
};

/// It refuses to run as root.
const NOBODY: u32 = 65_534;

pub struct Postgres {
    pub url: String,
    address: String,
    server: Option<Running>,
    ports: PortRange,
    scratch: TempDir,
}

impl Postgres {
    pub async fn new(address: &str) -> Self {
        let (scratch, ports) = (tempfile::tempdir().unwrap(), PortRange::claim());
        if geteuid().is_root() {
            chown(scratch.path(), Some(NOBODY), None).unwrap();
        }
        let url = format!(
            "postgres://studio:s3cret@{address}:{}/postgres",
            ports.first
        );
        let mut postgres = Self {
            url,
            address: address.into(),
            server: None,
            ports,
            scratch,
        };
        fs::write(postgres.scratch.path().join("password"), "s3cret").unwrap();
        let mut init = postgres.command("initdb");
        init.args(
            "--no-sync --username studio --pwfile password --encoding UTF8 --no-locale".split(' '),
        );
        run(init).await.unwrap();
        fs::write(
            postgres.scratch.path().join("data/pg_hba.conf"),
            "host all all all scram-sha-256\n",
        )
        .unwrap();
        postgres.start().await;
        postgres
    }

    pub async fn start(&mut self) {
        let mut server = self.command("postgres");
        server.args([
            "-k",
            "",
            "-h",
            &self.address,
            "-p",
            &self.ports.first.to_string(),
        ]);
        let running = Running::spawn(&mut server, self.scratch.path().join("log"));
        self.server
            .insert(running)
            .printed("ready to accept connections")
            .await;
    }

    /// Stops it as a crash would.
    pub async fn stop(&mut self) {
        let mut server = self.server.take().unwrap();
        server.signal(Signal::QUIT);
        server.exited().await;
    }

    pub async fn query(&self, sql: &str) -> String {
        let mut psql = self.command("psql");
        psql.args([&self.url, "--no-align", "--tuples-only", "--command", sql]);
        run(psql).await.unwrap().trim().into()
    }

    fn command(&self, program: &str) -> Command {
        let releases = fs::read_dir("/usr/lib/postgresql")
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let folder: PathBuf = releases
            .filter(|folder| folder.join("bin/postgres").exists())
            .max()
            .unwrap();
        let mut command = Command::new(folder.join("bin").join(program));
        command
            .current_dir(self.scratch.path())
            .env("PGDATA", "data");
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    /// Only a signal that it can handle ends its other processes too.
    fn drop(&mut self) {
        if self.server.is_some() {
            self.command("pg_ctl")
                .args(["stop", "--mode", "immediate"])
                .output()
                .ok();
        }
    }
}
