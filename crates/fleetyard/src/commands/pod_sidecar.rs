//! The hidden commands that the controller puts in a game's Pod.

use anyhow::Result;
use clap::Args;
use fleetyard_api::{
    Key,
    options::{SdkKind, SettingValue},
};
use fleetyard_kubernetes::{SidecarLaunch, run_sidecar};

use crate::output::LogArgument;

#[derive(Args)]
pub struct Arguments {
    #[arg(long, env = "GAMESERVER_NAME")]
    name: String,
    #[arg(long, env = "POD_NAMESPACE")]
    namespace: String,
    #[command(flatten)]
    sdk: SdkArgument,
    #[arg(long)]
    port: Vec<u16>,
    #[arg(long)]
    count_pings: bool,
    #[command(flatten)]
    pub log: LogArgument,
}

#[derive(Args)]
pub struct SdkArgument {
    #[arg(long, value_parser = |text: &str| SdkKind::parse(text).ok_or(SdkKind::EXPECTED))]
    pub sdk: SdkKind,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let launch = SidecarLaunch {
        server: Key::new(&arguments.namespace, &arguments.name),
        sdk: arguments.sdk.sdk,
        ports: arguments.port,
        counts_pings: arguments.count_pings,
    };
    run_sidecar(launch).await
}
