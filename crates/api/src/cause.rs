//! Why the controller ended a server. The code is for decisions, and the sentence beside it for people.

use serde::{Deserialize, de::value::StrDeserializer};

use crate::{GameServer, Meta, names};

/// A server that its game or its sidecar ended has no cause.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Cause {
    /// Its set had more servers than it needs.
    ScaledDown,
    /// Fleetyard was told to stop its servers.
    GoingDown,
    /// Another server drew the same port.
    PortTaken,
    /// It was idle on a node that was being emptied.
    Drained,
    /// Its game exited with code 0.
    Exited,
    /// Its game failed.
    Crashed,
    /// Its Pod, node or sidecar was taken from it, which is no fault of the game's.
    Lost,
    /// Others held what it needed in order to start.
    NoRoom,
    /// It could not be started for another reason.
    NotStarted,
    /// Its game did not load its match within the `load-timeout`.
    NotLoaded,
    /// Its match was asked for by a region that has since gone elsewhere.
    Withdrawn,
}

impl Cause {
    /// Whether Fleetyard chose to end the server, through no fault or wish of the game's.
    pub fn is_dismissal(self) -> bool {
        matches!(
            self,
            Self::ScaledDown | Self::GoingDown | Self::PortTaken | Self::Drained | Self::Withdrawn
        )
    }

    /// What is shown where nothing more exact is known.
    pub fn sentence(self) -> &'static str {
        match self {
            Self::ScaledDown => "the set no longer needs this server",
            Self::GoingDown => "Fleetyard was told to stop its servers",
            Self::PortTaken => "its port was given to another server too",
            Self::Drained => "its Pod was evicted, or its node cordoned, while it was idle",
            Self::Exited => "the game exited with code 0",
            Self::Crashed => "the game stopped after it had got ready",
            Self::Lost => "the Pod or process behind it is gone",
            Self::NoRoom => "there was no room for it",
            Self::NotStarted => "it could not be started",
            Self::NotLoaded => "the game did not say in time that it had loaded its match",
            Self::Withdrawn => {
                "the region that asked for its match did not hear of it in time, and gave it up"
            }
        }
    }

    /// The value of [`names::CAUSE`].
    pub fn code(self) -> String {
        format!("{self:?}")
    }
}

impl GameServer {
    pub fn cause(&self) -> Option<Cause> {
        match self.annotation(names::CAUSE) {
            Some(code) => {
                Cause::deserialize(StrDeserializer::<serde::de::value::Error>::new(code)).ok()
            }
            None => self.cause_without_code(),
        }
    }

    pub fn was_dismissed(&self) -> bool {
        self.cause().is_some_and(Cause::is_dismissal)
    }

    /// The release 23ae877 stored no code. These are its sentences, so they must never be reworded.
    fn cause_without_code(&self) -> Option<Cause> {
        if self.annotation(names::LOST).is_some() {
            return Some(Cause::Lost);
        }
        match self.annotation(names::REASON)? {
            "the set no longer needs this server" => Some(Cause::ScaledDown),
            "Fleetyard was told to stop its servers" => Some(Cause::GoingDown),
            "its port was given to another server too" => Some(Cause::PortTaken),
            "its Pod was evicted, or its node cordoned, while it was idle" => Some(Cause::Drained),
            other => other.contains("exceeded quota").then_some(Cause::NoRoom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(annotations: &[(&str, &str)]) -> Option<Cause> {
        let mut server = GameServer::default();
        let owned = annotations
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_string()));
        server.metadata.annotations = Some(owned.collect());
        server.cause()
    }

    #[test]
    fn the_code_decides_whatever_the_sentence_says() {
        let annotations = [
            (names::CAUSE, &*Cause::Crashed.code()),
            (names::REASON, Cause::ScaledDown.sentence()),
        ];
        assert_eq!(cause(&annotations), Some(Cause::Crashed));
    }

    #[test]
    fn what_the_last_release_stored_is_understood() {
        let scaled_down = [(names::REASON, "the set no longer needs this server")];
        assert_eq!(cause(&scaled_down), Some(Cause::ScaledDown));
        assert_eq!(
            cause(&[
                (names::REASON, "its Pod was deleted"),
                (names::LOST, "true")
            ]),
            Some(Cause::Lost)
        );
        assert_eq!(
            cause(&[(names::REASON, "the game missed 3 health pings")]),
            None
        );
    }
}
