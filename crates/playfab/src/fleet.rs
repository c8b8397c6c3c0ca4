//! What a build asks of its Fleet.

use fleetyard_api::{
    Amount, Fleet, FleetSpec, GameServerBuild, Meta, Scheduling, TemplateFingerprint,
};
use fleetyard_plan::{
    autoscale::Buffer, crash_budget::CrashBudget, policy::FleetPolicy, sizing::ScalingOptions,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

pub fn policy(build: &GameServerBuild) -> FleetPolicy {
    FleetPolicy {
        owner_uid: build.uid().into(),
        is_owner_leaving: build.is_deleting(),
        template: TemplateFingerprint::of(&build.server_template()),
        buffer: Buffer {
            size: Amount::Count(build.spec.standing_by),
            min_replicas: 0,
            max_replicas: build.spec.max,
        },
        scaling: ScalingOptions::of(&build.metadata),
        crash_budget: crash_budget(build),
        session_group: build.spec.build_id.clone(),
    }
}

pub fn crash_budget(build: &GameServerBuild) -> CrashBudget {
    CrashBudget {
        limit: build.spec.crashes_to_mark_unhealthy,
        counted: build.status.crashes_count,
        named: build.status.counted_crashes.clone(),
    }
}

/// It is Distributed, because Thundernetes adds no affinity, and scales down those not yet ready first.
pub fn new_fleet(build: &GameServerBuild, replicas: u32) -> Fleet {
    let template = build.server_template();
    let metadata = ObjectMeta {
        name: build.metadata.name.clone(),
        namespace: build.metadata.namespace.clone(),
        labels: template.metadata.labels.clone(),
        owner_references: Some(vec![build.as_controller()]),
        ..ObjectMeta::default()
    };
    let spec = FleetSpec {
        replicas,
        scheduling: Some(Scheduling::Distributed),
        template,
        ..FleetSpec::default()
    };
    Fleet {
        metadata,
        spec,
        ..Fleet::default()
    }
}

#[cfg(test)]
mod tests {
    use fleetyard_plan::demand::Demand;

    use super::*;

    #[test]
    fn active_servers_add_to_the_idle_ones_up_to_max() {
        for (standing_by, max, replicas) in [(3, 9, 5), (3, 4, 4), (0, 9, 2), (9, 1, 1), (0, 0, 0)]
        {
            let mut build = GameServerBuild::default();
            build.spec.standing_by = standing_by;
            build.spec.max = max;
            let demand = Demand {
                allocated: 2,
                ..Demand::default()
            };
            assert_eq!(policy(&build).buffer.sizing(&demand).replicas, replicas);
        }
    }
}
