//! One table of the kinds that Fleetyard serves. Discovery, CRDs, routing and the CLI all read it.

use std::sync::OnceLock;

use k8s_openapi::api::core::v1::{ConfigMap, Event, Namespace, Secret};
use serde_json::{Value, json};

use crate::{
    AccessKey, Fleet, FleetAutoscaler, GameServer, GameServerAllocation,
    GameServerAllocationPolicy, GameServerBuild, GameServerSet, World,
    compiled_schema::CompiledSchema, schema,
};

/// In the order in which manifests are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Namespace,
    Secret,
    ConfigMap,
    Key,
    GameServer,
    GameServerSet,
    Fleet,
    FleetAutoscaler,
    GameServerBuild,
    World,
    GameServerAllocationPolicy,
    GameServerAllocation,
    Event,
}

/// A column of `kubectl get`.
pub struct Column {
    pub name: &'static str,
    /// An OpenAPI type, or `date` for an age.
    pub format: &'static str,
    /// A JSONPath of fields and `[n]` indexes.
    pub path: &'static str,
}

/// Where the scale subresource finds its two numbers.
pub struct Scale {
    pub spec: &'static str,
    pub status: &'static str,
}

pub struct Facts {
    pub name: &'static str,
    pub group: &'static str,
    pub version: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
    pub short_names: &'static [&'static str],
    pub has_status_subresource: bool,
    pub scale: Option<Scale>,
    pub columns: &'static [Column],
    schema: fn() -> Value,
}

impl Facts {
    const fn of<K: k8s_openapi::Resource + schemars::JsonSchema>(
        short_names: &'static [&'static str],
    ) -> Self {
        Self {
            name: K::KIND,
            group: K::GROUP,
            version: K::VERSION,
            api_version: K::API_VERSION,
            plural: K::URL_PATH_SEGMENT,
            short_names,
            has_status_subresource: false,
            scale: None,
            columns: &[AGE],
            schema: schema::generate::<K>,
        }
    }

    const fn replicated(self) -> Self {
        let scale = Scale {
            spec: "replicas",
            status: "replicas",
        };
        Self {
            has_status_subresource: true,
            scale: Some(scale),
            columns: REPLICA_COLUMNS,
            ..self
        }
    }
}

const fn column(name: &'static str, format: &'static str, path: &'static str) -> Column {
    Column { name, format, path }
}

const AGE: Column = column("Age", "date", ".metadata.creationTimestamp");

const SERVER_COLUMNS: &[Column] = &[
    column("State", "string", ".status.state"),
    column("Address", "string", ".status.address"),
    column("Port", "string", ".status.ports[0].port"),
    column("Node", "string", ".status.nodeName"),
    AGE,
];

const REPLICA_COLUMNS: &[Column] = &[
    column("Scheduling", "string", ".spec.scheduling"),
    column("Desired", "integer", ".spec.replicas"),
    column("Current", "integer", ".status.replicas"),
    column("Allocated", "integer", ".status.allocatedReplicas"),
    column("Ready", "integer", ".status.readyReplicas"),
    AGE,
];

const BUILD_COLUMNS: &[Column] = &[
    column("StandBy", "string", ".status.currentStandingByReadyDesired"),
    column("Active", "string", ".status.currentActive"),
    column("Crashes", "string", ".status.crashesCount"),
    column("Health", "string", ".status.health"),
];
const KEY_COLUMNS: &[Column] = &[
    column("Role", "string", ".spec.role"),
    column("Expires", "string", ".spec.expires"),
    AGE,
];

const WORLD_COLUMNS: &[Column] = &[
    column("Fleet", "string", ".spec.fleet"),
    column("State", "string", ".status.state"),
    column("Address", "string", ".status.address"),
    column("Port", "string", ".status.ports[0].port"),
    AGE,
    column("Message", "string", ".status.message"),
];

const EVENT_COLUMNS: &[Column] = &[
    column("Last Seen", "date", ".lastTimestamp"),
    column("Type", "string", ".type"),
    column("Reason", "string", ".reason"),
    column("Object", "string", ".involvedObject.name"),
    column("Message", "string", ".message"),
];

impl Kind {
    pub const ALL: [Self; 13] = [
        Self::Namespace,
        Self::Secret,
        Self::ConfigMap,
        Self::Key,
        Self::GameServer,
        Self::GameServerSet,
        Self::Fleet,
        Self::FleetAutoscaler,
        Self::GameServerBuild,
        Self::World,
        Self::GameServerAllocationPolicy,
        Self::GameServerAllocation,
        Self::Event,
    ];

