//! CPU and memory requests, counted against the machine as a kubelet counts them.

use std::{ops::Add, str::FromStr};

use fleetyard_api::{GameServerSpec, quantity};
use k8s_openapi::api::core::v1::Container;
use serde::{Deserialize, Serialize};

use crate::spec::has_image;

/// A Kubernetes quantity that is not negative, in billionths.
#[derive(Clone, Copy)]
pub struct Quantity(u128);

#[derive(Debug, thiserror::Error)]
#[error("expected a quantity, such as 4, 3500m or 16Gi")]
pub struct NoQuantity;

impl FromStr for Quantity {
    type Err = NoQuantity;

    fn from_str(text: &str) -> Result<Self, NoQuantity> {
        quantity::nanos(text)
            .and_then(|nanos| nanos.try_into().ok())
            .map(Self)
            .ok_or(NoQuantity)
    }
}

impl Quantity {
    fn in_units_of(self, nanos: u128) -> u64 {
        self.0.div_ceil(nanos).try_into().unwrap_or(u64::MAX)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    millicores: u64,
    bytes: u64,
}

impl Resources {
    /// All that the machine has of whichever is not given.
    pub fn of_machine(cpu: Option<Quantity>, memory: Option<Quantity>) -> Self {
        let (cores, system) = (
            std::thread::available_parallelism().map_or(1, usize::from),
            rustix::system::sysinfo(),
        );
        let whole = Self {
            millicores: cores as u64 * 1000,
            bytes: system.totalram * u64::from(system.mem_unit),
        };
        whole.with(cpu, memory)
    }

    /// The most that the server's containers request at one time.
    pub(crate) fn requested_by(spec: &GameServerSpec) -> Self {
        if let Some((_, game)) = spec.game_container().filter(|(_, game)| !has_image(game)) {
            return Self::of_container(game);
        }
        let (mut lasting, mut peak) = (Self::default(), Self::default());
        for container in spec
            .template
            .spec
            .iter()
            .flat_map(|pod| pod.init_containers.iter().flatten())
        {
            let with_it = lasting + Self::of_container(container);
            peak = peak.max(with_it);
            if container.restart_policy.as_deref() == Some("Always") {
                lasting = with_it;
            }
        }
        peak.max(
            spec.containers()
                .iter()
                .map(Self::of_container)
                .fold(lasting, Add::add),
        )
    }

    /// What is short, if these requests do not fit in `total` beside those that are `taken`.
    pub(crate) fn shortage(self, taken: Self, total: Self) -> Option<String> {
        let (all, mebibytes) = (self + taken, |bytes: u64| bytes.div_ceil(1 << 20));
        if self.bytes > 0 && all.bytes > total.bytes {
            let (wanted, total) = (mebibytes(self.bytes), mebibytes(total.bytes));
            Some(format!(
                "insufficient memory: it requests {wanted}Mi, which is more than is left of the {total}Mi that servers may have (--allocatable-memory)"
            ))
        } else if self.millicores > 0 && all.millicores > total.millicores {
            let (wanted, total) = (self.millicores, total.millicores);
            Some(format!(
                "insufficient cpu: it requests {wanted}m, which is more than is left of the {total}m that servers may have (--allocatable-cpu)"
            ))
        } else {
            None
        }
    }

    /// A limit stands in for a request that is not given.
    fn of_container(container: &Container) -> Self {
        let request = |name: &str| {
            let resources = container.resources.as_ref()?;
            [&resources.requests, &resources.limits]
                .into_iter()
                .find_map(|side| side.as_ref()?.get(name))?
                .0
                .parse()
                .ok()
        };
        Self::default().with(request("cpu"), request("memory"))
    }

    fn with(self, cpu: Option<Quantity>, memory: Option<Quantity>) -> Self {
        Self {
            millicores: cpu.map_or(self.millicores, |cpu| cpu.in_units_of(1_000_000)),
            bytes: memory.map_or(self.bytes, |memory| memory.in_units_of(1_000_000_000)),
        }
    }

    fn max(self, other: Self) -> Self {
        Self {
            millicores: self.millicores.max(other.millicores),
            bytes: self.bytes.max(other.bytes),
        }
    }
}

impl Add for Resources {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            millicores: self.millicores.saturating_add(other.millicores),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_requests_the_most_that_it_needs_at_one_time() {
        let pod = json!({
            "initContainers": [
                {"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "100m", "memory": "1Ki"}}},
                {"name": "unpack", "resources": {"requests": {"cpu": "2"}}},
            ],
            "containers": [{"name": "game", "image": "game", "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "4", "memory": "2Ki"}}}],
        });
        let spec = serde_json::from_value(json!({"template": {"spec": pod}})).unwrap();
        assert_eq!(
            Resources::requested_by(&spec),
            Resources {
                millicores: 2100,
                bytes: 3072
            }
        );
    }
}
