//! Labels, annotations and finalizers that clients know by name.

/// The Agones release whose behaviour is reproduced.
pub const AGONES_VERSION: &str = "1.60.0";

pub const FINALIZER: &str = "agones.dev/controller";
/// What older Agones releases used in place of [`FINALIZER`].
pub const LEGACY_FINALIZER: &str = "agones.dev";

/// Kubernetes puts this on an object that is deleted without its dependents.
pub const ORPHAN_FINALIZER: &str = "orphan";
/// It keeps a Fleet with `drain-on-delete` until its matches have ended.
pub const DRAIN_FINALIZER: &str = "fleetyard.dev/drain";
/// It keeps the garbage collector from the sets of such a Fleet, which a deletion in the foreground would take at once.
pub const DRAINS_LABEL: &str = "fleetyard.dev/drains";
/// On a set, the restart of its Fleet after which it was made.
pub const AFTER_RESTART: &str = "fleetyard.dev/after-restart";

/// It keeps a World, and a world's Pod, until the game is known to have stopped.
pub const WORLD_FINALIZER: &str = "fleetyard.dev/world";
/// This is on a world's servers, its matches and its claim.
pub const WORLD_LABEL: &str = "fleetyard.dev/world";
/// The [`crate::WorldBuild`] of a world's server, as JSON.
pub const WORLD_BUILD: &str = "fleetyard.dev/world-build";
/// When a world's server will be stopped, so that the game can warn its players.
pub const STOPS_AT: &str = "fleetyard.dev/stops-at";
/// A Pod's sidecar sets this to `true` while another process has the world's data locked.
pub const DATA_IN_USE: &str = "agones.dev/sdk-world-data-in-use";
pub const WORLD_DIR_VARIABLE: &str = "FLEETYARD_WORLD_DIR";

pub const FLEET_LABEL: &str = "agones.dev/fleet";
pub const SET_LABEL: &str = "agones.dev/gameserverset";

pub const DEV_ADDRESS: &str = "agones.dev/dev-address";
pub const ERRORED_AT: &str = "agones.dev/errored-at";
/// Differs for every allocation, so it also tells allocations apart.
pub const LAST_ALLOCATED: &str = "agones.dev/last-allocated";
/// The container in which a game that can restart in place got ready.
pub const READY_CONTAINER_ID: &str = "agones.dev/ready-container-id";
pub const SDK_VERSION: &str = "agones.dev/sdk-version";
pub const AGONES_PREFIX: &str = "agones.dev/";
/// Prefix of the labels and annotations that a game sets.
pub const SDK_PREFIX: &str = "agones.dev/sdk-";

/// Why a server became Unhealthy, Error or Shutdown, as a sentence.
pub const REASON: &str = "fleetyard.dev/reason";
/// The same as a [`crate::Cause`], if it was the controller that ended it.
pub const CAUSE: &str = "fleetyard.dev/cause";
/// The game's exit code, or 128 plus the signal that ended it.
pub const EXIT_CODE: &str = "fleetyard.dev/exit-code";

/// The state that a failed server was in before. Only such a server leaves a record.
pub const LAST_STATE: &str = "fleetyard.dev/last-state";
/// Digests of the ids of the requests that the server has served in this match, oldest first.
pub const SERVED_REQUESTS: &str = "fleetyard.dev/served-requests";
/// How long the game has to confirm its last allocation, if that asked for it.
pub const CONFIRM_WITHIN: &str = "fleetyard.dev/confirm-within";
/// Differs for each write of a game's counter and list changes, so that none is stored twice.
pub const COUNTS_WRITE_ID: &str = "fleetyard.dev/tally-mark";
/// The counters and lists in which that write did not fit.
pub const COUNTS_CUT: &str = "fleetyard.dev/tally-cut";
/// A new leader writes this to one server, and so learns when its watch has caught up.
pub const ECHO: &str = "fleetyard.dev/echo";
/// How the release 23ae877 stored [`crate::Cause::Lost`].
pub const LOST: &str = "fleetyard.dev/lost";
/// On a running server whose set a restored store does not have. It goes once it is no longer in use.
pub const STRANDED: &str = "fleetyard.dev/stranded";
/// Since when the node of a server in use has been known to be going.
pub const NODE_DRAINING: &str = "fleetyard.dev/node-draining";
/// A label that no server has. A request that selects it only looks up its id.
pub const NO_SERVER: &str = "fleetyard.dev/no-server";
/// When a GSDK game first reported these states.
pub const INITIALIZING_SINCE: &str = "fleetyard.dev/initializing-since";
pub const STANDING_BY_SINCE: &str = "fleetyard.dev/standing-by-since";
/// Every container port of a build's server, as JSON.
pub const BUILD_PORTS: &str = "fleetyard.dev/build-ports";

