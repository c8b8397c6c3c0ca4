//! How a command calls the Matches API, with the rights of its kubeconfig.

use anyhow::{Result, ensure};
use fleetyard_api::{kind::Kind, matches::limits};
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use crate::{connection::Connection, output};

impl Connection {
    /// In a cluster, Kubernetes passes the call on as it does an allocation.
    pub fn matches_path(&self, rest: &str) -> String {
        let root = if self.is_one_machine {
            "/v1".into()
        } else {
            Kind::GameServerAllocation.api_path()
        };
        format!("{root}/namespaces/{}{rest}", self.namespace)
    }

    pub async fn call_matches<T: DeserializeOwned>(&self, method: Method, rest: &str) -> Result<T> {
        Ok(self
            .api
            .call(method, &self.matches_path(rest), None)
            .await?)
    }
}

/// Returns the path of the match, which follows the namespace.
pub fn match_path(id: &str) -> Result<String> {
    ensure!(
        limits::is_match_id(id),
        "{id:?} is no id: {}",
        limits::MATCH_ID_RULE
    );
    Ok(format!("/matches/{id}"))
}

pub fn player_path(id: &str) -> String {
    format!("/players/{}", utf8_percent_encode(id, NON_ALPHANUMERIC))
}

pub fn warn_of_memory() {
    output::warn(
        "this cluster has no history database, so it keeps only its latest matches, until its leader changes",
    );
}