    pub const fn facts(self) -> &'static Facts {
        match self {
            Self::Namespace => &const { Facts::of::<Namespace>(&["ns"]) },
            Self::Secret => &const { Facts::of::<Secret>(&[]) },
            Self::ConfigMap => &const { Facts::of::<ConfigMap>(&["cm"]) },
            Self::Key => {
                &const {
                    Facts {
                        columns: KEY_COLUMNS,
                        ..Facts::of::<AccessKey>(&[])
                    }
                }
            }
            Self::GameServer => {
                &const {
                    let scale = Scale {
                        spec: "immutableReplicas",
                        status: "immutableReplicas",
                    };
                    Facts {
                        scale: Some(scale),
                        columns: SERVER_COLUMNS,
                        ..Facts::of::<GameServer>(&["gs"])
                    }
                }
            }
            Self::GameServerSet => {
                &const { Facts::of::<GameServerSet>(&["gss", "gsset"]).replicated() }
            }
            Self::Fleet => &const { Facts::of::<Fleet>(&["flt"]).replicated() },
            Self::FleetAutoscaler => {
                &const {
                    Facts {
                        has_status_subresource: true,
                        ..Facts::of::<FleetAutoscaler>(&["fas"])
                    }
                }
            }
            Self::GameServerBuild => {
                &const {
                    let scale = Some(Scale {
                        spec: "standingBy",
                        status: "currentStandingBy",
                    });
                    Facts {
                        has_status_subresource: true,
                        scale,
                        columns: BUILD_COLUMNS,
                        ..Facts::of::<GameServerBuild>(&["gsb"])
                    }
                }
            }
            Self::World => {
                &const {
                    Facts {
                        has_status_subresource: true,
                        columns: WORLD_COLUMNS,
                        ..Facts::of::<World>(&[])
                    }
                }
            }
            Self::GameServerAllocationPolicy => {
                &const { Facts::of::<GameServerAllocationPolicy>(&["gsap"]) }
            }
            Self::GameServerAllocation => &const { Facts::of::<GameServerAllocation>(&["gsa"]) },
            Self::Event => {
                &const {
                    Facts {
                        columns: EVENT_COLUMNS,
                        ..Facts::of::<Event>(&["ev"])
                    }
                }
            }
        }
    }

    pub fn find(api_version: &str, name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.facts().api_version == api_version && kind.facts().name == name)
    }

    /// The kind that a person means by `gs`, `Fleet` or `fleets.agones.dev`.
    pub fn from_word(word: &str) -> Option<Self> {
        let word = word.to_lowercase();
        if matches!(word.as_str(), "build" | "builds") {
            return Some(Self::GameServerBuild);
        }
        Self::ALL.into_iter().find(|kind| {
            let facts = kind.facts();
            let bare = word
                .strip_suffix(facts.group)
                .and_then(|rest| rest.strip_suffix('.'))
                .unwrap_or(&word);
            bare == facts.plural || bare == kind.singular() || facts.short_names.contains(&bare)
        })
    }

    pub fn singular(self) -> String {
        self.facts().name.to_lowercase()
    }

    pub fn is_namespaced(self) -> bool {
        self != Self::Namespace
    }

    /// Whether Kubernetes itself defines the kind.
    pub fn is_built_in(self) -> bool {
        self.facts().group.is_empty()
    }

    /// Whether objects are kept, as opposed to only answered.
    pub fn is_stored(self) -> bool {
        self != Self::GameServerAllocation
    }

    /// `fleets.agones.dev`, as Kubernetes names a resource.
    pub fn resource(self) -> String {
        self.qualify(self.facts().plural)
    }

    pub fn qualify(self, word: &str) -> String {
        if self.is_built_in() {
            word.into()
        } else {
            format!("{word}.{}", self.facts().group)
        }
    }

    /// Returns the path of the kind's API group, such as `/api/v1` or `/apis/agones.dev/v1`.
    pub fn api_path(self) -> String {
        format!(
            "/{}/{}",
            if self.is_built_in() { "api" } else { "apis" },
            self.facts().api_version
        )
    }

    /// The collection in one namespace, or across all.
    pub fn collection_path(self, namespace: Option<&str>) -> String {
        match namespace.filter(|_| self.is_namespaced()) {
            Some(namespace) => format!(
                "{}/namespaces/{namespace}/{}",
                self.api_path(),
                self.facts().plural
            ),
            None => format!("{}/{}", self.api_path(), self.facts().plural),
        }
    }

    pub fn object_path(self, namespace: &str, name: &str) -> String {
        format!("{}/{name}", self.collection_path(Some(namespace)))
    }

    /// The structural OpenAPI schema of a whole object.
    pub fn schema(self) -> &'static Value {
        static SCHEMAS: [OnceLock<Value>; Kind::ALL.len()] =
            [const { OnceLock::new() }; Kind::ALL.len()];
        SCHEMAS[self as usize].get_or_init(self.facts().schema)
    }

    /// The same schema, for checking objects against.
    pub fn compiled_schema(self) -> &'static CompiledSchema {
        static COMPILED: [OnceLock<CompiledSchema>; Kind::ALL.len()] =
            [const { OnceLock::new() }; Kind::ALL.len()];
        COMPILED[self as usize].get_or_init(|| CompiledSchema::new(&(self.facts().schema)()))
    }
}

/// The discovery document of one API group and version.
pub fn resource_list(api_version: &str) -> Value {
    const STORED: &[&str] = &[
        "create",
        "delete",
        "deletecollection",
        "get",
        "list",
        "patch",
        "update",
        "watch",
    ];
    const SUBRESOURCE: &[&str] = &["get", "patch", "update"];

    let mut resources = Vec::new();
    for kind in Kind::ALL
        .into_iter()
        .filter(|kind| kind.facts().api_version == api_version)
    {
        let Facts {
            name,
            plural,
            short_names,
            ..
        } = kind.facts();
        resources.push(json!({
            "name": plural, "singularName": kind.singular(), "shortNames": short_names, "kind": name,
            "namespaced": kind.is_namespaced(), "verbs": if kind.is_stored() { STORED } else { &["create"] },
        }));
        if kind.facts().has_status_subresource {
            resources.push(json!({
                "name": format!("{plural}/status"), "singularName": "", "kind": name,
                "namespaced": true, "verbs": SUBRESOURCE,
            }));
        }
        if kind.facts().scale.is_some() {
            resources.push(json!({
                "name": format!("{plural}/scale"), "singularName": "", "kind": "Scale",
                "group": "autoscaling", "version": "v1", "namespaced": true, "verbs": SUBRESOURCE,
            }));
        }
    }
    json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": resources})
}
