//! The page of Coins, and the two routes that a backend needs. One says what to measure, and one finds a seat or starts a match.

use std::{
    fs,
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use axum::{
    Json, Router,
    extract::State,
    routing::{get, post},
};
use clap::Args;
use fleetyard_client::Webhook;
use fleetyard_tls::{PublicCertificate, ServerCertificate, listen, serve_public};
use http::{
    Method, Request, StatusCode,
    header::{AUTHORIZATION, CONTENT_SECURITY_POLICY, CONTENT_TYPE},
};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::output::announce;

const FILES: [(&str, &str, &str); 3] = [
    (
        "/",
        "text/html; charset=utf-8",
        include_str!("page/index.html"),
    ),
    (
        "/coins.css",
        "text/css; charset=utf-8",
        include_str!("page/coins.css"),
    ),
    (
        "/coins.js",
        "text/javascript; charset=utf-8",
        include_str!("page/coins.js"),
    ),
];
const POLICY: &str =
    "default-src 'self'; connect-src 'self' https: wss:; img-src data:; frame-ancestors 'none'";
const FLEET: &str = "coins";
const SEATS: u32 = 4;
const NAMES: [&str; 8] = ["Fox", "Owl", "Elk", "Eel", "Yak", "Bee", "Cod", "Emu"];

#[derive(Args)]
pub struct Arguments {
    /// Where the Matches API is, such as https://127.0.0.1:9443
    #[arg(long)]
    pub url: String,
    /// The authority of its certificate, if not a public one
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// Holds a matchmaker's key
    #[arg(long, value_name = "FILE")]
    pub key_file: PathBuf,
    /// The namespace of the Fleet `coins`
    #[arg(long, short, default_value = "default")]
    pub namespace: String,
    /// The page's own certificate
    #[arg(long, value_name = "FILE")]
    pub tls_cert: PathBuf,
    /// Its private key
    #[arg(long, value_name = "FILE")]
    pub tls_key: PathBuf,
    /// The address that the page is served on
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    pub bind: IpAddr,
    /// Its port. 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8443)]
    pub port: u16,
}

struct Backend {
    url: String,
    authorities: Option<Vec<u8>>,
    key: String,
    /// Two visitors who come at once must not each start a match.
    turn: Mutex<()>,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let backend = Backend {
        url: format!(
            "{}/v1/namespaces/{}",
            arguments.url.trim_end_matches('/'),
            arguments.namespace
        ),
        authorities: arguments.ca_file.as_deref().map(read).transpose()?,
        key: String::from_utf8_lossy(&read(&arguments.key_file)?)
            .trim()
            .into(),
        turn: Mutex::new(()),
    };
    let own = PublicCertificate::read(&read(&arguments.tls_cert)?, &read(&arguments.tls_key)?);
    let shown = Arc::new(ServerCertificate::default());
    shown.replace_with_public(&own.context("cannot use --tls-cert")?);

    let page = FILES
        .into_iter()
        .fold(Router::new(), |routes, (path, media_type, text)| {
            let headers = [
                (CONTENT_TYPE, media_type),
                (CONTENT_SECURITY_POLICY, POLICY),
            ];
            routes.route(path, get(async move || (headers, text)))
        });
    let routes = page
        .route("/regions", get(regions))
        .route("/play", post(play))
        .with_state(backend.into());
    let listener = listen(Some(arguments.bind), arguments.port).await;
    let listener = listener.context("cannot serve the page (choose another --port)")?;
    announce(format_args!(
        "Open https://{}/ in two tabs.",
        listener.local_addr()?
    ));
    Ok(serve_public(listener, shown, routes, CancellationToken::new()).await?)
}

/// Returns the URL that a browser can time, for each region that has one.
async fn regions(State(backend): State<Arc<Backend>>) -> Json<Value> {
    let list = backend
        .call(Method::GET, "/regions", Vec::new())
        .await
        .unwrap_or_default();
    let usable = list["items"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|region| region["state"] == "up");
    let urls = usable
        .filter_map(|region| Some((region["name"].as_str()?, region["ping"]["https"].as_str()?)));
    Json(urls.collect())
}

/// A real backend would know who the player is. Here each visitor is given a name.
async fn play(
    State(backend): State<Arc<Backend>>,
    measured: Option<Json<Value>>,
) -> Result<Json<Value>, (StatusCode, String)> {
    let player = format!(
        "{}-{}",
        NAMES[fastrand::usize(..NAMES.len())],
        fastrand::u16(100..1000)
    );
    let latencies = measured.map_or(json!({}), |json| json.0);
    let found = backend.seat(&player, latencies).await;
    let found = found.map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, format!("{error:#}")))?;
    // The match has the others' tickets too, which this player must not get.
    let mut seats = found["players"].as_array().into_iter().flatten();
    let ticket = seats
        .find(|seat| seat["id"] == player)
        .map(|seat| &seat["ticket"]);
    Ok(Json(
        json!({"player": player, "match": found["id"], "url": found["ports"][0]["url"], "ticket": ticket}),
    ))
}

impl Backend {
    /// Returns the match in which the player now has a seat.
    async fn seat(&self, player: &str, latencies: Value) -> Result<Value> {
        let _turn = self.turn.lock().await;
        let post =
            async |path, body: Value| self.call(Method::POST, path, body.to_string().into()).await;
        let latencies = json!({player: latencies});
        let join = json!({"fleet": FLEET, "players": [player], "latencies": latencies});
        let mut answer = post("/seats", join).await?;
        if answer["code"] == "no_open_match" {
            let terms = json!({"fleet": FLEET, "players": [player], "latencies": latencies, "capacity": SEATS, "wait": "10s"});
            answer = post("/matches", terms).await?;
        }
        ensure!(
            answer["code"].is_null(),
            "{}",
            answer["detail"].as_str().unwrap_or_default()
        );
        Ok(answer)
    }

    async fn call(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Value> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header(AUTHORIZATION, format!("Bearer {}", self.key))
            .header(CONTENT_TYPE, "application/json")
            .body(body)?;
        let response = Webhook::exchange(request, self.authorities.clone()).await;
        Ok(serde_json::from_slice(
            response.context("cannot call Fleetyard")?.body(),
        )?)
    }
}
