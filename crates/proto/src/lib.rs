//! gRPC services and messages, and the way that Agones spells them as JSON over HTTP.
//!
//! Internal to Fleetyard.

pub mod reading;
pub mod rest;

use std::time::Duration;

use axum::http::HeaderMap;
pub use pbjson_types::{FieldMask, Int64Value};

/// Declares a module with what the build script generated for one package.
macro_rules! package {
    ($module:ident, $name:literal) => {
        #[allow(clippy::all, clippy::unwrap_used, reason = "generated code")]
        pub mod $module {
            include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
            include!(concat!(env!("OUT_DIR"), "/", $name, ".serde.rs"));
        }
    };
}

package!(allocation, "allocation");
package!(alpha, "agones.dev.sdk.alpha");
package!(beta, "agones.dev.sdk.beta");
package!(health, "grpc.health.v1");
package!(sdk, "agones.dev.sdk");

/// How long the caller is prepared to wait, if it said.
pub fn deadline(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get("grpc-timeout")?.to_str().ok()?;
    let (amount, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_hours(1),
        "M" => Duration::from_mins(1),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(amount.parse().ok()?)
}
