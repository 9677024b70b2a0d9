//! The page's requests about routines, schedules and the owner's intents, and teaching.

use super::Visit;
use super::answer::{self, Answer};
use super::catalogues::CatalogueFile;
use super::transfer::blocking;
use crate::daemon::{self, Body, MAX_REQUEST_BYTES, Operation, Reply, Request, Status};
use crate::home::{Action, Device, Intent, Switching};
use crate::language::Message;
use crate::understand::{Holder, Lesson, Taught};
use anyhow::anyhow;
use serde_json::{Value, json};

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
    let mut timers = visit.daemon.timers().await;
    timers.sort_by(|a, b| a.seconds_left.total_cmp(&b.seconds_left));
    let timers = timers
        .iter()
        .map(|it| json!({ "number": it.number, "text": Message::TimerStatus(it).to_string() }));
    Ok(answer::json(&json!({
        "status": "ok",
        "routines": section("routines"),
        "intents": section("intents"),
        "no_forms": file.as_ref().err().map(ToString::to_string),
        "timers": Value::from_iter(timers),
        "instance": visit.daemon.instance,
        "taught": blocking(move || Ok(taught.all())).await?,
    })))
}

pub async fn cancel_timer(visit: Visit) -> Answer {
    // Timers are numbered anew at each start.
    let number = visit
        .given("number")
        .parse::<u64>()
        .ok()
        .filter(|_| visit.given("instance") == visit.daemon.instance);
    let number = number.ok_or_else(|| anyhow!("The box has restarted meanwhile. Try again."))?;
    let slots = [("number".into(), number.into())].into_iter().collect();
    let intents = vec![Intent::new(Action::CancelScheduled, Vec::new(), slots)];
    let request = Request { intents, from_page: true, ..Request::default() };
    Ok(answer::json(&visit.daemon.ask(Operation::Say, request, None).await))
}

pub async fn dismiss_notices(mut visit: Visit) -> Answer {
    let numbers = visit.json().await?;
    visit.daemon.tell(daemon::Message::Seen(numbers)).await;
    Ok(answer::json(&json!({ "status": "ok" })))
}

/// Reads a sentence as `say` would, and carries nothing out.
fn rehearse(visit: &Visit, payload: &[u8]) -> impl Future<Output = Reply> + use<> {
    let (daemon, (request, refusal)) =
        (visit.daemon.clone(), Request::parse(Operation::Intent, payload));
    async move {
        daemon
            .ask(Operation::Intent, Request { is_trial: true, from_page: true, ..request }, refusal)
            .await
    }
}

pub async fn try_out(mut visit: Visit) -> Answer {
    let payload = visit.read(MAX_REQUEST_BYTES).await?;
    Ok(answer::json(&rehearse(&visit, &payload).await))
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
        let reply = rehearse(&visit, json!({ "text": meant }).to_string().as_bytes()).await;
        if !matches!((reply.status, &reply.body), (Status::Ok, Body::Intents { .. })) {
            let why = reply
                .speech
                .as_ref()
                .or(reply.fault().map(|it| &it.message))
                .cloned()
                .unwrap_or_default();
            return Err(anyhow!("That has to be a plain command. {why}").into());
        }
    }
    let (said, _turn) = (lesson.said.clone(), visit.server.writing.lock().await);
    let Lesson { meant, .. } = blocking(move || taught.add(lesson)).await?;
    // If the parser is busy, it comes to a new lesson by itself.
    let _ = visit.daemon.rebind(Holder::Lesson(said.clone()), Vec::from_iter(meant), true).await;
    visit.daemon.forget_miss(&said);
    Ok(answer::json(&json!({ "status": "ok" })))
}

pub async fn forget(visit: Visit) -> Answer {
    let (taught, said) = (taught(&visit)?, visit.given("said").to_owned());
    let _turn = visit.server.writing.lock().await;
    blocking(move || taught.forget(&said)).await?;
    Ok(answer::json(&json!({ "status": "ok" })))
}
