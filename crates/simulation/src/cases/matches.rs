//! Matches that meet an outage, and servers that are reused.

use fleetyard_api::{
    matches::{Match, MatchState},
    names,
};

use super::*;
use crate::{backend::Backend, game::call};

#[tokio::test(start_paused = true)]
async fn a_game_that_loads_while_the_api_is_away_keeps_its_match() {
    for outage in [20, 47, 90, 200] {
        let world = warm(
            Size::AMPLE,
            2,
            json!({"spec": {"template": option("load-timeout", "5s")}}),
        )
        .await;
        let start = Backend::new(world.clone()).await.start("duel", "arena");
        let matches = world.replica(0).controller.matches();
        let load = async {
            sleep(Duration::from_millis(1)).await;
            let mut games = world.nodes.sidecars();
            games.retain(|game| {
                Match::in_play(&game.server()).is_some_and(|found| found.is_starting())
            });
            world.inject(Faults {
                lost_request: 1.0,
                ..Faults::default()
            });
            call(&games[0], Method::POST, "/loaded", json!({}))
                .await
                .unwrap();
            wait(outage).await;
            world.inject(Faults::default());
            games[0].server().name().to_owned()
        };
        let (started, server) = tokio::join!(matches.start(start), load);
        let record = started.unwrap().record;
        assert_eq!(
            (record.state, record.server),
            (MatchState::Playing, server),
            "after {outage} s"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_reused_server_is_cleared_of_its_last_match_only_once_it_is_quiet() {
    let world = warm(Size::AMPLE, 1, json!({})).await;
    world.take(1).await;
    wait(1).await;
    let game = world.nodes.sidecars().remove(0);
    world.stage.checker.lock().game_called_ready(&game.server());
    game.ready(Request::new(Empty {})).await.unwrap();
    let shows_it = || {
        world.servers("arena")[0]
            .annotation(names::ENDED_MATCHES)
            .is_some()
    };
    wait(8).await;
    assert_eq!((shows_it(), world.history.entries.lock().len()), (true, 1));
    wait(8).await;
    assert!(!shows_it());
}
