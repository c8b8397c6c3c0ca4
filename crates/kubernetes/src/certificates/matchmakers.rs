//! Which certificates are matchmakers', and where each may allocate.

use std::collections::BTreeMap;

use fleetyard_api::Reach;
use fleetyard_tls::{Chain, Trust, certificates};

const NAME: &str = "fleetyard-allocator";

#[derive(Default)]
pub struct Matchmakers {
    pub trusted: Trust,
    /// Fleetyard's own authority.
    pub ours: Trust,
    /// What each namespace's Secret holds, as PEM.
    pub stored: BTreeMap<String, String>,
}

/// The common name of a namespace's certificate.
pub fn name_for(namespace: &str) -> String {
    format!("{NAME}:{namespace}")
}

impl Matchmakers {
    /// One of ours reaches the namespace that it names, or else the one whose Secret holds it.
    pub fn reach_of(&self, chain: &Chain, wider: &BTreeMap<String, Reach>) -> Option<Reach> {
        let name = self.trusted.identify(chain)?;
        let Some(ending) = name
            .strip_prefix(NAME)
            .filter(|_| self.ours.identify(chain).is_some())
        else {
            return Some(Reach::Everywhere);
        };
        let holds_it = |pem: &str| certificates(pem.as_bytes()).first() == chain.first();
        let holder = || {
            self.stored
                .iter()
                .find(|(_, pem)| holds_it(pem))
                .map(|(namespace, _)| namespace.as_str())
        };
        let namespace = ending.strip_prefix(':').or_else(holder)?;
        Some(
            wider
                .get(namespace)
                .cloned()
                .unwrap_or(Reach::Only([].into()))
                .and(namespace),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use fleetyard_tls::{Authority, Credential, Purpose};

    use super::*;

    #[test]
    fn ours_are_bound_to_a_namespace_and_the_operators_are_not() {
        let [ours, theirs] = [(); 2].map(|()| Authority::generate().unwrap());
        let issue = |authority: &Credential, name: &str| {
            Authority::load(authority)
                .unwrap()
                .issue(name, Purpose::Client, Duration::from_hours(1))
                .unwrap()
                .certificate
        };
        let unnamed = issue(&ours, NAME);
        let matchmakers = Matchmakers {
            trusted: Trust::new(format!("{}\n{}", ours.certificate, theirs.certificate).as_bytes()),
            ours: Trust::new(ours.certificate.as_bytes()),
            stored: [("red".into(), unnamed.clone())].into(),
        };
        let wider = [("blue".into(), "green".parse().unwrap())].into();
        for (certificate, reach) in [
            (issue(&ours, &name_for("red")), Some("red")),
            (issue(&ours, &name_for("blue")), Some("blue,green")),
            (unnamed, Some("red")),
            (issue(&ours, NAME), None),
            (issue(&theirs, NAME), Some("*")),
            (
                issue(&Authority::generate().unwrap(), &name_for("red")),
                None,
            ),
        ] {
            let found = matchmakers.reach_of(&certificates(certificate.as_bytes()), &wider);
            assert_eq!(found.map(|reach| reach.to_string()).as_deref(), reach);
        }
    }
}
