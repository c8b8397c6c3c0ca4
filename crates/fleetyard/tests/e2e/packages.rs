//! What `cargo xtask dist` packs. `cargo xtask test-packages` makes the packages, and runs these.

use std::{fs, path::PathBuf, process::Command};

use rustix::process::Signal;

use crate::support::*;

fn packages() -> PathBuf {
    std::env::var_os("FLEETYARD_TEST_PACKAGES").unwrap().into()
}

/// This machine's own files under a systemd of their own, with a network of its own. Its changes are lost with it.
struct Booted {
    init: u32,
    _nspawn: Running,
    _scratch: tempfile::TempDir,
}

impl Booted {
    async fn start() -> Self {
        let (scratch, mut nspawn) = (tempfile::tempdir().unwrap(), Command::new("unshare"));
        // It does not boot `/` under that name.
        let boot = r#"mkdir root && mount --bind / root && exec systemd-nspawn --directory root --volatile=overlay --bind-ro "$0:/mnt" \
            --private-network --register=no --keep-unit --link-journal=no --console=pipe --boot systemd.unit=basic.target"#;
        nspawn
            .args(["--mount", "sh", "-c", boot])
            .arg(packages())
            .current_dir(&scratch);
        let nspawn = Running::spawn(&mut nspawn, scratch.path().join("log"));
        let init = eventually("its systemd", async || {
            let children =
                fs::read_to_string(format!("/proc/{0}/task/{0}/children", nspawn.pid())).unwrap();
            let is_systemd = |pid: &&str| {
                fs::read_to_string(format!("/proc/{pid}/comm"))
                    .is_ok_and(|name| name == "systemd\n")
            };
            children
                .split_whitespace()
                .find(is_systemd)
                .map(|pid| pid.parse().unwrap())
                .ok_or(nspawn.output())
        })
        .await;
        let booted = Self {
            init,
            _nspawn: nspawn,
            _scratch: scratch,
        };
        booted.until("systemctl is-active basic.target").await;
        // An image for containers may forbid packages to start their services.
        booted
            .sh("rm -f /usr/sbin/policy-rc.d /etc/dpkg/dpkg.cfg.d/*")
            .await;
        booted
    }

    async fn try_sh(&self, script: &str) -> Result<String, String> {
        let mut command = Command::new("nsenter");
        command.args([
            "--all",
            "--target",
            &self.init.to_string(),
            "/bin/bash",
            "-ec",
            script,
        ]);
        command
            .env_clear()
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
            .env("HOME", "/nowhere");
        run(command).await
    }

    async fn sh(&self, script: &str) -> String {
        self.try_sh(script).await.unwrap().trim().into()
    }

    async fn until(&self, script: &str) {
        eventually(script, async || self.try_sh(script).await).await;
    }

    async fn say(&self, server: &str, text: &str) -> String {
        self.sh(&format!(
            "exec 3<>/dev/tcp/{}; echo {text} >&3; head -n1 <&3",
            server.replace(':', "/")
        ))
        .await
    }
}

impl Drop for Booted {
    fn drop(&mut self) {
        kill(self.init, Signal::KILL);
    }
}

