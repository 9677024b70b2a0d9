//! Every path of the page, and who may use it.

use super::answer::{self, Answer, Refusal, Response};
use super::{
    Site, Visit, access, accounts, catalogues, corrections, devices, documents, intents, settings,
    signpost, today, undo, upkeep,
};
use crate::language::LANGUAGE;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header::CONTENT_TYPE, request::Parts};
use axum::middleware::{map_request_with_state, map_response};
use axum::routing::{delete, get, post, put};
use serde_json::json;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// A built-in file's path, its type and its content.
type File = (&'static str, &'static str, &'static [u8]);

macro_rules! file {
    ($name:expr, $kind:expr) => {
        (concat!("/", $name), $kind, include_bytes!(concat!("page/", $name)))
    };
}

macro_rules! scripts {
    ($($name:literal),*) => { &[$(file!(concat!($name, ".js"), SCRIPT)),*] };
}

pub const STYLE: File = file!("page.css", "text/css; charset=utf-8");
const FILES: &[File] = &[
    ("/", "text/html; charset=utf-8", include_bytes!("page/index.html")),
    STYLE,
    file!("manifest.json", "application/manifest+json"),
    file!("icon-192.png", "image/png"),
    file!("icon-512.png", "image/png"),
];
const SCRIPTS: &[File] = scripts![
    "accounts",
    "actions",
    "answers",
    "catalogue",
    "common",
    "controls",
    "correct",
    "device-form",
    "devices",
    "documents",
    "health",
    "intent-form",
    "intents",
    "page",
    "programs",
    "reader",
    "say",
    "settings",
    "sheet",
    "teach",
    "today",
    "upkeep"
];

pub fn router(site: Site) -> Router {
    let logged_in = Router::new()
        .route("/api/session", delete(log_out))
        .route("/api/health", get(health))
        .route("/api/say", post(today::say))
        .route("/api/agenda", get(today::agenda))
        .route("/api/work", post(today::work_device))
        .route("/api/progress", post(devices::progress))
        .route("/api/list", post(today::change_list))
        .route("/api/program", post(today::as_program))
        .route("/api/undo", post(undo::undo))
        .route("/api/left-out", post(documents::set_left_out))
        .route(
            "/api/corrections",
            get(corrections::list).post(corrections::add).delete(corrections::take_back),
        )
        .route("/api/documents", get(documents::list).put(documents::add).delete(documents::remove))
        .route("/api/excerpt", post(documents::excerpt))
        .route("/document", get(documents::original))
        .route("/api/catalogue", get(catalogues::read).put(catalogues::write))
        .route("/api/picture", post(documents::picture))
        .route("/api/entry", post(catalogues::edit_entry))
        .route("/api/devices", get(devices::list))
        .route("/api/try-device", post(devices::try_out))
        .route("/api/intents", get(intents::list))
        .route("/api/timer", delete(today::cancel_timer))
        .route("/api/seen", post(today::dismiss_notices))
        .route("/api/try", post(intents::try_out))
        .route("/api/meanings", get(intents::meanings))
        .route("/api/taught", post(intents::teach).delete(intents::forget))
        .route("/api/settings", get(settings::read).post(settings::write))
        .route("/api/test-settings", post(settings::test))
        .route("/api/clock", post(settings::set_clock))
        .route("/api/accounts", get(accounts::list).post(accounts::add).delete(accounts::revoke))
        .route("/api/require-tls", post(accounts::require_tls_of_owner))
        .route("/api/upkeep", get(upkeep::overview))
        .route(
            "/api/backup",
            get(upkeep::back_up)
                .put(upkeep::restore)
                .post(upkeep::restore_offered)
                .delete(upkeep::drop_offered),
        )
        .route("/api/update", put(upkeep::update))
        .route(
            "/api/model",
            put(upkeep::add_model).post(upkeep::choose_model).delete(upkeep::remove_model),
        )
        .route_layer(map_request_with_state(site.clone(), check_session));
    FILES
        .iter()
        .chain(SCRIPTS)
        .copied()
        .fold(logged_in, with_file)
        .route("/piwit-ca.crt", get(signpost::authority))
        .route("/api/session", post(log_in))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "There is no such page."))
        .layer(map_request_with_state(site.clone(), check_origin))
        .layer(map_response(answer::guarded))
        .with_state(site)
}

pub fn with_file(router: Router<Site>, (path, kind, text): File) -> Router<Site> {
    router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }))
}

async fn check_origin(
    State(site): State<Site>,
    head: Parts,
    request: Request,
) -> Result<Request, Refusal> {
    site.server.access.check_origin(&head).map(|()| request)
}

async fn check_session(
    State(site): State<Site>,
    head: Parts,
    request: Request,
) -> Result<Request, Refusal> {
    site.server.access.check_session(&head).map(|()| request)
}

async fn log_in(mut visit: Visit) -> Answer {
    let password = visit.read(access::MAX_PASSWORD_BYTES).await?;
    visit.server.access.log_in(visit.client.address, &password)
}

async fn log_out(State(site): State<Site>, head: Parts) -> Response {
    site.server.access.log_out(&head)
}

async fn health(State(Site { server, daemon }): State<Site>) -> Response {
    let mut all = daemon.recent();
    all["health"] = daemon.health();
    all["temperatures"] =
        json!(server.temperatures.lock().await.oldest_ordered().collect::<Vec<_>>());
    let (home, now) = (daemon.home().borrow().clone(), daemon.clock.now());
    all["devices"] = home.devices().len().into();
    all["examples"] = LANGUAGE.examples(&home).into();
    all["knows_time"] = now.zoned().is_ok().into();
    all["time"] = now.local().strftime("%a %-H:%M").to_string().into();
    all["command_ttl"] = server.config.service.command_ttl.0.into();
    let status = server.config.of_box("status.txt").and_then(|it| std::fs::read_to_string(it).ok());
    let lines = status.iter().flat_map(|it| it.lines());
    all["box_problems"] = lines.filter_map(|line| line.strip_prefix("PROBLEM: ")).collect();
    all["prefix"] = server.config.mqtt.prefix.0.clone().into();
    all["broker"] = json!([server.config.mqtt.broker.host, server.config.mqtt.broker.port]);
    all["is_box"] = server.config.on_box.into();
    all["has_password"] = server.access.has_password().into();
    answer::json(&all)
}
