//! Every parser of our own, behind one function that must never panic, hang or grow without bound.

use std::sync::{Arc, LazyLock};

use axum::body::{Body, to_bytes};
use fleetyard_api::{
    Clock, FleetAutoscaler, GameServerBuild, Random, StringMap, TemplateFingerprint, caseless,
    features::{Features, Gates},
    kind::Kind,
    manifest::{self, Document},
    options, quantity, selector,
};
use fleetyard_apiserver::{ApiServer, Identity, MemoryDisk};
use fleetyard_plan::{autoscale, ports::PortRange};
use http::{Request, header::CONTENT_TYPE};
use jiff::Timestamp;
use serde_json::{Value, from_value};
use tower::ServiceExt;

/// What a request finds in the default namespace, so that it can update each of Fleetyard's kinds.
static OBJECTS: LazyLock<Vec<Document>> = LazyLock::new(|| {
    manifest::read("objects", include_bytes!("objects.yaml"))
        .unwrap_or_default()
        .documents
});

/// The input's first line chooses: `words`, a request such as `PATCH /path media/type`, or else it is a manifest.
pub fn parse(input: &[u8]) {
    let (first, rest) = input.split_at(
        input
            .iter()
            .position(|byte| *byte == b'\n')
            .map_or(0, |end| end + 1),
    );
    match String::from_utf8_lossy(first)
        .split_whitespace()
        .collect::<Vec<_>>()[..]
    {
        ["words"] => String::from_utf8_lossy(rest).lines().for_each(words),
        [
            method @ ("GET" | "POST" | "PUT" | "PATCH" | "DELETE"),
            path,
            media_type,
        ] => {
            request(method, path, media_type, rest);
        }
        _ => documents(input),
    }
}

fn words(text: &str) {
    drop((
        selector::parse(text),
        quantity::nanos(text),
        text.parse::<Gates>(),
        text.parse::<PortRange>(),
    ));
    drop(caseless::read::<Value>(text.as_bytes()));
    drop(fleetyard_host::expand(
        text,
        &StringMap::from([("A".into(), "$(A)".into())]),
    ));
    for rule in options::ALL {
        (rule.accepts)(text);
    }
}

/// What is admitted is also put to use, because some fields are parsed only then.
fn documents(bytes: &[u8]) {
    for mut document in manifest::read("input", bytes).unwrap_or_default().documents {
        if !document.errors(&Features::ALL).is_empty() {
            continue;
        }
        fleetyard_api::admission::admit(document.kind, &mut document.object, None, &Features::ALL);
        match document.kind {
            Kind::FleetAutoscaler => {
                from_value(document.object)
                    .into_iter()
                    .for_each(|autoscaler: FleetAutoscaler| {
                        autoscale::applicable(
                            &autoscaler.spec.policy,
                            Timestamp::constant(1_800_000_000, 0),
                        );
                    })
            }
            Kind::GameServerBuild => {
                from_value(document.object)
                    .into_iter()
                    .for_each(|build: GameServerBuild| {
                        drop(TemplateFingerprint::of(&build.server_template()))
                    })
            }
            _ => from_value(document.object["spec"]["template"].take())
                .iter()
                .for_each(|template| drop(TemplateFingerprint::of(template))),
        }
    }
}

/// Sent to a new embedded API, which holds the [`OBJECTS`]. Returns the status.
fn request(method: &str, path: &str, media_type: &str, body: &[u8]) -> Option<u16> {
    let request = http_request(method, path, media_type, body.to_vec())?;
    let clock = Clock::new(|| Timestamp::UNIX_EPOCH);
    let (server, storage) = ApiServer::open(
        MemoryDisk::default(),
        clock,
        Random::seeded(0),
        Arc::new(Features::ALL),
    )
    .ok()?;
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .ok()?
        .block_on(async {
            tokio::spawn(storage);
            server.prepare().await.ok()?;
            for document in &*OBJECTS {
                let path = document.kind.collection_path(Some("default"));
                let create = http_request(
                    "POST",
                    &path,
                    "application/json",
                    document.object.to_string().into(),
                )?;
                let Ok(_) = server.router().oneshot(create).await;
            }
            let Ok(response) = server.router().oneshot(request).await;
            let status = response.status().as_u16();
            // A watch has no end, but its first events come at once.
            tokio::time::timeout(
                std::time::Duration::ZERO,
                to_bytes(response.into_body(), usize::MAX),
            )
            .await
            .ok();
            Some(status)
        })
}

fn http_request(
    method: &str,
    path: &str,
    media_type: &str,
    body: Vec<u8>,
) -> Option<Request<Body>> {
    let head = Request::builder()
        .method(method)
        .uri(path)
        .header(CONTENT_TYPE, media_type);
    head.extension(Identity::Administrator)
        .body(body.into())
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seeds include every input that has ever crashed a parser.
    #[test]
    fn no_seed_panics_whole_or_cut_short() {
        let seeds: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds"))
            .unwrap()
            .collect();
        assert!(seeds.len() > 5);
        for seed in seeds
            .into_iter()
            .map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
        {
            (0..seed.len())
                .step_by(7)
                .chain([seed.len()])
                .for_each(|length| parse(&seed[..length]));
        }
    }

    #[test]
    fn a_request_can_patch_each_of_the_objects() {
        assert_eq!(OBJECTS.len(), 4);
        for document in &*OBJECTS {
            let path = format!("{}/a", document.kind.collection_path(Some("default")));
            let patch = br#"{"metadata": {"labels": {"b": "c"}}}"#;
            assert_eq!(
                request("PATCH", &path, "application/merge-patch+json", patch),
                Some(200),
                "{path}"
            );
        }
    }
}
