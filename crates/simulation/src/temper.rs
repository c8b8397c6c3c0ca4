//! The label that tells a simulated game how to go wrong.

/// On a template: `crashes` or `hangs` before it is Ready, or takes `slow` to get there.
/// With [`FATAL`] it crashes seconds into each match, and with `frail` seconds after it is Ready.
pub const TEMPER: &str = "temper";
pub const FATAL: &str = "fatal";
