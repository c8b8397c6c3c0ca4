//! Passes bytes between a player and the game.
//!
//! Each direction reads again only once it has written, so a slow reader holds its writer back and costs us
//! one buffer. The end of one direction is passed on while the other stays open.

use std::{
    io,
    pin::pin,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use futures::future::{Either, select};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split},
    time::timeout,
};

const BUFFER_BYTES: usize = 4096;
/// How long one side of a WebSocket is still heard after the other has ended.
pub const LAST_WORDS: Duration = Duration::from_secs(2);
/// How long any other connection may be silent once one side has ended. We no longer read from that side,
/// and so would never learn that it has gone altogether.
const HALF_CLOSED_SILENCE: Duration = Duration::from_mins(5);

pub trait Connection: AsyncRead + AsyncWrite {}
impl<T: AsyncRead + AsyncWrite> Connection for T {}

/// Relays until both sides have ended. `on_answer` is called when the game first sends something.
pub async fn relay_stream(
    player: impl Connection,
    game: impl Connection,
    on_answer: impl FnOnce(),
) {
    let ((from_player, to_player), (from_game, to_game)) = (split(player), split(game));
    let (has_moved, mut on_answer) = (AtomicBool::new(false), Some(on_answer));
    let up = pin!(pump(from_player, to_game, || has_moved.store(true, Relaxed)));
    let down = pin!(pump(from_game, to_player, || {
        has_moved.store(true, Relaxed);
        if let Some(on_answer) = on_answer.take() {
            on_answer();
        }
    }));
    let mut rest = match select(up, down).await {
        // A game that has closed may have left something to read.
        Either::Left((Ok(()) | Err(Broken::Writer), down)) => Either::Left(down),
        Either::Right((Ok(()), up)) => Either::Right(up),
        _ => return,
    };
    has_moved.store(false, Relaxed);
    while timeout(HALF_CLOSED_SILENCE, &mut rest).await.is_err() && has_moved.swap(false, Relaxed) {
    }
}

/// Relays until either side has ended, or the player is `dismissed`, which to the game is the player's end.
/// A WebSocket has no use for a half-close, and its seat must not be held by one.
pub async fn relay_websocket(
    player: impl Connection,
    game: impl Connection,
    dismissed: impl Future<Output = ()>,
) {
    let ((from_player, to_player), (from_game, mut to_game)) = (split(player), split(game));
    let up = pin!(async {
        select(
            pin!(dismissed),
            pin!(pump(from_player, &mut to_game, || {})),
        )
        .await;
        to_game.shutdown().await.ok();
    });
    let down = pin!(async { pump(from_game, to_player, || {}).await.unwrap_or(()) });
    let rest = match select(up, down).await {
        Either::Left(((), down)) => Either::Left(down),
        Either::Right(((), up)) => Either::Right(up),
    };
    timeout(LAST_WORDS, rest).await.ok();
}

/// Which end of one direction has failed.
enum Broken {
    Reader,
    Writer,
}

/// Copies until `from` ends, and then ends `to`. It calls `on_data` for each piece.
async fn pump(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    mut on_data: impl FnMut(),
) -> Result<(), Broken> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let length = match from.read(&mut buffer).await {
            // Many clients close their socket without telling TLS first.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => 0,
            read => read.map_err(|_| Broken::Reader)?,
        };
        if length == 0 {
            return to.shutdown().await.map_err(|_| Broken::Writer);
        }
        on_data();
        to.write_all(&buffer[..length])
            .await
            .map_err(|_| Broken::Writer)?;
        to.flush().await.map_err(|_| Broken::Writer)?;
    }
}

#[cfg(test)]
mod tests {
    use tokio::{io::duplex, time::sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_half_closed_stream_lasts_while_the_game_speaks_and_no_longer() {
        let ((mut player, outer), (inner, mut game)) = (duplex(64), duplex(64));
        let relay = tokio::spawn(relay_stream(outer, inner, || {}));
        player.write_all(b"bye").await.unwrap();
        player.shutdown().await.unwrap();
        let mut heard = String::new();
        game.read_to_string(&mut heard).await.unwrap();
        assert_eq!(heard, "bye");
        for number in 0..5 {
            sleep(HALF_CLOSED_SILENCE * 3 / 4).await;
            game.write_u8(number).await.unwrap();
            assert_eq!(player.read_u8().await.unwrap(), number);
        }
        timeout(HALF_CLOSED_SILENCE * 3, relay)
            .await
            .unwrap()
            .unwrap();
    }

    #[tokio::test(start_paused = true)]
    async fn a_player_who_does_not_read_holds_the_game_back() {
        let ((mut player, outer), (inner, mut game)) = (duplex(64), duplex(64));
        tokio::spawn(relay_stream(outer, inner, || {}));
        let flood = vec![7; 4 * BUFFER_BYTES];
        let mut sending = pin!(game.write_all(&flood));
        assert!(
            timeout(Duration::from_hours(1), &mut sending)
                .await
                .is_err()
        );
        let mut received = vec![0; flood.len()];
        tokio::try_join!(sending, player.read_exact(&mut received)).unwrap();
        assert_eq!(received, flood);
    }

    #[tokio::test(start_paused = true)]
    async fn a_dismissed_player_is_cut_off_though_the_game_talks_on() {
        let ((mut player, outer), (inner, mut game)) = (duplex(64), duplex(64));
        player.write_all(b"too late").await.unwrap();
        game.write_all(b"farewell").await.unwrap();
        let relay = tokio::spawn(relay_websocket(outer, inner, async {}));
        assert_eq!(game.read(&mut [0]).await.unwrap(), 0);
        timeout(LAST_WORDS * 2, relay).await.unwrap().unwrap();
        let mut heard = String::new();
        player.read_to_string(&mut heard).await.unwrap();
        assert_eq!(heard, "farewell");
    }
}
