//! A stand-in for a real game. It uses Agones' SDK or PlayFab's GSDK as any game does, and is played
//! with lines of text.

mod agones;
mod gsdk;
pub mod matches;
mod players;
mod world;

use std::{net::IpAddr, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Result;
use clap::Args;
use fleetyard_api::{SdkServer, gsdk::CONFIG_VARIABLE, names};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::sleep,
};

use self::{
    matches::Referee,
    players::{NoSdk, Sockets, last_replies},
};
use crate::output::announce;

const HELP: &str = "\
Commands, one to a datagram or line. Anything else is echoed after \"ACK: \".
  READY, ALLOCATE, SHUTDOWN   Make that SDK call, or report that state
  CONNECT ID, DISCONNECT ID   Track a player
  JOIN TICKET                 Reply with the player whom the ticket admits, or refuse
  LEAVE PLAYER                Free that player's seat
  MATCH                       Reply with the match, in JSON
  LOADED                      Say that the match has been loaded, with --no-load
  RESULT JSON                 Report a result
  WIN PLAYER                  Report who won, and exit
  BUILD WORD                  In a world, add the word to what has been built. It is saved on SIGTERM
  LOOK                        Reply with all that has been built
  PID                         Reply with the process id
  ENV NAME                    Reply with a variable whose name starts with PF_ or GAME_
  EXIT [CODE]                 Exit, with code 0 unless given
  CRASH                       Exit with code 1
  UNHEALTHY                   Stop sending health pings or heartbeats
  HANG                        Freeze: no pings, no replies, and no response to SIGTERM
With Agones' SDK:
  RESERVE SECONDS             Reserve the server; 0 is for ever
  LABEL KEY VALUE             Set a label
  ANNOTATION KEY VALUE        Set an annotation
  COUNT NAME DIFFERENCE       Change a counter
  ADD NAME VALUE              Add a value to a list
  REMOVE NAME VALUE           Remove a value from a list
  AWAIT STATE                 Reply once the SDK's watch shows that state
  GAMESERVER                  Reply with the server as the SDK's watch last showed it, in JSON
With the GSDK:
  CONFIG                      Reply with the config file
  SESSION                     Reply with the session in JSON, once the game is Active
  SICK                        Report that the game is unhealthy
  STAY                        Do not exit when told to terminate
  WAIT                        Reply once told to terminate";

#[derive(Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// A port to listen on, for both UDP and TCP
    #[arg(long, env = "FLEETYARD_PORT", default_value = "7654")]
    port: Vec<u16>,
    /// The address to listen on
    #[arg(long, value_name = "IP", env = names::BIND_VARIABLE, default_value = "0.0.0.0")]
    bind: IpAddr,
    /// Listen on the ports that the SDK reports instead, as a Passthrough game does
    #[arg(long)]
    passthrough: bool,
    /// Wait for the READY command instead of getting ready at once
    #[arg(long)]
    no_ready: bool,
    /// Wait for the LOADED command instead of loading each match at once
    #[arg(long)]
    no_load: bool,
    /// Use no SDK, like a stock dedicated server
    #[arg(long, conflicts_with_all = ["passthrough", "no_ready"])]
    no_sdk: bool,
    /// Exit with this code before getting ready, like a broken build
    #[arg(long, value_name = "CODE")]
    exit_at_start: Option<u8>,
    /// The SDK's gRPC port on localhost
    #[arg(long, env = names::SDK_GRPC_PORT_VARIABLE, default_value_t = SdkServer::GRPC_PORT)]
    sdk_port: u16,
    /// Where the routes of its match are
    #[arg(long, value_name = "URL", env = names::SDK_URL_VARIABLE)]
    sdk_url: Option<String>,
    /// Report this result when told to terminate
    #[arg(long, value_name = "JSON")]
    last_result: Option<String>,
    /// The folder of its world
    #[arg(long, value_name = "DIR", env = names::WORLD_DIR_VARIABLE)]
    world_dir: Option<PathBuf>,
    /// How long saving its world takes
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    save_time: u64,
    /// Use the GSDK with this config file, and listen on its ports
    #[arg(long, value_name = "FILE", env = CONFIG_VARIABLE)]
    gsdk_config: Option<PathBuf>,
}

impl Arguments {
    fn referee(&self) -> Referee {
        Referee::at(self.sdk_url.as_deref().unwrap_or("http://127.0.0.1:9358"))
    }
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    if let Some(code) = arguments.exit_at_start {
        announce(format_args!("Exiting with code {code}, as asked"));
        return Ok(code.into());
    }
    let save = arguments
        .world_dir
        .as_deref()
        .map(world::Save::open)
        .transpose()?;
    // The first process of a container gets no default handler.
    let mut terminate = signal(SignalKind::terminate())?;
    let play = async {
        match &arguments.gsdk_config {
            _ if arguments.no_sdk => {
                Sockets::bind(arguments.bind, arguments.port.clone())
                    .await?
                    .serve(NoSdk, arguments.referee())
                    .await
            }
            Some(file) => gsdk::play(file, &arguments).await,
            None => agones::play(&arguments).await,
        }
    };
    let terminated = async {
        terminate.recv().await;
        announce("Told to terminate");
        if let Some(result) = &arguments.last_result {
            arguments.referee().report(result).await.ok();
        }
        last_replies().await;
        if let Some(save) = save {
            sleep(Duration::from_secs(arguments.save_time)).await;
            save.write()?;
        }
        Ok(ExitCode::SUCCESS)
    };
    tokio::select! {
        outcome = play => outcome,
        outcome = terminated => outcome,
    }
}
