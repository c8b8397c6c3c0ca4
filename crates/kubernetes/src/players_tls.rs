//! The certificate of games' TLS ports, in each namespace that has one, and each node's name under it.

use std::{collections::BTreeMap, str::FromStr};

use fleetyard_api::{Meta, syntax::is_dns_name};
use fleetyard_client::Update;
use fleetyard_plan::instance::Placement;
use fleetyard_tls::{PublicCertificate, Unusable};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{NodeAddress, Secret};

/// A kubelet refreshes a Pod's Secrets every 60 to 90 s.
const KUBELET_LAG: SignedDuration = SignedDuration::from_secs(100);

pub const NOT_SET_UP: &str =
    "tls-ports needs a certificate; set the chart's players.secretName and players.host";

#[derive(Clone)]
pub struct PlayersTls {
    /// The name of a Secret in each game namespace.
    pub secret: String,
    pub hosts: HostPattern,
}

/// A DNS name in which `{ip}` or `{node}` stands for a node's public address or its name, with dashes for dots.
#[derive(Clone, Debug)]
pub struct HostPattern(String);

#[derive(Debug, thiserror::Error)]
#[error("expected a DNS name with {{ip}} or {{node}} in it, such as {{ip}}.play.example.com")]
pub struct PatternError;

impl FromStr for HostPattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let pattern = Self(text.trim_end_matches('.').to_ascii_lowercase());
        let sample = pattern.host("192.0.2.1", "node");
        (sample != pattern.0 && is_dns_name(&sample))
            .then_some(pattern)
            .ok_or(PatternError)
    }
}

impl HostPattern {
    fn host(&self, ip: &str, node: &str) -> String {
        let dashed = |text: &str| text.replace(['.', ':'], "-");
        self.0
            .replace("{ip}", &dashed(ip))
            .replace("{node}", &dashed(node))
    }

    /// Returns the place under its node's name.
    pub fn rename(&self, place: &Placement) -> Placement {
        let host = self.host(
            fleetyard_api::gsdk::public_ip(&place.addresses),
            &place.node,
        );
        let own = NodeAddress {
            type_: "ExternalDNS".into(),
            address: host.clone(),
        };
        Placement {
            address: host,
            addresses: [own].into_iter().chain(place.addresses.clone()).collect(),
            ..place.clone()
        }
    }
}

/// Reads a Secret of the type `kubernetes.io/tls`.
pub fn certificate_in(secret: &Secret) -> Result<PublicCertificate, Unusable> {
    let entry = |name: &str| Some(secret.data.as_ref()?.get(name)?.0.as_slice());
    let [chain, key] = ["tls.crt", "tls.key"].map(|name| entry(name).unwrap_or_default());
    PublicCertificate::read(chain, key)
}

/// The Secrets of one name.
pub struct Certificates {
    name: String,
    by_namespace: BTreeMap<String, Known>,
    pub is_synced: bool,
}

type Contents = Result<PublicCertificate, Unusable>;

struct Known {
    certificate: Contents,
    /// What it has lately taken the place of, and when. A Pod from before then may still have that.
    replaced: Vec<(Timestamp, Contents)>,
}

impl Certificates {
    pub fn new(name: String) -> Self {
        Self {
            name,
            by_namespace: BTreeMap::new(),
            is_synced: false,
        }
    }

    pub fn apply(&mut self, update: Update<Secret>, now: Timestamp) {
        match update {
            Update::Listed(secrets, _) => {
                self.by_namespace
                    .retain(|namespace, _| secrets.iter().any(|it| it.namespace() == namespace));
                secrets.iter().for_each(|secret| self.take(secret, now));
                self.is_synced = true;
            }
            Update::Applied(secret) => self.take(&secret, now),
            Update::Deleted(secret) => drop(self.by_namespace.remove(secret.namespace())),
        }
    }

    fn take(&mut self, secret: &Secret, now: Timestamp) {
        let mut replaced = match self.by_namespace.remove(secret.namespace()) {
            Some(before) => [before.replaced, vec![(now, before.certificate)]].concat(),
            // A Pod can outlast its Secret, and what it has from then is not known.
            None if self.is_synced => vec![(now, Err(Unusable::NoCertificate))],
            None => Vec::new(),
        };
        replaced.retain(|(time, _)| now < *time + KUBELET_LAG);
        let known = Known {
            certificate: certificate_in(secret),
            replaced,
        };
        self.by_namespace.insert(secret.namespace().into(), known);
    }

    /// Why players would not take the certificate of a new Pod in `namespace`, if they would not.
    pub fn fault(&self, namespace: &str, now: Timestamp) -> Option<String> {
        match self.by_namespace.get(namespace) {
            None => Some(format!(
                "tls-ports needs the Secret {namespace}/{}, which does not exist",
                self.name
            )),
            Some(known) => {
                Some(self.describe(namespace, &check(&known.certificate, None, now).err()?))
            }
        }
    }

