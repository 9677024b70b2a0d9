//! The page's first screen, and its buttons that act. Those pass the gate as a spoken command does.

use super::Visit;
use super::answer::{self, Answer};
use crate::daemon::dependents::Broken;
use crate::daemon::{self, Agenda, Body, MAX_REQUEST_BYTES, Operation, Reply, Request};
use crate::home::{Action, Control, Intent, TimerView};
use crate::language::Message;
use anyhow::{Context, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};

/// As long as one that is spoken may be.
const MAX_ITEM_BYTES: usize = 200;
const STOPPING: &str = "piwit is stopping.";

fn timer(it: &TimerView, broken: &[Broken]) -> Value {
    let title = Message::TimerTitle(it).to_string();
    json!({
        "problem": broken.iter().find(|it| it.title == title).map(|it| &it.text),
        "number": it.number,
        "title": title,
        "text": Message::TimerStatus(it).to_string(),
        "is_by_clock": it.appointment.is_some(),
        "is_paused": it.is_paused,
        "seconds_left": it.seconds_left.ceil(),
    })
}

pub fn timers(agenda: &Agenda) -> Value {
    agenda.timers.iter().map(|it| timer(it, &agenda.broken)).collect()
}

pub async fn agenda(visit: Visit) -> Answer {
    let agenda = visit.daemon.inquire(daemon::Message::Agenda).await.context(STOPPING)?;
    Ok(answer::json(&json!({
        "status": "ok",
        "timers": timers(&agenda),
        "lists": Vec::from_iter(&agenda.lists),
        "instance": visit.daemon.instance,
    })))
}

/// A reply, with its commands in words.
fn told(reply: &Reply, visit: &Visit) -> Answer {
    let (mut all, home) = (json!(reply), visit.daemon.home().borrow().clone());
    if let Body::Results { intents, .. } = &reply.body {
        all["commands"] =
            intents.chunks(1).map(|it| Message::Commands(&home, it).to_string()).collect();
    }
    Ok(answer::json(&all))
}

pub async fn say(mut visit: Visit) -> Answer {
    let body = visit.read(MAX_REQUEST_BYTES).await;
    let body = body.inspect_err(|_| visit.daemon.end_all_questions())?;
    let (request, refusal) = Request::parse(Operation::Say, &body);
    let request = Request { from_page: true, ..request };
    let reply = visit.daemon.ask(Operation::Say, request, refusal).await;
    told(&reply, &visit)
}

pub fn put_to_gate(visit: &Visit, intent: Intent) -> impl Future<Output = Reply> + use<> {
    let (daemon, request) = (
        visit.daemon.clone(),
        Request { intents: vec![intent], from_page: true, ..Request::default() },
    );
    async move { daemon.ask(Operation::Say, request, None).await }
}

pub async fn work_device(mut visit: Visit) -> Answer {
    #[derive(Deserialize)]
    struct Press {
        id: String,
        control: Control,
        #[serde(default)]
        value: f64,
    }
    let (Press { id, control, value }, home) =
        (visit.json().await?, visit.daemon.home().borrow().clone());
    let device = home.device(&id).context("That device is gone.")?;
    let intent = control.intent(device, value).context("That device can't be set so.")?;
    let reply = put_to_gate(&visit, intent).await;
    told(&reply, &visit)
}

/// Puts an item on a list, or ticks it off, word for word.
pub async fn change_list(mut visit: Visit) -> Answer {
    #[derive(Deserialize)]
    struct Change {
        list: String,
        item: String,
        is_done: bool,
    }
    let Change { list, item, is_done } = visit.json().await?;
    let fits = |text: &str| (1..=MAX_ITEM_BYTES).contains(&text.trim().len());
    let may_be_added = fits(&list) && fits(&item);
    if !is_done && !may_be_added {
        return Err(anyhow!("An item, and a list's name, has 1 to {MAX_ITEM_BYTES} bytes.").into());
    }
    let action = if is_done { Action::ListCompleteItem } else { Action::ListAddItem };
    let slots = [("item".into(), item.into()), ("list".into(), list.into())].into_iter().collect();
    let intent = Intent { is_verbatim: true, ..Intent::new(action, Vec::new(), slots) };
    Ok(answer::json(&put_to_gate(&visit, intent).await))
}

pub async fn cancel_timer(visit: Visit) -> Answer {
    // Timers are numbered anew at each start.
    let number = visit.given("number").parse::<u64>().ok();
    let number = number.filter(|_| visit.given("instance") == visit.daemon.instance);
    let number = number.context("The box has restarted meanwhile. Try again.")?;
    let agenda = visit.daemon.inquire(daemon::Message::Agenda).await.context(STOPPING)?;
    let timer =
        agenda.timers.iter().find(|it| it.number == number).context("That has ended already.")?;
    let is_period = !timer.held.is_empty();
    if is_period && visit.given("anyway") != "true" {
        return answer::consent(format!(
            "Without it, nothing switches back: {}. This can't be undone.",
            timer.held.join(", ")
        ));
    }
    let slots = [("number".into(), number.into())].into_iter().collect();
    let reply = put_to_gate(&visit, Intent::new(Action::CancelScheduled, Vec::new(), slots)).await;
    if is_period || reply.fault().is_some() {
        return Ok(answer::json(&reply));
    }
    visit.server.ways_back.offer(async move |site| {
        site.daemon.tell(daemon::Message::Uncancel(number)).await;
        let agenda = site.daemon.inquire(daemon::Message::Agenda).await.context(STOPPING)?;
        anyhow::ensure!(agenda.timers.iter().any(|it| it.number == number), "Its time has passed.");
        Ok(())
    })
}

pub async fn dismiss_notices(mut visit: Visit) -> Answer {
    let numbers = visit.json().await?;
    visit.daemon.tell(daemon::Message::Seen(numbers)).await;
    answer::ok()
}

/// A request as a program would make it. None of these switches or stores anything.
pub async fn as_program(mut visit: Visit) -> Answer {
    let operations =
        [Operation::Intent, Operation::Classify, Operation::Extract, Operation::Search];
    let operation = operations.into_iter().find(|it| it.name() == visit.given("topic"));
    let (operation, body) =
        (operation.context("There is no such request.")?, visit.read(MAX_REQUEST_BYTES).await?);
    let (request, refusal) = Request::parse(operation, &body);
    Ok(answer::json(&visit.daemon.ask(operation, request, refusal).await))
}
