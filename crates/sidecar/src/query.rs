//! Asks a stock server how many players it has, in the protocol of its own server browser.
//!
//! Bots are left out where the protocol tells them apart. An answer that cannot be read is a failure, and never a zero.

use std::{io, path::Path};

use fleetyard_api::{Protocol, options::QueryKind};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UdpSocket,
};

use crate::{network::GameNetwork, socket_tables};

/// Both of the UDP protocols begin each packet with this.
const OUT_OF_BAND: &[u8] = &[0xff; 4];
const A2S_INFO: &[u8] = b"TSource Engine Query\0";
/// A status has the server's icon in it, and with mods their whole list.
const MINECRAFT_STATUS_BYTES: u32 = 2 << 20;

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("its answer has no count of players")]
    Malformed,
    #[error("it does not listen")]
    NotListening,
}

/// It sets no time limit. `tables` is the game's `/proc/net`.
pub async fn ask(
    kind: QueryKind,
    network: &GameNetwork,
    tables: &Path,
    port: u16,
) -> Result<u32, QueryError> {
    let count = match kind {
        QueryKind::A2s => a2s(&network.connect_udp(port).await?).await?,
        QueryKind::Quake3 => {
            quake3(&exchange(&network.connect_udp(port).await?, b"getinfo 1").await?)
        }
        QueryKind::Minecraft => minecraft(network, port).await?,
        QueryKind::Tcp if socket_tables::listeners(tables, port, Protocol::Tcp).is_empty() => {
            return Err(QueryError::NotListening);
        }
        QueryKind::Tcp => socket_tables::connections(tables, port).try_into().ok(),
    };
    count.ok_or(QueryError::Malformed)
}

/// Returns the reply without its header, or nothing if it has another.
async fn exchange(socket: &UdpSocket, request: &[u8]) -> io::Result<Vec<u8>> {
    socket.send(&[OUT_OF_BAND, request].concat()).await?;
    let mut reply = Vec::with_capacity(4096);
    socket.recv_buf(&mut reply).await?;
    Ok(reply.strip_prefix(OUT_OF_BAND).unwrap_or_default().into())
}

/// A server may first answer with a challenge, which is to be sent back behind the request.
async fn a2s(socket: &UdpSocket) -> io::Result<Option<u32>> {
    let mut reply = exchange(socket, A2S_INFO).await?;
    if let [b'A', challenge @ ..] = &reply[..] {
        reply = exchange(socket, &[A2S_INFO, challenge].concat()).await?;
    }
    Ok(a2s_players(&reply))
}

/// After its version come the name, the map, the folder and the game, each ended by a zero, and then numbers.
fn a2s_players(reply: &[u8]) -> Option<u32> {
    let [b'I', _version, rest @ ..] = reply else {
        return None;
    };
    let [_, _app, players, _most, bots, ..] = *rest.splitn(5, |byte| *byte == 0).nth(4)? else {
        return None;
    };
    // A server that has more bots than players has not counted them among those.
    Some(players.checked_sub(bots).unwrap_or(players).into())
}

/// The reply is a line, and then keys and values that each follow a backslash.
fn quake3(reply: &[u8]) -> Option<u32> {
    let text = String::from_utf8_lossy(reply.strip_prefix(b"infoResponse\n\\")?);
    let words: Vec<_> = text.trim_end_matches(['\n', '\0']).split('\\').collect();
    let value = |key: &str| {
        words
            .chunks_exact(2)
            .find(|pair| pair[0] == key)
            .map(|pair| pair[1])
    };
    value("g_humanplayers").or(value("clients"))?.parse().ok()
}

/// The Java edition's status. Each packet is its length, its id and its fields.
async fn minecraft(network: &GameNetwork, port: u16) -> io::Result<Option<u32>> {
    const HOST: &[u8] = b"localhost";
    let (id, any_version, for_status) = (0, [0xff, 0xff, 0xff, 0xff, 0x0f], 1);
    let handshake = [
        &[id][..],
        &any_version,
        &[HOST.len() as u8],
        HOST,
        &port.to_be_bytes(),
        &[for_status],
    ]
    .concat();
    let mut stream = BufReader::new(network.connect(port).await?);
    stream
        .write_all(&[&[handshake.len() as u8], &handshake[..], &[1, id]].concat())
        .await?;

    let (_packet_length, _id) = (varint(&mut stream).await?, varint(&mut stream).await?);
    let (length, mut json) = (
        varint(&mut stream).await?.min(MINECRAFT_STATUS_BYTES),
        Vec::new(),
    );
    stream.take(length.into()).read_to_end(&mut json).await?;
    let status: Value = serde_json::from_slice(&json).unwrap_or_default();
    Ok(status["players"]["online"]
        .as_u64()
        .and_then(|count| count.try_into().ok()))
}

/// Seven bits to a byte, the lowest first.
async fn varint(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<u32> {
    let mut value = 0;
    for shift in (0..32).step_by(7) {
        let byte = stream.read_u8().await?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bots_are_left_out_and_a_reply_that_is_cut_short_is_never_a_zero() {
        let info = |players: u8, bots: u8| {
            [b"I\x11name\0map\0\0game\0\0\0", &[players, 16, bots][..]].concat()
        };
        assert_eq!(
            [info(5, 2), info(2, 2), info(1, 4)].map(|it| a2s_players(&it)),
            [3, 0, 1].map(Some)
        );
        let whole = info(5, 2);
        assert!((0..whole.len()).all(|length| a2s_players(&whole[..length]).is_none()));

        assert_eq!(
            quake3(b"infoResponse\n\\clients\\5\\g_humanplayers\\3\n"),
            Some(3)
        );
        assert_eq!(
            quake3(b"infoResponse\n\\hostname\\clients\\0\\x\\clients\\5"),
            Some(5)
        );
        assert_eq!(quake3(b"infoResponse\n\\hostname\\\xff\\clients\\"), None);
    }
}
