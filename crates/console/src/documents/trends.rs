//! The charts of history.

use fleetyard_api::matches::Outcome;
use fleetyard_history::{Amounts, Measure, Span};
use serde_json::{Value, json};

use crate::view::{Answer, View, unreadable};

pub async fn over_time(view: &View) -> Answer {
    let span: Span = view.question.parsed("span")?.unwrap_or_default();
    let reader = view.sources.matches.reader();
    let slots = reader
        .history()
        .trend(span, &view.scope, view.question.get("fleet"))
        .await;
    let points: Vec<_> = slots
        .map_err(unreadable)?
        .iter()
        .map(|(time, amounts)| point(*time, amounts))
        .collect();
    Ok(json!({"width": span.width(), "points": points}))
}

fn point(time: i64, amounts: &Amounts) -> Value {
    let served = amounts.of(Measure::Served);
    let millis =
        |micros: i64, among: i64| (served > 0).then(|| micros as f64 / among as f64 / 1000.0);
    // Matches go on while Fleetyard is down, so a slot with no count is not one in which nobody played.
    let if_counted = |measure| (amounts.of(Measure::Counted) > 0).then(|| amounts.of(measure));
    let mut point = json!({
        "time": time,
        "started": amounts.of(Measure::Started),
        "refused": amounts.of(Measure::Refused),
        "inPlay": if_counted(Measure::InPlay),
        "players": if_counted(Measure::Players),
        "meanWait": millis(amounts.of(Measure::TotalWait), served),
        "longestWait": millis(amounts.of(Measure::LongestWait), 1),
    });
    for outcome in Outcome::ALL {
        point[outcome.to_string()] = amounts.of(Measure::Ended(*outcome)).into();
    }
    point
}
