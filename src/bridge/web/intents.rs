//! The page's requests about routines, schedules and the owner's intents, and teaching.

use super::answer::{self, Answer, in_field};
use super::catalogues::CatalogueFile;
use super::transfer::blocking;
use super::{Visit, today};
use crate::daemon::{self, Body, Daemon, MAX_REQUEST_BYTES, Operation, Reply, Request};
use crate::home::{Device, Switching};
use crate::language::Message;
use crate::understand::{Holder, Lesson, Taught};
use anyhow::Context;
use serde_json::{Value, json};
use std::sync::Arc;

/// How many devices the choices for teaching are made from. Any other can be named in words.
const MAX_OFFERED_DEVICES: usize = 300;

fn taught(visit: &Visit) -> anyhow::Result<Taught> {
    Ok(Taught(visit.server.config.state()?))
}

fn entries(visit: &Visit) -> impl Future<Output = anyhow::Result<Value>> + use<> {
    let config = visit.server.config.clone();
    blocking(move || CatalogueFile::of(&config, "intents")?.entries())
}

pub async fn list(visit: Visit) -> Answer {
    let (file, taught) = (entries(&visit).await, taught(&visit)?);
    let section = |name| file.iter().find_map(|file| file.get(name).cloned()).unwrap_or(json!({}));
    let agenda = visit.daemon.inquire(daemon::Message::Agenda).await;
    Ok(answer::json(&json!({
        "status": "ok",
        "routines": section("routines"),
        "intents": section("intents"),
        "no_forms": file.as_ref().err().map(ToString::to_string),
        "timers": agenda.as_ref().map_or(json!([]), today::timers),
        "instance": visit.daemon.instance,
        "taught": blocking(move || Ok(taught.all())).await?,
    })))
}

/// Reads a sentence as `say` would, and carries nothing out.
async fn rehearse(daemon: &Arc<Daemon>, payload: &[u8]) -> Reply {
    let (request, refusal) = Request::parse(Operation::Intent, payload);
    daemon
        .ask(Operation::Intent, Request { is_trial: true, from_page: true, ..request }, refusal)
        .await
}

/// What some words would do if they are a plain command, or else why they are none.
pub async fn meaning(daemon: &Arc<Daemon>, words: &str) -> Result<String, String> {
    let reply = rehearse(daemon, json!({ "text": words }).to_string().as_bytes()).await;
    let said =
        reply.speech.as_ref().or(reply.fault().map(|it| &it.message)).cloned().unwrap_or_default();
    if matches!(reply.body, Body::Intents { .. }) { Ok(said) } else { Err(said) }
}

pub async fn try_out(mut visit: Visit) -> Answer {
    let payload = visit.read(MAX_REQUEST_BYTES).await?;
    Ok(answer::json(&rehearse(&visit.daemon, &payload).await))
}

/// Sentences that piwit understands, to pick one from.
pub async fn meanings(visit: Visit) -> Answer {
    let (file, home) =
        (entries(&visit).await.unwrap_or_default(), visit.daemon.home().borrow().clone());
    let routines = file["routines"].as_object().into_iter().flat_map(|all| all.keys().cloned());
    let own = file["intents"].as_object().into_iter().flat_map(|all| all.values());
    let examples =
        own.filter_map(|it| crate::understand::plain_example(it["examples"][0].as_str()?));
    let switched = home.devices().iter().filter(|it| !it.is_sensor()).take(MAX_OFFERED_DEVICES);
    let both_ways = |device: &Device| {
        let ways = if Switching::of(&device.domain) == Switching::Start {
            &[true][..]
        } else {
            &[true, false]
        };
        Vec::from_iter(ways.iter().map(|on| Message::Switch(device, *on).to_string()))
    };
    let all: Vec<_> = routines.chain(examples).chain(switched.flat_map(both_ways)).collect();
    Ok(answer::json(&json!({ "status": "ok", "meanings": all })))
}

pub async fn teach(mut visit: Visit) -> Answer {
    let (lesson, taught) = (visit.json::<Lesson>().await?, taught(&visit)?);
    if let Some(meant) = &lesson.meant {
        let mistake = |why| in_field("meant", format!("That has to be a plain command. {why}"));
        meaning(&visit.daemon, meant).await.map_err(mistake)?;
    }
    let (said, _turn) = (lesson.said.clone(), visit.server.writing.lock().await);
    let Lesson { meant, .. } = blocking(move || taught.add(lesson)).await?;
    // If the parser is busy, it comes to a new lesson by itself.
    let _ = visit.daemon.rebind(Holder::Lesson(said.clone()), Vec::from_iter(meant), true).await;
    visit.daemon.forget_miss(&said);
    answer::ok()
}

pub async fn forget(visit: Visit) -> Answer {
    let (taught, said) = (taught(&visit)?, visit.given("said").to_owned());
    let _turn = visit.server.writing.lock().await;
    let lesson = taught.all().into_iter().find(|it| it.said == said);
    let (lesson, store) = (lesson.context("That is forgotten already.")?, taught.clone());
    blocking(move || store.forget(&said)).await?;
    visit.server.ways_back.offer(|_| blocking(move || taught.add(lesson).map(drop)))
}
