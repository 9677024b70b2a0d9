//! What plain HTTP gets: the way to the page, and why the browser will warn. It takes no log-in.

use super::answer::{self, Response};
use super::{Site, routes};
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header, uri::Authority};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Redirect};
use axum::routing::get;
use std::fs;

/// What `piwit-box` calls the authority of the box's own certificate.
const AUTHORITY: &str = "piwit-ca.crt";
const HTTPS_PORT: u16 = 443;

pub fn router(site: Site) -> Router {
    let router = Router::new().route(&format!("/{AUTHORITY}"), get(authority));
    routes::with_file(router, routes::STYLE)
        .fallback(get(directions))
        .layer(map_response(answer::guarded))
        .with_state(site)
}

fn own_authority(site: &Site) -> Option<Vec<u8>> {
    fs::read(site.server.config.of_box(AUTHORITY)?).ok()
}

pub async fn authority(State(site): State<Site>) -> Response {
    match own_authority(&site) {
        Some(pem) => ([(header::CONTENT_TYPE, "application/x-x509-ca-cert")], pem).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn directions(State(site): State<Site>, headers: HeaderMap) -> Response {
    let host = headers.get(header::HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok());
    // With no other characters, it can't be taken for markup.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:[]".contains(c);
    let Some(host) = host.filter(|it| it.host().chars().all(is_plain)) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let page = match site.server.address.port() {
        HTTPS_PORT => format!("https://{}/", host.host()),
        port => format!("https://{}:{port}/", host.host()),
    };
    // An owner's own certificate needs no explanation.
    match own_authority(&site) {
        Some(_) => Html(include_str!("page/signpost.html").replace("PAGE", &page)).into_response(),
        None => Redirect::temporary(&page).into_response(),
    }
}
