//! What the console reads: trends, acts, and matches by their server and their node.

use fleetyard_api::Reach;
use fleetyard_history::{Act, Measure, Readings, Span};

use super::*;

pub async fn each_match_counts_once_at_every_width(bench: &Bench) {
    let (history, now) = (bench.open("trend", u64::MAX, &[]), *bench.now.lock());
    let recent = |number, outcome| {
        let mut entry = playing("trend", number);
        entry.record.started_at = now - SignedDuration::from_mins(30);
        entry.record.revision = "set".into();
        [entry.clone(), ended(entry, outcome)]
    };
    let entries = [
        recent(0, Outcome::Completed),
        recent(1, Outcome::Crashed),
        recent(2, Outcome::Crashed),
    ]
    .concat();
    for part in [&entries[..1], &entries, &entries] {
        history.store(part).await.unwrap();
    }
    for (fleet, players, wait) in [("f0", 7, 300), ("f0", 5, 100), ("f1", 2, 200)] {
        let mut readings = Readings::default();
        readings.add(
            &Key::new("trend", fleet),
            "",
            now,
            Measure::Players,
            players,
        );
        readings.add(
            &Key::new("trend", fleet),
            "",
            now,
            Measure::LongestWait,
            wait,
        );
        history.store_readings(&readings).await.unwrap();
    }

    let measures = [
        Measure::Started,
        Measure::Ended(Outcome::Crashed),
        Measure::Players,
        Measure::LongestWait,
    ];
    let totals = async |span, reach: &str, fleet| {
        let slots = history
            .trend(span, &reach.parse().unwrap(), fleet)
            .await
            .unwrap();
        (
            slots.len(),
            measures.map(|measure| slots.values().map(|slot| slot.of(measure)).sum::<i64>()),
        )
    };
    for (span, slots) in [
        (Span::Hours, 180),
        (Span::Day, 96),
        (Span::Week, 84),
        (Span::Month, 360),
    ] {
        assert_eq!(totals(span, "*", None).await, (slots, [3, 2, 9, 300]));
    }
    assert_eq!(
        totals(Span::Day, "trend", Some("f1")).await.1,
        [1, 1, 2, 200]
    );
    assert_eq!(totals(Span::Day, "other", None).await.1, [0; 4]);
    let revisions = history
        .totals_by_revision(&Key::new("trend", "f0"))
        .await
        .unwrap();
    assert_eq!(
        measures.map(|measure| revisions["set"].of(measure)),
        [2, 1, 0, 0]
    );
    assert!(
        history
            .namespaces()
            .await
            .unwrap()
            .contains(&"trend".into())
    );
}

pub async fn a_slot_says_whether_it_was_counted_whatever_the_scope(bench: &Bench) {
    let (history, now) = (bench.open("counted", u64::MAX, &[]), *bench.now.lock());
    for minutes_ago in [9, 2, 2] {
        let mut readings = Readings::default();
        readings.mark_counted(now - SignedDuration::from_mins(minutes_ago));
        history.store_readings(&readings).await.unwrap();
    }
    for (reach, fleet) in [("*", None), ("a", None), ("a", Some("arena"))] {
        let slots = history
            .trend(Span::Hours, &reach.parse().unwrap(), fleet)
            .await
            .unwrap();
        let latest_first = slots.values().rev().map(|slot| slot.of(Measure::Counted));
        let counted = Vec::from_iter(latest_first.enumerate().filter(|(_, amount)| *amount > 0));
        assert_eq!(counted, [(2, 1), (9, 1)]);
    }
}

pub async fn acts_are_listed_by_reach_and_subject_until_they_are_old(bench: &Bench) {
    let (history, now) = (bench.open("acts", u64::MAX, &[]), *bench.now.lock());
    for (days_ago, namespace, name) in [
        (31, "a", "old"),
        (3, "a", "arena"),
        (2, "b", "arena"),
        (1, "a", "lobby"),
    ] {
        let act = Act {
            time: now - SignedDuration::from_hours(24 * days_ago),
            caller: "key:ops".into(),
            namespace: namespace.into(),
            kind: "fleet".into(),
            name: name.into(),
            summary: "paused".into(),
        };
        history.store_act(&act).await.unwrap();
    }
    let listed = async |reach: Reach, subject| {
        let acts = history.activity(&reach, subject, 9).await.unwrap();
        Vec::from_iter(
            acts.into_iter()
                .map(|act| format!("{}/{}", act.namespace, act.name)),
        )
    };
    assert_eq!(
        listed("a".parse().unwrap(), None).await,
        ["a/lobby", "a/arena", "a/old"]
    );
    assert_eq!(
        listed(Reach::Everywhere, Some(("fleet", "arena"))).await,
        ["b/arena", "a/arena"]
    );
    let pruned = eventually("the old act to go", async || {
        when(listed(Reach::Everywhere, None).await, |acts| {
            acts.len() == 3
        })
    });
    while_leading(&history, pruned).await;
}

pub async fn matches_are_found_by_server_and_node_and_paged_from_the_oldest(bench: &Bench) {
    let history = bench.open("where", u64::MAX, &[]);
    let placed = |number: i64| {
        let mut entry = playing("where", number);
        (entry.record.server, entry.record.node) =
            (format!("s{}", number % 4), format!("n{}", number % 2));
        entry
    };
    // A NUL, which PostgreSQL refuses, must not keep the others from being stored.
    let mut odd = playing("where", 99);
    odd.record.id = "nul\0".into();
    history
        .store(&Vec::from_iter((0..8).map(placed).chain([odd])))
        .await
        .unwrap();
    let on_the_server = Search {
        server: Some("s1".into()),
        ..Search::default()
    };
    assert_eq!(ids(&history, "where", on_the_server).await, ["m5", "m1"]);

    let here = Search {
        is_here_only: true,
        ..Search::default()
    };
    assert_eq!(ids(&history, "where", here.clone()).await.len(), 9);
    assert_eq!(
        ids(&bench.open("elsewhere", u64::MAX, &[]), "where", here).await,
        [""; 0]
    );

    let mut search = Search {
        node: Some("n0".into()),
        is_oldest_first: true,
        limit: 1,
        ..Search::default()
    };
    for id in ["m0", "m2", "m4", "m6"] {
        let page = history.search("where", &search).await.unwrap();
        assert_eq!((&*page.found[0].1.id, page.has_more), (id, id != "m6"));
        search.cursor = page.next().cloned();
    }
}
