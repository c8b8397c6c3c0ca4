//! The logins in pull secrets, matched to an image as the kubelet matches them.

use std::collections::BTreeMap;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Login {
    /// A registry, which may have wildcards, a port and a path.
    #[serde(skip)]
    scope: String,
    pub username: String,
    pub password: String,
    pub identitytoken: String,
    auth: String,
}

impl Login {
    /// Reads the logins from the entries of a Secret, in either of Docker's formats.
    pub fn all_in(entries: &BTreeMap<String, Vec<u8>>) -> Vec<Self> {
        let read = |name: &str| serde_json::from_slice::<Value>(entries.get(name)?).ok();
        let listed = read(".dockerconfigjson")
            .map(|mut file| file["auths"].take())
            .or_else(|| read(".dockercfg"));
        let listed: BTreeMap<String, Self> = listed
            .and_then(|all| serde_json::from_value(all).ok())
            .unwrap_or_default();
        listed
            .into_iter()
            .map(|(scope, login)| {
                Self {
                    scope: normalize_scope(&scope),
                    ..login
                }
                .decoded()
            })
            .collect()
    }

    /// Those that are for `image`, the most specific first.
    pub fn matching(logins: &[Self], image: &str) -> Vec<Self> {
        let image = qualify(image);
        let mut matching: Vec<_> = logins
            .iter()
            .filter(|login| covers(&login.scope, &image))
            .cloned()
            .collect();
        matching.sort_by(|a, b| b.scope.cmp(&a.scope));
        matching
    }

    fn decoded(mut self) -> Self {
        let pair = STANDARD
            .decode(self.auth.trim())
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        if let Some((username, password)) = pair.as_ref().and_then(|pair| pair.split_once(':')) {
            (self.username, self.password) = (username.into(), password.into());
        }
        self
    }
}

const HUB_ALIASES: [&str; 2] = ["index.docker.io", "registry-1.docker.io"];

/// The image's name with its registry, which is Docker Hub unless it names one.
pub fn qualify(image: &str) -> String {
    let (host, path) = match image.split_once('/') {
        Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
        _ => ("docker.io", image),
    };
    let host = if HUB_ALIASES.contains(&host) {
        "docker.io"
    } else {
        host
    };
    let library = if host == "docker.io" && !path.contains('/') {
        "library/"
    } else {
        ""
    };
    format!("{host}/{library}{path}")
}

/// Returns the scope as `host/path`, without a scheme or the registry API's version.
fn normalize_scope(scope: &str) -> String {
    let scope = scope.split_once("://").map_or(scope, |(_, rest)| rest);
    let (host, path) = scope.split_once('/').unwrap_or((scope, ""));
    let path = ["v1/", "v2/"]
        .iter()
        .find_map(|version| path.strip_prefix(version))
        .unwrap_or(path);
    format!(
        "{}/{path}",
        if HUB_ALIASES.contains(&host) {
            "docker.io"
        } else {
            host
        }
    )
}

/// A wildcard stands for any part of one label of the host name.
fn covers(scope: &str, image: &str) -> bool {
    let [(pattern, prefix), (host, path)] =
        [scope, image].map(|name| name.split_once('/').unwrap_or_default());
    let [(pattern, wanted_port), (host, port)] =
        [pattern, host].map(|host| host.split_once(':').unwrap_or((host, "")));
    let fits = |(pattern, label): (&str, &str)| match pattern.split_once('*') {
        Some((start, end)) => label
            .strip_prefix(start)
            .is_some_and(|rest| rest.ends_with(end)),
        None => pattern == label,
    };
    wanted_port == port
        && path.starts_with(prefix)
        && pattern.split('.').count() == host.split('.').count()
        && pattern.split('.').zip(host.split('.')).all(fits)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_matched_as_the_kubelet_matches_it() {
        let scopes = [
            "docker.io",
            "https://index.docker.io/v1/",
            "r.example",
            "r.example/team",
            "*.pkg.example",
            "r.example:5000",
        ];
        let auths: Value = scopes
            .iter()
            .map(|scope| {
                (
                    *scope,
                    json!({"auth": STANDARD.encode(format!("u:{scope}"))}),
                )
            })
            .collect();
        let logins = Login::all_in(
            &[(
                ".dockerconfigjson".into(),
                json!({"auths": auths}).to_string().into(),
            )]
            .into(),
        );
        for (image, expected) in [
            ("studio/game:1", &scopes[..2]),
            ("docker.io/game", &scopes[..2]),
            ("r.example/team/game", &["r.example/team", "r.example"]),
            ("r.example/other/game", &["r.example"]),
            ("r.example:5000/game", &["r.example:5000"]),
            ("eu.pkg.example/game", &["*.pkg.example"]),
            ("a.eu.pkg.example/game", &[]),
            ("r.example.net/game", &[]),
        ] {
            let found = Vec::from_iter(
                Login::matching(&logins, image)
                    .into_iter()
                    .map(|login| login.password),
            );
            assert_eq!(found, expected, "{image}");
        }
    }
}
