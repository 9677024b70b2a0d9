//! `generate`: the fields of its request, and its reply.

use super::request::{Fields, Invalid, bad};
use super::{Body, Code, Reply, Request};
use crate::engine::{Pace, Role};
use crate::generate::{CONTEXT_TOKENS, Generator, Refusal, Task, USUAL_TOKENS};
use serde::Deserialize;
use serde_json::{Map, Value};

const MAX_MESSAGES: usize = 200;
const MAX_SCHEMA_BYTES: usize = 16 << 10;

/// What does the work that commands and questions may overtake.
pub struct Writers {
    pub generator: Generator,
    pub extractor: crate::extract::Extractor,
}

#[derive(Deserialize)]
struct Turn {
    role: Role,
    content: String,
}

pub(super) fn of_prompt(prompt: &str) -> Result<Task, Invalid> {
    if prompt.trim().is_empty() {
        return Err(bad("The request has no text."));
    }
    Ok(Task { messages: vec![(Role::User, prompt.into())], ..Task::default() })
}

pub(super) fn task(fields: &Fields) -> Result<Task, Invalid> {
    let prompt: Option<String> =
        fields.typed("text", "a string")?.or(fields.typed("prompt", "a string")?);
    let form = "a list of objects, each with a `role` (system, user or assistant) and a `content`";
    let mut task = match (prompt, fields.typed::<Vec<Turn>>("messages", form)?) {
        (Some(prompt), None) => of_prompt(&prompt)?,
        (None, Some(turns)) if (1..=MAX_MESSAGES).contains(&turns.len()) => Task {
            messages: turns.into_iter().map(|turn| (turn.role, turn.content)).collect(),
            ..Task::default()
        },
        _ => {
            return Err(bad(format!(
                "The request needs either `text` or from 1 to {MAX_MESSAGES} `messages`."
            )));
        }
    };

    let tokens = |name| {
        let count = fields.typed::<usize>(name, "a whole number")?;
        match count {
            Some(0) => Err(bad(format!("`{name}` must be at least 1."))),
            Some(count) if count > CONTEXT_TOKENS => Err(Invalid(
                Code::TooLarge,
                format!("`{name}` is {count}; the context limit is {CONTEXT_TOKENS}."),
            )),
            count => Ok(count),
        }
    };
    task.max_tokens = tokens("max_tokens")?;
    if fields.typed("think", "true or false")? == Some(true) {
        task.think_tokens = tokens("think_tokens")?.unwrap_or(USUAL_TOKENS);
    }
    task.seed = fields.typed("seed", "a whole number")?;
    task.temperature = fields.typed("temperature", "from 0 to 2")?.unwrap_or(0.0);
    if !(0.0..=2.0).contains(&task.temperature) {
        return Err(bad("`temperature` must be from 0 to 2."));
    }
    task.schema = fields.typed::<Map<_, _>>("schema", "a JSON object")?.map(Value::Object);
    if task.schema.as_ref().is_some_and(|schema| schema.to_string().len() > MAX_SCHEMA_BYTES) {
        let message = format!("`schema` is over the limit of {} KiB.", MAX_SCHEMA_BYTES >> 10);
        return Err(Invalid(Code::TooLarge, message));
    }
    Ok(task)
}

/// `partial` gets the replies that come before the last, if the request asks for a stream.
pub(super) fn reply(
    generator: &mut Generator,
    request: &Request,
    partial: &dyn Fn(Reply),
    pace: &mut Pace,
) -> Reply {
    let mut stream = |text: &str| {
        if request.stream {
            partial(Reply::new(Body::Partial { text: text.into() }).with_id(request));
        }
    };
    let refusal =
        match generator.write(&request.task, &mut stream, pace).map_err(|it| it.downcast()) {
            Ok(written) => return Reply::decided(Body::Written(written), pace),
            Err(Err(error)) => return Reply::failure(&error),
            Err(Ok(refusal)) => refusal,
        };
    match refusal {
        Refusal::TooLong(why) => Reply::error(Code::TooLarge, why),
        Refusal::BadSchema(why) => Reply::error(Code::BadRequest, why),
        Refusal::Invalid(why) => {
            pace.trace.is_valid = Some(false);
            Reply { trace: pace.trace, ..Reply::error(Code::InvalidOutput, why) }
        }
    }
}
