//! Both ends of the Unix socket by which sidecars reach the API.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::{Router, extract::Request, middleware::map_request};
use fleetyard_client::Api;
use fleetyard_host::short_socket_path;
use http::{HeaderValue, Uri, header::AUTHORIZATION};
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioIo},
};
use tokio::net::{UnixListener, UnixStream};
use tower::{BoxError, service_fn};

use crate::credentials::Tokens;

pub fn serve(
    path: &Path,
    routes: Router,
    tokens: Tokens,
) -> io::Result<impl Future<Output = ()> + use<>> {
    fs::remove_file(path).ok();
    let (_folder, short_path) = short_socket_path(path)?;
    let listener = UnixListener::bind(short_path)?;
    let routes = routes.layer(map_request(move |mut request: Request| {
        let token = request
            .headers()
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        if let Some(identity) = token.and_then(|token| tokens.identify(token)) {
            request.extensions_mut().insert(identity);
        }
        std::future::ready(request)
    }));
    Ok(async { drop(axum::serve(listener, routes).await) })
}

pub fn connect(path: PathBuf, token: &str) -> Result<Api, http::Error> {
    let path = Arc::new(path);
    let connector = service_fn(move |_: Uri| {
        let path = path.clone();
        Box::pin(async move {
            let (_folder, short_path) = short_socket_path(&path)?;
            UnixStream::connect(short_path).await.map(TokioIo::new)
        })
    });
    // An idle connection would cost the controller a descriptor and buffers for every server.
    let client = Client::builder(TokioExecutor::new())
        .pool_max_idle_per_host(0)
        .build(connector);
    let authorization = HeaderValue::try_from(format!("Bearer {token}"))?;
    let service = service_fn(move |mut request: http::Request<kube::client::Body>| {
        let client = client.clone();
        request
            .headers_mut()
            .insert(AUTHORIZATION, authorization.clone());
        async move {
            *request.uri_mut() = format!("http://localhost{}", request.uri()).parse()?;
            Ok::<_, BoxError>(client.request(request).await?)
        }
    });
    Ok(Api::new(kube::Client::new(service, "default")))
}
