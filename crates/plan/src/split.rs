//! A Fleet whose new matches are shared between its present template and the last good one.

use fleetyard_api::{Fleet, GameServer, RolloutPhase, RolloutStatus, State};
use jiff::{SignedDuration, Timestamp};

use crate::{instance::Blocker, members::Members, probation::canary_steps, rollout::SetSize};

/// A canary that had no Ready server at its turn makes up for this many matches at most.
const MOST_OWED: i32 = 20;
const LONGEST_BLOCK: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    /// The present template gets only the requests that the last good one cannot satisfy.
    Held,
    /// It gets those, and as many others as make up this percentage.
    Canary(u32),
}

impl Split {
    pub fn of(fleet: &Fleet, rollout: &RolloutStatus) -> Option<Self> {
        match rollout.phase {
            _ if fleet.recreates() || !rollout.can_go_back() => None,
            RolloutPhase::Held => Some(Self::Held),
            RolloutPhase::Canary => Some(Self::Canary(
                canary_steps(fleet)
                    .get(rollout.steps_done as usize)?
                    .percent,
            )),
            RolloutPhase::Probation | RolloutPhase::Crashing | RolloutPhase::Proven => None,
        }
    }

    /// Whether the present template must serve whoever asks, because the last good one has no server and can start none.
    /// For want of room a held template first makes way, and serves only if that has not helped.
    pub fn is_moot(self, good: &Members, now: Timestamp) -> bool {
        let is_failing =
            good.starts.is_probing() || matches!(good.starts.refusal, Some(Blocker::Stuck(_)));
        let cannot_start = if good.lacks_room() {
            self != Self::Held
        } else {
            is_failing
        };
        good.count(State::Ready) == 0
            && (cannot_start || given_up_at(good).is_some_and(|time| time <= now))
    }
}

/// When servers that are blocked, as by a missing image or node, count as unable to start.
pub fn given_up_at(good: &Members) -> Option<Timestamp> {
    good.why_blocked()
        .and(good.pending_since())?
        .checked_add(LONGEST_BLOCK)
        .ok()
}

/// Whose turn it is. A canary's share is counted out, not drawn, so it holds for few matches as for many.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Turns {
    /// The matches that the canary is behind its share, in hundredths.
    owed: i32,
    /// How many matches a held template has been given.
    pub given_while_held: u32,
}

impl Turns {
    pub fn is_presents(self, split: Split) -> bool {
        matches!(split, Split::Canary(percent) if self.owed.saturating_add_unsigned(percent) >= 50)
    }

    pub fn note_match(&mut self, split: Split, is_on_present: bool) {
        match split {
            Split::Held => {
                self.given_while_held = self.given_while_held.saturating_add(is_on_present.into())
            }
            Split::Canary(percent) => {
                let owed =
                    self.owed.saturating_add_unsigned(percent) - 100 * i32::from(is_on_present);
                self.owed = owed.clamp(-50, 100 * MOST_OWED);
            }
        }
    }
}

/// Whether a selector could fit a new server of one template and not of the other.
pub fn can_tell_apart(one: &GameServer, other: &GameServer) -> bool {
    let (ours, theirs) = (&one.status, &other.status);
    one.metadata.labels != other.metadata.labels
        || (&ours.counters, &ours.lists, &ours.players)
            != (&theirs.counters, &theirs.lists, &theirs.players)
}

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub size: SetSize,
    pub members: &'a Members,
}

/// The idle servers that each side should have.
#[derive(Debug, PartialEq)]
pub struct Places {
    pub present: u32,
    pub good: u32,
}

/// Shares out the Fleet's `idle` places. `held_spares` is how many servers of a held template are worth keeping
/// warm for the requests that only it can satisfy. They come on top, and so does a canary's fraction of a server.
pub fn places(
    split: Split,
    idle: u32,
    present: Side<'_>,
    good: Side<'_>,
    held_spares: u32,
) -> Places {
    let percent = match split {
        Split::Held if good.members.lacks_room() && held_spares <= 1 => {
            return Places {
                present: 0,
                good: idle,
            };
        }
        Split::Held => {
            return Places {
                present: held_spares.min(idle),
                good: idle,
            };
        }
        Split::Canary(percent) => percent,
    };
    let for_canary = (idle * percent).div_ceil(100);
    let uncovered = idle.saturating_sub(present.size.ready.min(idle * percent / 100));
    let is_canary_sound =
        present.members.starts.has_succeeded && !present.members.starts.is_probing();
    let for_good = if present.members.lacks_room() {
        idle - for_canary
    } else if is_canary_sound {
        // Ready servers stay until the canary's have taken their places.
        (idle - idle * percent / 100).max(uncovered.min(good.size.staying_ready()))
    } else {
        uncovered
    };
    Places {
        present: for_canary,
        good: for_good,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_burst_is_shared_to_within_a_match_and_finds_its_servers_warm(percent in 1..100_u32, before in 0..100, idle in 1..300_u32) {
            let (split, mut turns) = (Split::Canary(percent), Turns::default());
            let mut take = || {
                let is_on_present = turns.is_presents(split);
                turns.note_match(split, is_on_present);
                u32::from(is_on_present)
            };
            for _ in 0..before {
                take();
            }
            let on_canary: u32 = (0..idle).map(|_| take()).sum();
            prop_assert!((100 * on_canary).abs_diff(idle * percent) < 100);

            let mut members = Members::new();
            members.starts.has_succeeded = true;
            let warm = Side { size: SetSize { spec: idle, busy: 0, ready: idle, live: idle }, members: &members };
            let Places { present, good } = places(split, idle, warm, warm, 0);
            prop_assert!(present >= on_canary && good >= idle - on_canary && present + good <= idle + 1);
        }
    }

    #[test]
    fn a_held_template_serves_if_the_good_one_is_refused_but_not_if_the_api_is_slow() {
        for (refusal, is_moot) in [
            (Blocker::Stuck("denied".into()), true),
            (Blocker::Unanswered("late".into()), false),
        ] {
            let mut good = Members::new();
            good.starts.refusal = Some(refusal);
            assert_eq!(Split::Held.is_moot(&good, Timestamp::UNIX_EPOCH), is_moot);
        }
    }
}
