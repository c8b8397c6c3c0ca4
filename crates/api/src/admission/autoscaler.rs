//! FleetAutoscaler defaults and rules.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::{Review, Rules, fleet::check_amount};
use crate::{
    Amount, BasicPolicy, Between, Endpoint, FleetAutoscaler, Policy, PolicyType, SinglePolicy,
    options,
    problem::{Path, Problem},
    schedule::Periods,
    syntax,
};

impl Rules for FleetAutoscaler {
    fn admit(&mut self, _: Option<&Self>, review: &mut Review<'_>) {
        let seconds = self.spec.interval().as_secs();
        self.spec
            .sync
            .get_or_insert_default()
            .fixed_interval
            .seconds = seconds as u32;

        let name = &self.spec.fleet_name;
        review.require(syntax::is_dns_name(name), || {
            Path::new("spec.fleetName").invalid(name, syntax::DNS_NAME_RULE)
        });
        check_policy(&self.spec.policy, &Path::new("spec.policy"), review);
        review.require(
            options::FORECAST.of(&self.metadata) != Some(true) || has_buffer(&self.spec.policy),
            || {
                Path::new("metadata.annotations").invalid(
                    options::FORECAST.key(),
                    "has no effect without a Buffer policy",
                )
            },
        );
    }
}

fn has_buffer(policy: &Policy) -> bool {
    let mut singles = policy
        .chain
        .iter()
        .map(|entry| &entry.policy)
        .chain([&policy.single]);
    singles.any(|single| {
        single
            .schedule
            .as_ref()
            .map_or(&single.basic, |schedule| &schedule.policy)
            .kind
            == PolicyType::Buffer
    })
}

fn check_policy(policy: &Policy, path: &Path, review: &mut Review<'_>) {
    if policy.single.basic.kind != PolicyType::Chain {
        return check_single(&policy.single, path, review);
    }
    let path = path.field("chain");
    review.require(!policy.chain.is_empty(), || {
        path.required("a Chain policy needs at least one entry")
    });
    let mut ids = BTreeSet::new();
    for (index, entry) in policy.chain.iter().enumerate() {
        let path = path.index(index);
        review.require(ids.insert(&entry.id), || {
            path.field("id")
                .invalid(&entry.id, "id of chain entry must be unique")
        });
        check_single(&entry.policy, &path, review);
    }
}

fn check_single(policy: &SinglePolicy, path: &Path, review: &mut Review<'_>) {
    if policy.basic.kind != PolicyType::Schedule {
        check_basic(&policy.basic, path, review);
    } else if let Some((schedule, path)) = settings(&policy.schedule, path, "schedule", review) {
        let Between { start, end } = &schedule.between;
        review.require(start.is_none() || end.is_none() || start <= end, || {
            path.field("between.end")
                .invalid(end, "must not be before start")
        });
        review
            .findings
            .problems
            .extend(Periods::parse(&schedule.active_period, &path.field("activePeriod")).err());
        let before = review.findings.problems.len();
        check_basic(&schedule.policy, &path.field("policy"), review);
        // Agones does not look at the bounds here, so manifests that it takes have odd ones.
        let is_bound = |problem: &mut Problem| {
            ["Replicas", "Capacity"]
                .iter()
                .any(|end| problem.path.as_str().ends_with(end))
        };
        let odd = review.findings.problems.extract_if(before.., is_bound);
        review
            .findings
            .warnings
            .extend(odd.map(|problem| problem.to_string()));
    }
}

