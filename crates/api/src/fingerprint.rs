//! Compares templates by what they mean, so that a change of spelling starts no rollout.

use data_encoding::HEXLOWER;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use crate::{Template, defaults::default_spec, quantity};

/// Fields in which `false`, `0` or an empty value differs from leaving the field out.
const ZERO_IS_A_CHOICE: &[&str] = &[
    "allowPrivilegeEscalation",
    "automountServiceAccountToken",
    "defaultMode",
    "enableServiceLinks",
    "fsGroup",
    "hostUsers",
    "labelSelector",
    "mode",
    "namespaceSelector",
    "players",
    "runAsGroup",
    "runAsNonRoot",
    "runAsUser",
    "storageClassName",
    "terminationGracePeriodSeconds",
    "tolerationSeconds",
];

/// Maps whose keys the user chooses, so that every entry counts.
const FREE_MAPS: &[&str] = &[
    "annotations",
    "counters",
    "labels",
    "lists",
    "matchLabels",
    "nodeSelector",
];
const QUANTITY_MAPS: &[&str] = &["limits", "overhead", "requests"];
const QUANTITIES: &[&str] = &["divisor", "sizeLimit"];

/// Equal for two templates exactly when they would make the same servers.
///
/// A Fleet's status stores it. If it changed between releases, an upgrade would end every hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateFingerprint(String);

impl TemplateFingerprint {
    pub fn of(template: &Template) -> Self {
        let mut template = template.clone();
        default_spec(&mut template.spec);
        let mut value = json!(template);
        simplify("", &mut value);
        Self::of_value(&value)
    }

    /// Equal for two templates whose games have the same image and command.
    pub fn of_program(template: &Template) -> Self {
        let game = template.spec.game_container().map(|(_, game)| game);
        Self::of_value(&json!(game.map(|game| (&game.image, &game.command))))
    }

    fn of_value(value: &Value) -> Self {
        let hash = digest(&SHA256, value.to_string().as_bytes());
        Self(HEXLOWER.encode(&hash.as_ref()[..12]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Rewrites the `field`'s value canonically, and returns whether it says anything.
fn simplify(field: &str, value: &mut Value) -> bool {
    if QUANTITIES.contains(&field) {
        by_value(value);
        return *value != "0";
    }
    let says_something = match value {
        Value::Object(entries) => {
            if QUANTITY_MAPS.contains(&field) {
                entries.values_mut().for_each(by_value);
            } else if !FREE_MAPS.contains(&field) {
                entries.retain(|name, value| simplify(name, value));
            }
            !entries.is_empty()
        }
        Value::Array(items) => {
            for item in items.iter_mut() {
                simplify("", item);
            }
            !items.is_empty()
        }
        Value::String(text) => !text.is_empty(),
        Value::Number(number) => number.as_i64() != Some(0),
        Value::Bool(flag) => *flag,
        Value::Null => return false,
    };
    says_something || ZERO_IS_A_CHOICE.contains(&field)
}

fn by_value(quantity: &mut Value) {
    if let Some(nanos) = quantity.as_str().and_then(quantity::nanos) {
        *quantity = nanos.to_string().into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fingerprint(spec: &str, pod: &str, container: &str) -> TemplateFingerprint {
        let yaml = format!(
            "spec: {{{spec} template: {{spec: {{{pod} containers: [{{name: game, {container}}}]}}}}}}"
        );
        TemplateFingerprint::of(&serde_saphyr::from_str(&yaml).unwrap())
    }

    #[test]
    fn it_is_the_same_in_every_release() {
        assert_eq!(
            fingerprint("ports: [{containerPort: 7654}],", "", "image: game").as_str(),
            "d969d7391eea41ffa92ba05a"
        );
    }

    #[test]
    fn spelling_does_not_matter() {
        assert_eq!(
            fingerprint("", "", "resources: {limits: {cpu: 1000m, memory: 1Gi}}"),
            fingerprint(
                "container: game, health: {periodSeconds: 5}, ports: [],",
                "hostNetwork: false, securityContext: {}, nodeSelector: {},",
                "args: [], workingDir: '', resources: {limits: {cpu: 1, memory: 1024Mi}, requests: {}}"
            ),
        );
    }

    #[test]
    fn a_zero_that_is_a_choice_matters() {
        let plain = fingerprint("", "", "");
        assert_ne!(
            plain,
            fingerprint("", "automountServiceAccountToken: false,", "")
        );
        assert_ne!(plain, fingerprint("", "nodeSelector: {gpu: ''},", ""));
        assert_ne!(
            plain,
            fingerprint("counters: {rooms: {capacity: 0}},", "", "")
        );
        assert_ne!(
            plain,
            fingerprint("", "", "securityContext: {runAsUser: 0}")
        );
        assert_ne!(plain, fingerprint("", "", "args: ['']"));
        assert_ne!(
            plain,
            fingerprint("", "", "resources: {requests: {cpu: 0}}")
        );
    }
}
