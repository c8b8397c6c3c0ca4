//! How many replicas an autoscaler's policy asks for.

mod capacity;

use fleetyard_api::{
    Amount, BasicPolicy, BufferPolicy, MAX_REPLICAS, Policy, PolicyType, SinglePolicy,
};
use jiff::Timestamp;

pub use self::capacity::{FleetCapacity, keep_room, with_waiting};
use crate::demand::Demand;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sizing {
    pub replicas: u32,
    /// A minimum or maximum changed the answer.
    pub limited: bool,
}

impl Sizing {
    pub fn new(replicas: i128, limited: bool) -> Self {
        let bounded = replicas.clamp(0, MAX_REPLICAS.into());
        Self {
            replicas: bounded as u32,
            limited: limited || bounded != replicas,
        }
    }

    /// A sleeping Fleet keeps no buffer, whatever its minimum.
    fn unless_asleep(self, demand: &Demand) -> Self {
        if demand.is_asleep && demand.bare() < self.replicas {
            Self {
                replicas: demand.bare(),
                limited: false,
            }
        } else {
            self
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PolicyError {
    #[error("the {0} policy lacks its settings")]
    NoSettings(PolicyType),
    #[error("the policy has no valid bufferSize")]
    NoBufferSize,
    #[error("the Fleet's template has no counter or list {0:?}")]
    NoSuchKey(String),
    #[error("a new server adds no room in {0:?}")]
    NoRoom(String),
}

/// The policies that apply at `now`, in the order to try them, each with the name to report it by.
pub fn applicable(policy: &Policy, now: Timestamp) -> Vec<(String, &BasicPolicy)> {
    fn in_force(single: &SinglePolicy, now: Timestamp) -> Option<&BasicPolicy> {
        match single.basic.kind {
            PolicyType::Schedule => single
                .schedule
                .as_ref()
                .filter(|schedule| schedule.is_active(now))
                .map(|schedule| &schedule.policy),
            _ => Some(&single.basic),
        }
    }
    let kind = policy.single.basic.kind;
    if kind != PolicyType::Chain {
        return in_force(&policy.single, now)
            .map(|basic| (kind.to_string(), basic))
            .into_iter()
            .collect();
    }
    let entries = policy.chain.iter().map(|entry| {
        (
            format!("Chain:{}:{}", entry.id, entry.policy.basic.kind),
            &entry.policy,
        )
    });
    entries
        .filter_map(|(name, single)| Some((name, in_force(single, now)?)))
        .collect()
}

/// A Buffer policy that has been parsed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Buffer {
    pub size: Amount,
    pub min_replicas: u32,
    pub max_replicas: u32,
}

impl Buffer {
    pub fn parse(policy: &BufferPolicy) -> Result<Self, PolicyError> {
        let size = Amount::parse(&policy.buffer_size).ok_or(PolicyError::NoBufferSize)?;
        Ok(Self {
            size,
            min_replicas: policy.min_replicas,
            max_replicas: policy.max_replicas,
        })
    }

    /// Reserved servers count as buffer, and requests that wait as servers in use.
    pub fn sizing(&self, demand: &Demand) -> Sizing {
        let taken = demand.allocated + demand.waiting;
        let wanted = match self.size {
            Amount::Count(size) => taken.saturating_add(size),
            Amount::Percent(percent) => taken.saturating_mul(100).div_ceil(100 - percent),
        };
        let wanted = wanted.max(taken + demand.forecast);
        let replicas = wanted.max(self.min_replicas).min(self.max_replicas);
        Sizing::new(replicas.into(), replicas != wanted).unless_asleep(demand)
    }
}

pub fn keep_buffer(policy: &BufferPolicy, demand: &Demand) -> Result<Sizing, PolicyError> {
    Ok(Buffer::parse(policy)?.sizing(demand))
}

/// Applies the Fleet's sleep to the answer of any policy but a Buffer, which has done so itself.
pub fn with_sleep(sizing: Sizing, demand: &Demand, can_sleep: bool) -> Sizing {
    // A policy that thinks in shares of the Fleet would never get it off 0.
    Sizing {
        replicas: sizing.replicas.max(can_sleep.into()),
        ..sizing
    }
    .unless_asleep(demand)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
    use serde_json::{from_value, json};

    use super::*;
    use crate::fixtures::at;

    #[test]
    fn the_buffer_is_added_and_then_clamped() {
        let size = |buffer_size: &IntOrString, allocated| {
            let policy = BufferPolicy {
                buffer_size: buffer_size.clone(),
                min_replicas: 4,
                max_replicas: 20,
            };
            keep_buffer(
                &policy,
                &Demand {
                    allocated,
                    ..Demand::default()
                },
            )
            .map(|sizing| (sizing.replicas, sizing.limited))
            .unwrap()
        };
        let (three, third) = (IntOrString::Int(3), IntOrString::String("30%".into()));
        assert_eq!(
            [0, 1, 17, 18].map(|allocated| size(&three, allocated)),
            [(4, true), (4, false), (20, false), (20, true)]
        );
        assert_eq!(
            [0, 7, 8].map(|allocated| size(&third, allocated)),
            [(4, true), (10, false), (12, false)]
        );
    }

    #[test]
    fn a_chain_skips_a_schedule_that_is_not_active() {
        let launch =
            json!({"between": {"start": "1970-01-01T00:01:00Z"}, "policy": {"type": "Webhook"}});
        let chain = json!([{"id": "launch", "type": "Schedule", "schedule": launch}, {"id": "usual", "type": "Buffer"}]);
        let policy = from_value(json!({"type": "Chain", "chain": chain})).unwrap();
        let names = |second| {
            applicable(&policy, at(second))
                .iter()
                .map(|(name, basic)| format!("{name} {}", basic.kind))
                .collect::<Vec<_>>()
        };
        assert_eq!(names(0), ["Chain:usual:Buffer Buffer"]);
        assert_eq!(
            names(60),
            ["Chain:launch:Schedule Webhook", "Chain:usual:Buffer Buffer"]
        );
    }
}
