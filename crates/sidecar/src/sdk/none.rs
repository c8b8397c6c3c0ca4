//! A game that has no SDK. It is Ready once it listens, and healthy while it runs. With a query,
//! it is Ready once it answers that, and healthy while it does.
//!
//! Agones' SDK is served all the same, for a script beside the game.

use std::{io, path::Path, pin::pin, time::Duration};

use fleetyard_api::{
    GameServer,
    options::{QUERY, SdkKind},
};
use fleetyard_client::Backoff;
use futures::FutureExt;

use super::{
    Game, Sdk, Service,
    agones::{self, Agones},
};
use crate::{health::Health, sidecar::Sidecar, socket_tables::listeners, transition::Wanted};

pub struct NoSdk;

impl Sdk for NoSdk {
    fn kind(&self) -> SdkKind {
        SdkKind::None
    }

    fn ports(&self, server: &GameServer) -> Vec<u16> {
        Agones.ports(server)
    }

    fn port_variables(&self) -> &'static [&'static str] {
        Agones.port_variables()
    }

    fn open<'a>(&self, sidecar: &'a Sidecar, game: Game<'a>) -> io::Result<Service<'a>> {
        let failure = async move {
            if QUERY.of(&sidecar.server().metadata).is_some() {
                return follow_answers(sidecar).await;
            }
            say_ready_once_listening(sidecar, &game.socket_tables.await, game.is_forwarded).await;
            std::future::pending().await
        };
        Ok(Service {
            routes: agones::routes(sidecar),
            failure: failure.boxed_local(),
        })
    }
}

/// Each answer counts as a health ping, from the first on. If they stop, this queues Unhealthy and returns why.
async fn follow_answers(sidecar: &Sidecar) -> String {
    sidecar.answered().await;
    // A sidecar that is restarted during a match must not end it.
    if sidecar.server().state().is_pending() {
        sidecar.ready().await.ok();
    }
    let pulse = Health::new(sidecar.server().spec.health);
    let mut failure = pin!(pulse.failure());
    loop {
        tokio::select! {
            () = sidecar.answered() => pulse.ping(),
            _ = &mut failure => break,
        }
    }
    let reason = "the game stopped answering its query";
    sidecar.enqueue(Wanted::Unhealthy(reason.into()), None).ok();
    reason.into()
}

async fn say_ready_once_listening(sidecar: &Sidecar, tables: &Path, is_forwarded: bool) {
    let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(250));
    // A sidecar that is restarted during a match must not end it.
    while let server = sidecar.server()
        && server.state().is_pending()
        && let Some(port) = server.spec.ports.first()
    {
        let number = sidecar.listening_port(port, is_forwarded);
        // What is forwarded does not reach a socket on loopback, but what comes through the door does.
        let may_be_on_loopback = !is_forwarded || server.tls_ports().any(|it| it == port);
        let found = listeners(tables, number, port.protocol.unwrap_or_default());
        if found
            .iter()
            .any(|address| may_be_on_loopback || !address.is_loopback())
        {
            sidecar.ready().await.ok();
            return;
        }
        backoff.pause().await;
    }
}
