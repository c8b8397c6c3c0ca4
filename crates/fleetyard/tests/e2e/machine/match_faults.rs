//! Promise 8 under load: `kill -9`, and outages of the database and of the receiver.

use std::cell::RefCell;

use futures::future::join_all;

use super::setting;
use crate::support::*;

const CALLERS: usize = 3;

#[derive(Default)]
struct Ledger {
    next: usize,
    /// The id that each caller was starting when Fleetyard died, which it then repeats.
    unanswered: [Option<String>; CALLERS],
    /// The matches whose games have been told that their results are safe.
    played: Vec<String>,
}

/// Plays matches until Fleetyard dies. Every other one ends with its server, and the rest give theirs back.
async fn play(backend: &Backend, caller: usize, ledger: &RefCell<Ledger>) {
    loop {
        let (id, number) = {
            let ledger = &mut *ledger.borrow_mut();
            ledger.next += 1;
            (
                ledger.unanswered[caller]
                    .get_or_insert(format!("m{}", ledger.next))
                    .clone(),
                ledger.next,
            )
        };
        let body = json!({"fleet": "arena", "wait": "3m", "players": [id]}).to_string();
        let Ok((status, text)) = backend.try_text(&format!("PUT /matches/{id}"), body).await else {
            return;
        };
        assert_eq!(status, 200, "{text}");
        ledger.borrow_mut().unanswered[caller] = None;
        let found: Value = text.parse().unwrap();
        let game = Player::in_match(&found);
        // Fleetyard may die before the sidecar has heard of the match. Then the caller comes back to it.
        let ticket = ticket_of(&found, &id);
        let admitted = game.join(&ticket).await;
        if admitted != format!("WELCOME {id}") {
            assert!(admitted.starts_with("ERROR: 403"), "{admitted}");
            ledger.borrow_mut().unanswered[caller] = Some(id);
            continue;
        }
        game.order(&format!("RESULT \"{id}\"")).await;
        game.order(if number.is_multiple_of(2) {
            "EXIT"
        } else {
            "READY"
        })
        .await;
        ledger.borrow_mut().played.push(id);
    }
}

async fn every_match_has_one_ending(mut postgres: Option<Postgres>) {
    let receiver = Receiver::start("127.0.0.1").await;
    let history = postgres
        .as_ref()
        .map_or("none", |postgres| &postgres.url)
        .to_owned();
    let mut yard = Yard::on_machine(&["--webhook", &receiver.url, "--history", &history]).await;
    yard.warm(yard.fleet("arena", 6, yard.game(&[]))).await;
    let token = yard.backend("backend", "--role matchmaker").await.token;
    let ledger = RefCell::new(Ledger::default());

    let rounds = setting("FLEETYARD_TEST_KILLS", 6);
    for round in 0..rounds {
        receiver.set_up(round % 4 < 2);
        match (&mut postgres, round % 6) {
            (Some(postgres), 1) => postgres.stop().await,
            (Some(postgres), 4) => postgres.start().await,
            _ => {}
        }
        let backend = yard.backend_with(&token).await;
        let kill = async {
            let before = ledger.borrow().played.len();
            eventually("some load", async || {
                when(ledger.borrow().played.len(), |now| *now > before + CALLERS)
            })
            .await;
            yard.instance.as_ref().unwrap().kill_within(300).await;
        };
        tokio::join!(
            join_all((0..CALLERS).map(|caller| play(&backend, caller, &ledger))),
            kill
        );
        yard.machine().up().exited().await;
        yard.restart(&[]).await;
    }
    receiver.set_up(true);
    if let Some(postgres) = postgres
        .as_mut()
        .filter(|_| (2..=4).contains(&(rounds % 6)))
    {
        postgres.start().await;
    }

    let (backend, ledger) = (yard.backend_with(&token).await, ledger.into_inner());
    for id in &ledger.played {
        let ended = &receiver.ending_of(id).await.body["data"];
        assert_eq!(
            (&ended["outcome"], &ended["result"]),
            (&json!("completed"), &json!(id)),
            "{ended}"
        );
        assert_eq!(backend.search(&format!("player={id}")).await, [id.as_str()]);
    }
    let open = backend.search("state=playing").await;
    assert!(
        open.iter()
            .all(|id| ledger.unanswered.contains(&Some(id.clone()))),
        "{open:?}"
    );
    yard.settles("arena", 6 - open.len(), open.len()).await;
    assert!(!yard.machine().up().output().contains("s3cret"));
    println!("{} matches through {rounds} kills", ledger.played.len());
}

#[tokio::test]
async fn through_kill_9_after_kill_9_with_sqlite() {
    every_match_has_one_ending(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test-postgres"]
async fn through_kill_9_after_kill_9_with_postgres() {
    every_match_has_one_ending(Some(Postgres::new("127.0.0.1").await)).await;
}
