//! How many matches a few real Pods get through, if each ends at once.

use std::time::Duration;

use anyhow::{Context, Result};
use fleetyard_api::{
    Fleet, GameServerAllocation, Key, kind::Kind, names::FLEET_LABEL, options::RESTART_IN_PLACE,
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{Instant, sleep},
};

use crate::bench::{
    figures::Figures,
    load::closed_loop,
    subject::{NAMESPACE, Subject, eventually, game},
};

const PODS: usize = 10;
const CALLERS: usize = 4;
const LENGTH: Duration = Duration::from_secs(30);
const ROUNDS: usize = 10;
const ASK_AGAIN: Duration = Duration::from_millis(20);

/// A contender that does not know the option makes a new Pod either way.
pub async fn measure(subject: &Subject, image: &str, figures: &mut Figures) -> Result<()> {
    for (way, restarts) in [
        ("a new Pod for each", "false"),
        ("with restart-in-place", "true"),
    ] {
        let mut template = game(Some(image), &[]);
        template["metadata"] = json!({"annotations": {RESTART_IN_PLACE.key(): restarts}});
        subject.warm("turns", PODS, template).await?;
        // The servers that were warm would flatter a slow way.
        closed_loop(CALLERS, PODS, LENGTH, async |_, _| play(subject).await).await;
        let played = closed_loop(CALLERS, usize::MAX, LENGTH, async |_, _| {
            play(subject).await
        })
        .await;
        figures.note(
            &format!("Matches a second on {PODS} Pods, {way}"),
            played.per_second(),
        );

        subject
            .api
            .patch::<Fleet>(
                &Key::new(NAMESPACE, "turns"),
                &json!({"spec": {"replicas": 1}}),
            )
            .await?;
        eventually("one server", async || {
            Ok((subject.servers("turns").await?.len() == 1).then_some(()))
        })
        .await?;
        play(subject).await?;
        let mut gaps = Vec::new();
        for _ in 0..ROUNDS {
            let ended = Instant::now();
            play(subject).await?;
            gaps.push(ended.elapsed());
        }
        figures.latency(
            &format!("From one match's end to the next one's, on 1 Pod, {way}"),
            &gaps,
        );
        subject.remove_fleet("turns").await?;
    }
    Ok(())
}

/// Takes a server as soon as there is one, and has its game call Shutdown.
async fn play(subject: &Subject) -> Result<()> {
    let request: Value = json!({"spec": {"selectors": [{"matchLabels": {FLEET_LABEL: "turns"}}]}});
    let given = loop {
        let answer = subject
            .create(Kind::GameServerAllocation, request.clone())
            .await?;
        let given = serde_json::from_value::<GameServerAllocation>(answer)?.status;
        if !given.game_server_name.is_empty() {
            break given;
        }
        sleep(ASK_AGAIN).await;
    };
    let port = given.ports.first().context("the server has no port")?.port;
    let mut stream = TcpStream::connect((given.address.as_str(), port)).await?;
    stream.write_all(b"SHUTDOWN\n").await?;
    // The game may be stopped before it has answered.
    stream.read_u8().await.ok();
    Ok(())
}
