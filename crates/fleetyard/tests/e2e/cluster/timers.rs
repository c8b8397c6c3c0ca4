use rustix::process::Signal;

use super::*;
use crate::behaviour::limits::arena;

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_sidecar_that_is_restarted_still_gives_up_an_unclaimed_match() {
    let yard = Yard::in_cluster().await;
    let options = [("sdk", "none"), ("claim-timeout", "15s")];
    let server = yard
        .warm(arena(&yard, yard.game(&["--no-sdk"]), &options))
        .await
        .remove(0);
    let sidecar = |pod: &Pod| json!(pod)["status"]["initContainerStatuses"][0].clone();
    let pod = yard
        .until(server.name(), |pod: &Pod| {
            sidecar(pod)["containerID"].is_string()
        })
        .await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    backend.start("m", json!({})).await;
    yard.until(server.name(), |server: &GameServer| {
        server
            .annotation(names::MATCH_PROGRESS)
            .is_some_and(|it| it.contains("claimBy"))
    })
    .await;
    kill(process_in(&sidecar(&pod)), Signal::KILL);
    assert_eq!(backend.ended("m").await["outcome"], "unclaimed");
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_match_that_fills_again_while_no_controller_runs_plays_on() {
    let yard = Yard::in_cluster().await;
    let options = [("sdk", "none"), ("query", "tcp"), ("end-when-empty", "1s")];
    let server = yard
        .warm(arena(&yard, yard.game(&["--no-sdk"]), &options))
        .await
        .remove(0);
    let connect = async || {
        tokio::net::TcpStream::connect(Player::on(&server).address)
            .await
            .unwrap()
    };
    let progress_has = async |text: &str, is_there: bool| {
        let has = |server: &GameServer| {
            server
                .annotation(names::MATCH_PROGRESS)
                .map(|it| it.contains(text))
        };
        yard.until(server.name(), |server| has(server) == Some(is_there))
            .await;
    };
    let first = connect().await;
    yard.allocate(json!({})).await;
    progress_has("hasHadPlayers", true).await;
    yard.scale_replicas(0).await;
    drop(first);
    progress_has("limit", true).await;
    let second = connect().await;
    progress_has("limit", false).await;
    yard.scale_replicas(2).await;
    yard.cli(&["scale", "arena", "2"]).await.unwrap();
    yard.settles("arena", 1, 1).await;
    assert_eq!(say_securely(second, "hello").await, "ACK: hello");
}
