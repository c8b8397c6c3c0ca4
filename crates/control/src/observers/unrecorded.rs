//! What has yet to be written to a Fleet's records.

use fleetyard_api::{
    Fleet,
    records::{Failures, Templates},
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

#[derive(Default)]
pub struct Unrecorded {
    pub failures: Failures,
    pub templates: Templates,
    /// Whether ConfigMaps may still hold what belongs in FleetRecords.
    pub may_be_exposed: bool,
}

impl Unrecorded {
    pub fn note_template(&mut self, fleet: &Fleet, now: Timestamp) {
        self.templates.add(&fleet.spec.template, Time(now));
    }

    pub fn add_failures_to(&self, failures: &mut Failures) {
        self.failures
            .0
            .iter()
            .for_each(|failure| failures.add(failure.clone()));
    }

    pub fn add_templates_to(&self, templates: &mut Templates) {
        for edition in &self.templates.0 {
            templates.add(&edition.template, edition.since.clone());
        }
    }
}