fn check_basic(policy: &BasicPolicy, path: &Path, review: &mut Review<'_>) {
    match policy.kind {
        PolicyType::Buffer => {
            if let Some((buffer, path)) = settings(&policy.buffer, path, "buffer", review) {
                let bounds = [
                    ("minReplicas", buffer.min_replicas.into()),
                    ("maxReplicas", buffer.max_replicas.into()),
                ];
                check_buffer(&buffer.buffer_size, bounds, &path, review);
            }
        }
        PolicyType::Counter | PolicyType::List => {
            let (given, field) = if policy.kind == PolicyType::Counter {
                (&policy.counter, "counter")
            } else {
                (&policy.list, "list")
            };
            if let Some((room, path)) = settings(given, path, field, review) {
                let bounds = [
                    ("minCapacity", room.min_capacity),
                    ("maxCapacity", room.max_capacity),
                ];
                check_buffer(&room.buffer_size, bounds, &path, review);
            }
        }
        PolicyType::Webhook => {
            if let Some((endpoint, path)) = settings(&policy.webhook, path, "webhook", review) {
                check_endpoint(endpoint, &path, review);
            }
        }
        PolicyType::Wasm => {
            if let Some((wasm, path)) = settings(&policy.wasm, path, "wasm", review) {
                review.require(review.platform.features().wasm_autoscaler, || {
                    path.forbidden("feature WasmAutoscaler must be enabled")
                });
                let is_digest =
                    wasm.hash.len() == 64 && wasm.hash.bytes().all(|byte| byte.is_ascii_hexdigit());
                review.require(is_digest || wasm.hash.is_empty(), || {
                    path.field("hash")
                        .invalid(&wasm.hash, "must be 64 hexadecimal digits")
                });
                check_endpoint(&wasm.from.url, &path.field("from.url"), review);
            }
        }
        PolicyType::Schedule | PolicyType::Chain => {
            review.refuse(
                path.field("type")
                    .invalid(policy.kind, "cannot be nested here"),
            );
        }
    }
}

/// The settings that the policy's type calls for, and the path to them.
fn settings<'a, T>(
    given: &'a Option<T>,
    path: &Path,
    field: &str,
    review: &mut Review<'_>,
) -> Option<(&'a T, Path)> {
    let path = path.field(field);
    review.require(given.is_some(), || {
        path.required(format!("{field} policy config params are missing"))
    });
    Some((given.as_ref()?, path))
}

fn check_buffer(
    size: &IntOrString,
    bounds: [(&str, i64); 2],
    path: &Path,
    review: &mut Review<'_>,
) {
    let [(min_name, min), (max_name, max)] = bounds;
    let about_min = |rule: String| path.field(min_name).invalid(min, rule);
    review.require(min <= max, || {
        about_min(format!("must not be above {max_name} ({max})"))
    });
    match check_amount(size, &path.field("bufferSize"), review) {
        Some(Amount::Count(size)) => {
            let rule = format!("at least bufferSize ({size})");
            review.require(max >= size.into(), || {
                path.field(max_name).invalid(max, format!("must be {rule}"))
            });
            review.require(min == 0 || min >= size.into(), || {
                about_min(format!("must be 0 or {rule}"))
            });
        }
        // A percentage of nothing is nothing, so the Fleet could never start.
        Some(Amount::Percent(_)) => {
            review.require(min >= 1, || {
                about_min("must be at least 1 when bufferSize is a percentage".into())
            });
        }
        None => {}
    }
}

fn check_endpoint(endpoint: &Endpoint, path: &Path, review: &mut Review<'_>) {
    match (&endpoint.url, &endpoint.service) {
        (None, None) => review.refuse(path.required("give either a url or a service")),
        (Some(url), Some(_)) => review.refuse(
            path.field("url")
                .invalid(url, "give a url or a service, not both"),
        ),
        (Some(url), None) => review.require(
            url.starts_with("http://") || url.starts_with("https://"),
            || {
                path.field("url")
                    .invalid(url, "must be an http or https URL")
            },
        ),
        (None, Some(_)) => {}
    }
    if let Some(bundle) = &endpoint.ca_bundle {
        review.require(
            String::from_utf8_lossy(&bundle.0).contains("-----BEGIN CERTIFICATE-----"),
            || {
                path.field("caBundle")
                    .invalid(bundle, "must hold PEM certificates")
            },
        );
    }
}
