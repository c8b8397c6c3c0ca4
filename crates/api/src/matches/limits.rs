//! How large a match may be. Together they keep it within Kubernetes' 256 KiB for an object's annotations.

use std::time::Duration;

pub const PAYLOAD_BYTES: usize = 64 << 10;
pub const RESULT_BYTES: usize = 32 << 10;
/// The most seats that a match can have, and how many it has unless it says.
pub const PLAYERS: u32 = crate::MOST_PLAYERS;
pub const LABELS: usize = crate::MOST_LABELS;
/// For the id of a match, and for that of a player.
pub const ID_CHARACTERS: usize = 128;
/// For the seats, and again for what the game has reported of them. Past it, players who have left are forgotten.
pub const SEAT_BYTES: usize = 48 << 10;
pub const LOG_BYTES: usize = 16 << 10;
pub const LOG_LINES: usize = 200;
pub const DEFAULT_RESERVATION: Duration = Duration::from_mins(1);

pub const MATCH_ID_RULE: &str = "a match's id is up to 128 letters, digits, '-', '_', '.' or ':', and starts with a letter or digit";
pub const PLAYER_ID_RULE: &str =
    "a player's id is from 1 to 128 characters, and has no control character";

pub fn is_match_id(text: &str) -> bool {
    text.len() <= ID_CHARACTERS
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_.:".contains(letter))
}

pub fn is_player_id(text: &str) -> bool {
    (1..=ID_CHARACTERS).contains(&text.chars().count()) && !text.contains(char::is_control)
}
