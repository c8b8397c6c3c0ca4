use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn what_players_depend_on_is_remembered_and_what_opens_access_is_not() {
    let risky = [
        "--insecure-allocate-port",
        "0",
        "--insecure-unconfined-games",
        "--api-bind",
        "127.0.0.3",
    ];
    let lasting = [
        "--address",
        "192.0.2.7",
        "--unallocated-status-code",
        "404",
        "--feature-gates",
        "PlayerTracking=true",
    ];
    let mut yard = Yard::on_machine(&[&risky[..], &lasting].concat()).await;
    yard.machine().stop(Signal::TERM).await;
    yard.restart(&[]).await;
    let printed = yard.machine().up().output();
    assert!(
        printed.contains("--address 192.0.2.7")
            && printed.contains("--unallocated-status-code 404"),
        "{printed}"
    );
    assert!(
        ["insecure", "Allocation", "127.0.0.3"]
            .iter()
            .all(|word| !printed.contains(word)),
        "{printed}"
    );
    let server = yard
        .server(
            "one",
            merged(yard.game(&[]), json!({"players": {}})),
            State::Ready,
        )
        .await;
    assert_eq!(server.status.address, "192.0.2.7");

    yard.machine().stop(Signal::TERM).await;
    yard.restart(&["--address", "192.0.2.8"]).await;
    assert_eq!(yard.allocate(json!({})).await.address, "192.0.2.8");

    yard.machine().stop(Signal::TERM).await;
    std::fs::write(
        yard.machine().data_dir().join("settings.json"),
        r#"{"address": "not here"}"#,
    )
    .unwrap();
    assert!(
        run(yard.machine().up_command(&[]))
            .await
            .unwrap_err()
            .contains("settings.json")
    );
    run(yard.machine().command(&["down", "--force"]))
        .await
        .unwrap();
}
