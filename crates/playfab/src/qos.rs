//! What PlayFab's clients measure their latency against.

use tokio::net::UdpSocket;

/// PlayFab's QoS beacon, until dropped. It needs no rate limit: a reply is no larger than its
/// request, and is not itself a request.
pub async fn serve_qos(socket: UdpSocket) {
    let mut datagram = [0; 32];
    loop {
        if let Ok((length @ 3.., sender)) = socket.recv_from(&mut datagram).await
            && datagram.starts_with(&[0xff, 0xff])
        {
            datagram[..2].fill(0);
            socket.send_to(&datagram[..length], sender).await.ok();
        }
    }
}