#[tokio::test]
#[ignore = "needs root and systemd: cargo xtask test-packages"]
async fn the_deb_is_installed_upgraded_and_removed_under_a_match_and_keeps_the_data() {
    const INSTALL: &str = "dpkg --install /mnt/*.deb";
    const MAIN_PROCESS: &str = "systemctl show --value --property MainPID fleetyard";
    let machine = Booted::start().await;
    machine.sh(INSTALL).await;
    machine.sh("systemctl is-enabled fleetyard; man -w fleetyard fleetyard-up; . /usr/share/bash-completion/completions/fleetyard").await;
    machine
        .sh("fleetyard apply --wait /usr/share/fleetyard/examples/fleet.yaml")
        .await;
    let server = machine.sh("fleetyard allocate example").await;
    let game = machine.say(&server, "PID").await;
    assert_eq!(
        machine.sh(&format!("stat -c %U /proc/{game}")).await,
        "fleetyard"
    );

    let ambient = async |pid: &str| {
        machine
            .sh(&format!(
                "awk '/^CapAmb/ {{print $2 + 0}}' /proc/{pid}/status"
            ))
            .await
    };
    // In hexadecimal, 400 is the right to listen on ports 80 and 443.
    assert_eq!(
        [
            ambient(&format!("$({MAIN_PROCESS})")).await,
            ambient(&game).await
        ],
        ["400", "0"]
    );

    let as_root = machine.try_sh("fleetyard down").await.unwrap_err();
    assert!(as_root.contains("sudo -u fleetyard"), "{as_root}");
    let as_another = machine
        .try_sh("runuser -u nobody -- fleetyard get")
        .await
        .unwrap_err();
    assert!(as_another.contains("try again with sudo"), "{as_another}");
    let after_a_failed_start =
        "install -d -o nobody /home/nobody; as='runuser -u nobody -- env HOME=/home/nobody'
        $as fleetyard up || $as fleetyard get";
    let said = machine.try_sh(after_a_failed_start).await.unwrap_err();
    assert!(
        said.contains("cannot listen") && said.contains("try again with sudo"),
        "{said}"
    );
    let astray = machine
        .try_sh("runuser -u nobody -- fleetyard down")
        .await
        .unwrap_err();
    assert!(astray.contains("sudo -u fleetyard"), "{astray}");
    machine
        .sh("runuser -u fleetyard -- fleetyard backup - >/root/backup.tar; tar tf /root/backup.tar; test -f /usr/share/fleetyard/monitoring/alerts.yaml")
        .await;

    let before = machine.sh(MAIN_PROCESS).await;
    machine.sh(INSTALL).await;
    assert_ne!(machine.sh(MAIN_PROCESS).await, before);
    assert_eq!(machine.say(&server, "PID").await, game);
    assert!(machine.sh("fleetyard matches").await.contains("playing"));

    machine
        .sh("systemctl stop fleetyard; dpkg --purge fleetyard; ! systemctl is-active fleetyard")
        .await;
    assert_eq!(
        machine.sh("pgrep -f '^fleetyard example-game'").await,
        game,
        "only the idle server stops"
    );
    machine.say(&server, "EXIT").await;
    machine.sh(INSTALL).await;
    machine
        .until("fleetyard matches | grep completed && fleetyard allocate example")
        .await;

    let afresh = "systemctl stop fleetyard; mv /var/lib/fleetyard /var/lib/old; systemctl start fleetyard; stat -c '%U %a' /var/lib/fleetyard";
    assert_eq!(machine.sh(afresh).await, "fleetyard 700");
}

#[tokio::test]
#[ignore = "needs root and systemd: cargo xtask test-packages"]
async fn the_readmes_commands_for_the_package_work_as_written() {
    let readme = fs::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let section = readme.split("### With the package").nth(1).unwrap();
    let block = section.split("```").nth(1).unwrap().replace("sudo ", "");
    let (play, tidy_up) = block
        .trim_start_matches("sh")
        .trim()
        .rsplit_once('\n')
        .unwrap();

    let machine = Booted::start().await;
    machine.sh("dpkg --install /mnt/*.deb").await;
    assert!(machine.sh(play).await.contains("/#key="));
    machine.until("fleetyard matches | grep completed").await;
    machine.until(tidy_up).await;
    machine.until("! pgrep -f '^fleetyard example-game'").await;
}

#[tokio::test]
#[ignore = "needs root and systemd: cargo xtask test-packages"]
async fn the_deb_takes_over_from_a_fleetyard_that_ran_as_root_and_changes_no_owner() {
    let machine = Booted::start().await;
    machine.sh("dpkg --extract /mnt/*.deb /opt/old
        systemd-run --unit old --property KillMode=process /opt/old/usr/bin/fleetyard up --data-dir /var/lib/fleetyard --game-user nobody").await;
    machine.until("/opt/old/usr/bin/fleetyard apply --wait /opt/old/usr/share/fleetyard/examples/fleet.yaml --data-dir /var/lib/fleetyard").await;
    let server = machine
        .sh("/opt/old/usr/bin/fleetyard allocate example")
        .await;
    let game = machine.say(&server, "PID").await;

    machine.sh("systemctl stop old; install -o 1000 /dev/null /var/lib/fleetyard/save; dpkg --install /mnt/*.deb").await;
    assert!(machine.sh("fleetyard matches").await.contains("playing"));
    assert_eq!(machine.say(&server, "PID").await, game);
    assert_eq!(
        machine.sh("stat -c %u /var/lib/fleetyard/save").await,
        "1000"
    );
}

#[tokio::test]
#[ignore = "needs the packages: cargo xtask test-packages"]
async fn the_other_packages_match_their_checksums_and_can_be_used() {
    let scratch = tempfile::tempdir().unwrap();
    let script = r#"
        (cd "$0" && sha256sum --check SHA256SUMS)
        tar xf "$0"/fleetyard-*64.tar.gz --strip-components 1
        bin/fleetyard check share/fleetyard/examples/fleet.yaml
        helm template "$0"/fleetyard-*.tgz --kube-version 1.34 | grep -o 'image: .*fleetyard.*'
        tar xOf "$0"/*-image.tar.gz manifest.json
        grep -E '^(tokio|fleetyard-api|proptest) v' "$0"/*-licences.txt"#;
    let mut command = Command::new("bash");
    command
        .args(["-ec", script])
        .arg(packages())
        .current_dir(&scratch);
    let said = run(command).await.unwrap();
    assert_eq!(
        [": OK", IMAGE, ": MIT"].map(|text| said.matches(text).count()),
        [5, 2, 1],
        "{said}"
    );
}
