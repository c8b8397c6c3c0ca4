use tokio::net::{TcpStream, UdpSocket};

use crate::support::*;

#[tokio::test]
async fn latency_probes_are_answered_in_agones_ways_and_in_playfabs() {
    let mut yard = Yard::start().await;
    let [tcp, udp, qos] = if yard.instance.is_some() {
        let [ping, qos] = [0, 1].map(|next| (yard.spare_port() + next).to_string());
        yard.machine().stop(rustix::process::Signal::TERM).await;
        yard.restart(&["--ping-port", &ping, "--qos-port", &qos])
            .await;
        [&ping, &ping, &qos].map(|port| format!("127.0.0.1:{port}"))
    } else {
        let find = |name| yard.service_address(name);
        [
            find("agones-ping-http-service").await,
            find("agones-ping-udp-service").await,
            find("thundernetes-latencyserver").await,
        ]
    };
    assert_eq!(
        http(TcpStream::connect(tcp).await.unwrap(), "GET /", "").await,
        (200, "ok".into())
    );
    assert_eq!(Player { address: udp }.say("12345").await, "12345");

    // Only the last is a probe, so its reply must be the first.
    let (socket, mut reply) = (UdpSocket::bind("0.0.0.0:0").await.unwrap(), [0; 64]);
    for datagram in [&[0xff, 0xff][..], &[0xff, 0, 1], &[0xff; 40]] {
        socket.send_to(datagram, &qos).await.unwrap();
    }
    let length = tokio::time::timeout(PATIENCE, socket.recv(&mut reply))
        .await
        .unwrap()
        .unwrap();
    assert_eq!(reply[..length], [&[0; 2][..], &[0xff; 30]].concat());
}
