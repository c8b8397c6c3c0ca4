//! Keeps the API server and etcd from sharing cores with what is measured.

use anyhow::{Result, ensure};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::cluster::{self as test_cluster, components::Component};

pub struct Halves {
    kubernetes: CpuSet,
    rest: CpuSet,
}

impl Halves {
    /// From here on, this thread and all that it starts keep to the second half of its cores.
    pub fn divide() -> Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let cores: Vec<_> = (0..CpuSet::MAX_CPU)
            .filter(|core| allowed.is_set(*core))
            .collect();
        ensure!(cores.len() >= 2, "--apart needs at least two cores");
        let (mut kubernetes, mut rest) = (CpuSet::new(), allowed);
        for core in &cores[..cores.len() / 2] {
            kubernetes.set(*core);
            rest.unset(*core);
        }
        sched_setaffinity(None, &rest)?;
        Ok(Self { kubernetes, rest })
    }

    /// Restarts the API server and etcd on the first half.
    pub fn move_api(&self) -> Result<()> {
        Component::ApiServer.stop();
        Component::Etcd.stop();
        sched_setaffinity(None, &self.kubernetes)?;
        Component::Etcd.start()?;
        Component::ApiServer.start()?;
        sched_setaffinity(None, &self.rest)?;
        test_cluster::await_api()
    }
}