    /// The same for a Pod that was `born` then, and that players reach as `host` once it has a node.
    pub fn fault_of_pod(
        &self,
        namespace: &str,
        born: Timestamp,
        host: Option<&str>,
        now: Timestamp,
    ) -> Option<String> {
        self.fault(namespace, now).or_else(|| {
            let known = self.by_namespace.get(namespace)?;
            if let Err(fault) = check(&known.certificate, host, now) {
                return Some(self.describe(namespace, &fault));
            }
            // A Pod's time is cut to the second, and one that we make right after a change is not behind.
            let may_be_behind = known.lingering(now).any(|(time, earlier)| {
                born + SignedDuration::from_secs(1) <= *time && check(earlier, host, now).is_err()
            });
            may_be_behind.then(|| "the new certificate is on its way to the Pods".into())
        })
    }

    /// Returns a value that changes whenever time alone changes a verdict.
    pub fn phases(&self, now: Timestamp) -> Vec<bool> {
        let in_use = self.by_namespace.values().flat_map(|known| {
            let earlier = known.lingering(now).map(|(_, earlier)| earlier);
            earlier.chain([&known.certificate])
        });
        in_use
            .map(|contents| check(contents, None, now).is_ok())
            .collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &PublicCertificate)> {
        let all = self.by_namespace.iter();
        all.filter_map(|(namespace, known)| {
            Some((namespace.as_str(), known.certificate.as_ref().ok()?))
        })
    }

    fn describe(&self, namespace: &str, fault: &Unusable) -> String {
        format!("the Secret {namespace}/{} is of no use: {fault}", self.name)
    }
}

impl Known {
    fn lingering(&self, now: Timestamp) -> impl Iterator<Item = &(Timestamp, Contents)> {
        self.replaced
            .iter()
            .filter(move |(time, _)| now < *time + KUBELET_LAG)
    }
}

fn check(contents: &Contents, host: Option<&str>, now: Timestamp) -> Result<(), Unusable> {
    let certificate = contents.as_ref().map_err(Clone::clone)?;
    certificate.check_dates(now)?;
    host.map_or(Ok(()), |host| certificate.check_name(host))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use fleetyard_tls::{Authority, Purpose};
    use k8s_openapi::ByteString;

    use super::*;

    fn secret(name: &str, hours: u64) -> Secret {
        let authority = Authority::load(&Authority::generate().unwrap()).unwrap();
        let purpose = Purpose::Server(&[name.into()]);
        let own = authority
            .issue("play", purpose, Duration::from_hours(hours))
            .unwrap();
        let mut secret = Secret::default();
        secret.metadata.namespace = Some("arena".into());
        let entries = [("tls.crt", own.certificate), ("tls.key", own.key)];
        secret.data = Some(
            entries
                .map(|(name, pem)| (name.into(), ByteString(pem.into())))
                .into(),
        );
        secret
    }

    #[test]
    fn a_pod_is_withheld_until_its_kubelet_has_a_certificate_for_its_node() {
        let (start, mut known) = (Timestamp::now(), Certificates::new("tls".into()));
        let at = |minutes| start + SignedDuration::from_mins(minutes);
        let fault = |known: &Certificates, born, host, now| {
            known
                .fault_of_pod("arena", at(born), Some(host), at(now))
                .unwrap_or_default()
        };
        known.apply(
            Update::Listed(vec![secret("*.play.example", 1)], Default::default()),
            at(0),
        );
        assert_eq!(fault(&known, -5, "a.play.example", 0), "");
        assert!(fault(&known, -5, "a.other.example", 0).contains("does not cover a.other.example"));
        assert!(
            known
                .fault("lobby", at(0))
                .unwrap()
                .contains("lobby/tls, which does not exist")
        );

        known.apply(Update::Applied(secret("*.play.example", 2)), at(30));
        assert_eq!(
            fault(&known, -5, "a.play.example", 30),
            "",
            "a renewal in time withholds nothing"
        );
        assert!(fault(&known, -5, "a.play.example", 130).contains("expired"));
        known.apply(Update::Applied(secret("*.play.example", 5)), at(130));
        assert!(fault(&known, -5, "a.play.example", 131).contains("on its way"));
        assert_eq!(fault(&known, 130, "a.play.example", 131), "");
        assert_eq!(fault(&known, -5, "a.play.example", 132), "");
        assert_ne!(known.phases(at(131)), known.phases(at(132)));

        known.apply(Update::Applied(secret("*.other.example", 5)), at(140));
        assert!(fault(&known, -5, "a.other.example", 141).contains("on its way"));
        assert_eq!(fault(&known, -5, "a.other.example", 142), "");
    }

    #[test]
    fn a_pattern_gives_each_node_one_label() {
        let host = |pattern: &str| {
            Some(
                pattern
                    .parse::<HostPattern>()
                    .ok()?
                    .host("192.0.2.1", "a.internal"),
            )
        };
        assert_eq!(
            host("{ip}.Play.example.").unwrap(),
            "192-0-2-1.play.example"
        );
        assert_eq!(
            host("eu-{node}.play.example").unwrap(),
            "eu-a-internal.play.example"
        );
        assert_eq!(
            [
                host("play.example"),
                host("*.play.example"),
                host("{name}.a")
            ],
            [None, None, None]
        );
    }
}