/// The [`crate::matches::Terms`] of the server's match, as JSON.
pub const MATCH: &str = "fleetyard.dev/match";
/// What the game has reported of that match, as JSON.
pub const MATCH_PROGRESS: &str = "fleetyard.dev/match-progress";
/// The earlier matches of a server that is reused, until history has them.
pub const ENDED_MATCHES: &str = "fleetyard.dev/ended-matches";
/// Since when nothing has been left of a server but an ending that history has yet to store.
pub const AWAITS_HISTORY: &str = "fleetyard.dev/awaits-history";
/// These hold payloads and results, so no allocation's answer shows them.
pub const MATCH_CONTENTS: [&str; 3] = [MATCH, MATCH_PROGRESS, ENDED_MATCHES];

/// How many times the game has been restarted in place, and when that last was. The controller writes these.
pub const RUN: &str = "fleetyard.dev/run";
pub const RUN_BEGAN: &str = "fleetyard.dev/run-began";
/// When the present run's match ended, and then, once its processes are gone, the game's exit code. The sidecar writes these.
pub const RUN_ENDED: &str = "fleetyard.dev/run-ended";
pub const RUN_GONE: &str = "fleetyard.dev/run-gone";

/// What a sidecar writes besides the game's own annotations. The chart's admission policy lists them too.
pub const SIDECAR_ANNOTATIONS: &[&str] = &[
    LAST_ALLOCATED,
    REASON,
    LAST_STATE,
    COUNTS_WRITE_ID,
    COUNTS_CUT,
    INITIALIZING_SINCE,
    STANDING_BY_SINCE,
    RUN_ENDED,
    RUN_GONE,
    // It removes the terms when the match is over, and tells them to a store that was restored.
    MATCH,
    MATCH_PROGRESS,
    ENDED_MATCHES,
];

pub(crate) const SESSION_ID: &str = "fleetyard.dev/session-id";

/// What a repeated request finds its match by. A sidecar removes these when the match is over, and cannot set them.
pub const MATCH_IDENTITIES: [&str; 2] = [SERVED_REQUESTS, SESSION_ID];

pub const OWN_PREFIX: &str = "fleetyard.dev/";
/// What Fleetyard itself writes under [`OWN_PREFIX`]. What users write there is in [`crate::options`].
pub const RECORDS: &[&str] = &[
    RUN,
    RUN_BEGAN,
    RUN_ENDED,
    RUN_GONE,
    REASON,
    CAUSE,
    EXIT_CODE,
    LAST_STATE,
    SERVED_REQUESTS,
    CONFIRM_WITHIN,
    ECHO,
    LOST,
    STRANDED,
    NODE_DRAINING,
    COUNTS_WRITE_ID,
    COUNTS_CUT,
    INITIALIZING_SINCE,
    STANDING_BY_SINCE,
    BUILD_PORTS,
    MATCH,
    MATCH_PROGRESS,
    ENDED_MATCHES,
    AWAITS_HISTORY,
    AFTER_RESTART,
    WORLD_BUILD,
    STOPS_AT,
];

pub const BUILD_ID_LABEL: &str = "BuildID";
pub const BUILD_NAME_LABEL: &str = "BuildName";
/// The list that holds the players whom a GSDK game reports.
pub const PLAYERS_LIST: &str = "players";

/// What a game passes to SetAnnotation to say that it has loaded its match, and to report the result.
pub const LOADED_KEY: &str = "loaded";
pub const RESULT_KEY: &str = "result";

pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// The service account of a game Pod that names none, unless the chart was given another.
pub const SDK_ACCOUNT: &str = "agones-sdk";
pub const MAX_LIST_CAPACITY_VARIABLE: &str = "FLEETYARD_MAX_LIST_CAPACITY";
/// The address that a game on the machine's own network should listen on.
pub const BIND_VARIABLE: &str = "FLEETYARD_BIND";
/// Where any game finds the routes of its match.
pub const SDK_URL_VARIABLE: &str = "FLEETYARD_SDK_URL";
pub const SDK_GRPC_PORT_VARIABLE: &str = "AGONES_SDK_GRPC_PORT";
pub const SDK_HTTP_PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";

pub const DEFAULT_PORT_RANGE: &str = "default";
/// The range that builds draw from. Where there is none of this name, it is the default one.
pub const BUILD_PORT_RANGE: &str = "builds";
