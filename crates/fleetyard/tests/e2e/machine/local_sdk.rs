use rustix::process::Signal;
use tokio::net::TcpStream;

use crate::support::*;

async fn read(port: u16) -> Value {
    serde_json::from_str(
        &http(
            TcpStream::connect(("127.0.0.1", port)).await.unwrap(),
            "GET /gameserver",
            "",
        )
        .await
        .1,
    )
    .unwrap()
}

#[tokio::test]
async fn a_game_runs_on_a_desk_and_its_calls_are_judged() {
    let desk = Instance::new();
    let [grpc, rest, port] = [0, 1, 2].map(|number| desk.spare_port(number));
    for (calls, passes) in [
        (
            "ready,watch,health,updatecounter,setlabel,shutdown,allocate,gameserver",
            true,
        ),
        ("ready,reserve", false),
    ] {
        let flags = format!("sdk --grpc-port {grpc} --http-port {rest} --test {calls}");
        let mut sdk = desk.spawn(fleetyard().args(flags.split(' ')));
        let _game = desk.spawn(
            fleetyard().args(format!("example-game --sdk-port {grpc} --port {port}").split(' ')),
        );
        let player = Player::at("127.0.0.1", port).joined().await;
        for command in ["SHUTDOWN", "ALLOCATE", "COUNT rooms 2", "LABEL map dust"] {
            player.order(command).await;
        }
        let server = read(rest).await;
        assert_eq!(
            (
                &server["status"]["state"],
                &server["status"]["counters"]["rooms"]["count"]
            ),
            (&json!("Allocated"), &json!("3"))
        );
        assert_eq!(
            server["object_meta"]["labels"],
            json!({"islocal": "true", "agones.dev/sdk-map": "dust"})
        );

        sdk.printed("health").await;
        sdk.signal(Signal::TERM);
        assert_eq!(sdk.exited().await.success(), passes, "{}", sdk.output());
        assert_eq!(
            sdk.output().contains(r#"calls not made: {"reserve"}"#),
            !passes
        );
    }
}

#[tokio::test]
async fn the_example_game_answers_a_command_that_sigterm_overtakes() {
    let desk = Instance::new();
    let [grpc, rest, port] = [0, 1, 2].map(|number| desk.spare_port(number));
    let sdk = desk.spawn(
        fleetyard().args(format!("sdk --local --grpc-port {grpc} --http-port {rest}").split(' ')),
    );
    let mut game = desk.spawn(
        fleetyard().args(format!("example-game --sdk-port {grpc} --port {port}").split(' ')),
    );
    let player = Player::at("127.0.0.1", port).joined().await;

    sdk.signal(Signal::STOP);
    let overtake = async {
        game.printed("SHUTDOWN").await;
        game.signal(Signal::TERM);
        game.printed("Told to terminate").await;
        sdk.signal(Signal::CONT);
    };
    tokio::join!(player.order("SHUTDOWN"), overtake);
    assert!(game.exited().await.success());
}

#[tokio::test]
async fn a_file_is_served_again_when_it_changes() {
    let desk = Instance::new();
    let manifest = |state: &str| json!({"apiVersion": "agones.dev/v1", "kind": "GameServer", "metadata": {"name": "mine"}, "status": {"state": state, "lists": {"team": {}}}});
    let (file, rest) = (
        desk.write("server.json", manifest("Ready")),
        desk.spare_port(0),
    );
    let mut sdk = desk.spawn(fleetyard().args([
        "sdk",
        "--local",
        "--health-port=8080",
        "--log-level=Info",
        "--graceful-termination=false",
        "-f",
        &file,
        "--grpc-port",
        "0",
        "--http-port",
        &rest.to_string(),
    ]));
    sdk.printed("Serving").await;
    let stream = TcpStream::connect(("127.0.0.1", rest)).await.unwrap();
    let (_, list) = http(stream, "PATCH /v1beta1/lists/team", r#"{"capacity": 2}"#).await;
    assert_eq!(list, r#"{"name":"team","capacity":"2","values":[]}"#);
    assert_eq!(read(rest).await["object_meta"]["name"], "mine");

    desk.write("server.json", manifest("Sleeping"));
    sdk.printed("Unsupported value").await;
    desk.write("server.json", manifest("Allocated"));
    eventually("the change", async || {
        when(read(rest).await, |server| {
            server["status"]["state"] == "Allocated"
        })
    })
    .await;
}
