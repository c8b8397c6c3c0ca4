//! Thundernetes' two HTTP APIs.

mod allocate;
mod manage;
pub(crate) mod view;

pub use allocate::session_routes;
pub use manage::management_routes;
