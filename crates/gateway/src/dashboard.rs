//! The read-only dashboard: one page, which polls one document.

use std::{net::IpAddr, sync::Arc};

use axum::{
    Json, Router,
    extract::{Query, Request},
    middleware::{Next, from_fn, map_response},
    response::{IntoResponse, Response},
    routing::get,
};
use http::{
    StatusCode, Uri,
    header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS},
};

use crate::{Forwarder, Keys, overview::Search};

const FILES: [(&str, &str, &str); 5] = [
    (
        "/",
        "text/html; charset=utf-8",
        include_str!("dashboard/page/index.html"),
    ),
    (
        "/page.css",
        "text/css; charset=utf-8",
        include_str!("dashboard/page/page.css"),
    ),
    ("/page.js", SCRIPT, include_str!("dashboard/page/page.js")),
    ("/chart.js", SCRIPT, include_str!("dashboard/page/chart.js")),
    ("/dom.js", SCRIPT, include_str!("dashboard/page/dom.js")),
];
const SCRIPT: &str = "text/javascript; charset=utf-8";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// It asks for no credentials, so it answers only requests for an IP address, for localhost, and for the `host_names`.
pub fn dashboard_routes(source: Arc<Forwarder>, host_names: Vec<String>) -> Router {
    unguarded(source).route_layer(from_fn(move |request: Request, next: Next| {
        let is_ours = names_us(&request, &host_names);
        async move {
            if !is_ours {
                let advice = "this is not a name of the dashboard; add it with --http-name, or the chart's dashboard.hosts\n";
                return (StatusCode::FORBIDDEN, advice).into_response();
            }
            next.run(request).await
        }
    }))
}

/// The same page under any name, for those who have one of the `keys`.
pub fn public_dashboard_routes(source: Arc<Forwarder>, keys: &Keys) -> Router {
    keys.for_browsers(unguarded(source))
}

fn unguarded(source: Arc<Forwarder>) -> Router {
    let overview = async move |Query(search): Query<Search>| Json(source.overview(search).await);
    let routes = FILES
        .into_iter()
        .fold(Router::new(), |routes, (path, media_type, text)| {
            routes.route(
                path,
                get(async move || ([(CONTENT_TYPE, media_type)], text)),
            )
        });
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    routes
        .route("/overview.json", get(overview))
        .route_layer(map_response(move |response: Response| {
            std::future::ready((headers.clone(), response))
        }))
}

/// A web page can point its own name at us, and then read what we serve. It cannot pass for an address.
fn names_us(request: &Request, host_names: &[String]) -> bool {
    let is_ours = |uri: &Uri| {
        let host = uri.host().unwrap_or_default();
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || host_names
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|name| name.eq_ignore_ascii_case(host))
    };
    let mut headers = request.headers().get_all(HOST).iter();
    headers.all(|value| Uri::try_from(value.as_bytes()).is_ok_and(|uri| is_ours(&uri)))
        && (request.uri().host().is_none() || is_ours(request.uri()))
}
