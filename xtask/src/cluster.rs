//! A one-node Kubernetes cluster with real Pods, in a network namespace that nothing leads out of.

mod components;
mod credentials;
mod simulator;

use std::{
    env, fs,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::Subcommand;

use self::components::Component;
use crate::{
    dist::{self, Profile},
    shell::{Run, cargo, command},
    tools,
};

const NETWORK: &str = "fleetyard-cluster";
const DIRECTORY: &str = "/var/tmp/fleetyard-cluster";
const NODE_IP: &str = "10.244.0.1";
const POD_NETWORK: &str = "10.244.0.0/22";
const SERVICE_NETWORK: &str = "10.96.0.0/16";
const BRIDGE: &str = "pods";
const BUSYBOX_IMAGE: &str = "localhost/busybox:1";

#[derive(Subcommand)]
pub enum Task {
    /// Start a new cluster, in place of any earlier one
    Up,
    /// Remove the cluster
    Down,
    /// Build Fleetyard, and install or upgrade it with the values that the tests expect
    Install {
        /// Install the optimised build, as `dist` makes it
        #[arg(long)]
        release: bool,
    },
    /// Run the tests against what is installed
    Test {
        /// Only the tests whose names hold this
        filter: Option<String>,
    },
    /// Run a command inside the cluster's network, with kubectl and helm at hand
    Run {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
    /// Add nodes that have no kubelet. Their Pods seem to run, and their games get Ready at once
    AddNodes { count: u32 },
    /// Kill one component, as a fault would
    Stop { component: Component },
    /// Start a component again
    Start { component: Component },
    #[command(hide = true)]
    Simulate,
}

pub fn run(task: Task) -> Result<()> {
    ensure!(
        rustix::process::geteuid().is_root(),
        "the cluster needs root, for its network namespace and containers"
    );
    match task {
        Task::Up => up(),
        Task::Down => down(),
        Task::Install { release } => install(if release { Profile::Release } else { Profile::Dev }),
        Task::Test { filter } => test(filter.as_deref()),
        Task::Run { command } => inside("").args(command).run(),
        Task::AddNodes { count } => {
            inside("kubectl apply -f -").feed(simulator::nodes(count).to_string().as_bytes())
        }
        Task::Stop { component } => component.stop(),
        Task::Start { component } => component.start(),
        Task::Simulate => simulator::run(),
    }
}

pub fn test_from_scratch() -> Result<()> {
    // Built first, so that the cluster does not share the cores with the compiler.
    dist::build(Profile::Dev)?;
    cargo("test --locked --test e2e --no-run").run()?;
    let outcome = run(Task::Up).and_then(|()| install(Profile::Dev)).and_then(|()| test(None));
    if outcome.is_err() {
        inside("kubectl logs --namespace agones-system --selector app.kubernetes.io/name=fleetyard --tail 60 --prefix").run().ok();
    }
    outcome.and(down())
}

fn up() -> Result<()> {
    tools::install_from_debian(tools::FOR_A_NODE)?;
    tools::install(tools::CLIENTS)?;
    tools::install(tools::SERVERS)?;
    down()?;
    fs::DirBuilder::new().mode(0o700).create(DIRECTORY)?;
    for folder in ["log", "pid", "cni"] {
        fs::create_dir_all(path(folder))?;
    }
    make_network()?;
    credentials::write()?;

    Component::Etcd.start()?;
    Component::Containerd.start()?;
    Component::ApiServer.start()?;
    await_success("kubectl get --raw /readyz")?;
    for (reference, arguments) in
        [(components::SANDBOX_IMAGE, &["sleep", "infinity"][..]), (BUSYBOX_IMAGE, &[])]
    {
        load(&dist::image(reference, Path::new("/bin/busybox"), arguments)?)?;
    }
    for component in [
        Component::ControllerManager,
        Component::Scheduler,
        Component::Dns,
        Component::Kubelet,
        Component::Proxy,
        Component::Simulator,
    ] {
        component.start()?;
    }
    await_success("kubectl wait --for condition=Ready --timeout 1s node/real")?;
    await_success("kubectl get serviceaccount default")?;
    println!("The cluster is up. Try: cargo xtask cluster run kubectl get nodes");
    Ok(())
}

fn down() -> Result<()> {
    // Without the kubelet, nothing starts the Pods again.
    Component::Kubelet.stop()?;
    for task in containerd("tasks list --quiet").read().unwrap_or_default().split_whitespace() {
        containerd("tasks delete --force").arg(task).read().ok();
    }
    // All that is in the namespace was started here.
    for pid in command("ip netns pids").arg(NETWORK).read().unwrap_or_default().split_whitespace() {
        components::kill(pid);
    }
    command("ip netns delete").arg(NETWORK).read().ok();
    let mounts = fs::read_to_string("/proc/mounts")?;
    for mount in mounts
        .lines()
        .rev()
        .filter_map(|line| line.split(' ').nth(1))
        .filter(|mount| Path::new(mount).starts_with(DIRECTORY))
    {
        command("umount --lazy").arg(mount).read().ok();
    }
    if Path::new(DIRECTORY).exists() {
        fs::remove_dir_all(DIRECTORY)?;
    }
    Ok(())
}

fn install(profile: Profile) -> Result<()> {
    dist::build(profile)?;
    load(&fs::read(dist::IMAGE_ARCHIVE)?)?;
    let built =
        fs::metadata(dist::IMAGE_ARCHIVE)?.modified()?.duration_since(std::time::UNIX_EPOCH)?.as_secs();
    inside("helm upgrade --install fleetyard charts/fleetyard --namespace agones-system --create-namespace")
        .args([
            "--values",
            "xtask/test-values.yaml",
            "--set-string",
            &format!("podAnnotations.built={built}"),
        ])
        .run()?;
    inside("kubectl rollout status deployment/fleetyard --namespace agones-system --timeout 3m").run()?;
    inside("kubectl wait --for condition=Available apiservice/v1.allocation.agones.dev --timeout 1m").run()
}

/// The tests of `behaviour` keep to a namespace each. Those of `cluster` disturb the whole, so they take turns.
fn test(filter: Option<&str>) -> Result<()> {
    let listing = cargo("test --locked --test e2e --no-run --message-format json").read()?;
    let messages = listing.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let built = messages
        .filter(|message| message["target"]["name"] == "e2e")
        .find_map(|message| Some(message["executable"].as_str()?.to_owned()));
    let program = built.ok_or_else(|| anyhow::anyhow!("cargo built no test program"))?;

    // Starting a hundred Pods leaves a small machine nothing for a test beside it.
    let crowd = "behaviour::allocation::two_hundred_callers";
    for (module, skipped, options) in [
        (crowd, None, ""),
        ("behaviour::", Some(crowd), "--test-threads=3"),
        ("cluster::", None, "--ignored --test-threads=1 --show-output"),
    ] {
        let listed = Command::new(&program)
            .args(["--list", "--format=terse", module])
            .args(skipped.map(|name| format!("--skip={name}")))
            .read()?;
        let names = listed.lines().filter_map(|line| line.strip_suffix(": test"));
        let names: Vec<_> = names
            .filter(|name| name.starts_with(module) && name.contains(filter.unwrap_or_default()))
            .collect();
        if !names.is_empty() {
            let mut tests = inside("");
            tests.arg(&program).args(options.split_whitespace()).arg("--exact").args(names);
            tests
                .env("FLEETYARD_TEST_KUBECONFIG", path("kubeconfig"))
                .env("FLEETYARD_TEST_XTASK", env::current_exe()?)
                .run()?;
        }
    }
    Ok(())
}

fn make_network() -> Result<()> {
    command("ip netns add").arg(NETWORK).run()?;
    for step in [
        "ip link set lo up".into(),
        format!("ip link add {BRIDGE} up type bridge"),
        format!("ip address add {NODE_IP}/22 dev {BRIDGE}"),
        // kube-proxy only rewrites packets that have a route to begin with.
        format!("ip route add {SERVICE_NETWORK} dev {BRIDGE}"),
        "sysctl --quiet net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1".into(),
    ] {
        inside(&step).run()?;
    }
    Ok(())
}

fn load(image: &[u8]) -> Result<()> {
    containerd("images import -").feed(image)
}

fn await_success(words: &str) -> Result<()> {
    let began = Instant::now();
    while let Err(error) = inside(words).read() {
        ensure!(
            began.elapsed() < Duration::from_mins(2),
            "{error}\nThe components' logs are in {DIRECTORY}/log"
        );
        sleep(Duration::from_millis(250));
    }
    Ok(())
}

fn containerd(words: &str) -> Command {
    command(&format!(
        "ctr --address {DIRECTORY}/containerd.sock --connect-timeout 2s --namespace k8s.io {words}"
    ))
}

fn inside(words: &str) -> Command {
    let mut command = command(&format!("nsenter --net=/run/netns/{NETWORK} {words}"));
    command.env("KUBECONFIG", path("kubeconfig"));
    command
}

fn path(name: &str) -> PathBuf {
    Path::new(DIRECTORY).join(name)
}
