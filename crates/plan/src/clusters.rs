//! The order in which a multi-cluster allocation tries clusters.

use std::collections::BTreeMap;

use fastrand::Rng;
use fleetyard_api::{ClusterPolicy, ConnectionInfo, options::RequestId};

/// Orders the clusters by priority, and within one at random by weight. A cluster that several policies name comes once.
pub fn order<'a>(
    policies: impl Iterator<Item = &'a ClusterPolicy>,
    rng: &mut Rng,
) -> Vec<&'a ConnectionInfo> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for policy in policies {
        groups
            .entry((policy.priority, &policy.connection_info.cluster_name))
            .or_default()
            .push(policy);
    }
    let mut drawn = Vec::new();
    for ((priority, _), group) in groups {
        let weight = group
            .iter()
            .map(|policy| f64::from(policy.weight))
            .sum::<f64>()
            / group.len() as f64;
        // Sorting by this is the same as drawing one after another, each with a chance in proportion to its weight.
        let arrival = -(1.0 - rng.f64()).ln() / weight;
        drawn.extend(
            group
                .into_iter()
                .max_by_key(|policy| policy.weight)
                .filter(|_| weight > 0.0)
                .map(|policy| (priority, arrival, policy)),
        );
    }
    drawn.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));

    let mut order: Vec<&ConnectionInfo> = Vec::new();
    for (_, _, policy) in drawn {
        if order
            .iter()
            .all(|earlier| earlier.cluster_name != policy.connection_info.cluster_name)
        {
            order.push(&policy.connection_info);
        }
    }
    order
}

/// The same draws for the same id on every replica.
pub fn rng_for(id: &RequestId) -> Rng {
    Rng::with_seed(id.0.bytes().fold(0, |seed: u64, byte| {
        seed.wrapping_mul(257).wrapping_add(byte.into())
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn priority_rules_and_weight_shares() {
        let policy = |name: &str, priority, weight| ClusterPolicy {
            priority,
            weight,
            connection_info: ConnectionInfo {
                cluster_name: name.into(),
                ..ConnectionInfo::default()
            },
        };
        let policies = [
            policy("c", 2, 100),
            policy("a", 1, 3),
            policy("b", 1, 1),
            policy("never", 0, 0),
            policy("a", 2, 100),
        ];
        let mut rng = Rng::with_seed(1);
        let orders: Vec<String> = (0..1000)
            .map(|_| {
                order(policies.iter(), &mut rng)
                    .iter()
                    .map(|info| info.cluster_name.as_str())
                    .collect()
            })
            .collect();
        assert!(orders.iter().all(|order| order == "abc" || order == "bac"));
        assert!((700..800).contains(&orders.iter().filter(|order| *order == "abc").count()));
    }
}
