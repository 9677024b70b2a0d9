//! Calls that need an answer first: media is searched for, and a list's item is looked up, since
//! Home Assistant takes only its exact spelling.

use super::services::{self, SEARCH};
use crate::home::Failure;
use crate::language::text::terms;
use serde_json::{Value, json};

pub struct Lookup {
    service: String,
    data: Value,
}

impl Lookup {
    /// The message to send first, and what is to be done with its answer, if a call needs that.
    pub fn before(service: &str, data: &Value) -> Option<(Value, Self)> {
        let first = match service {
            SEARCH => services::message(service, data.clone()),
            "todo.update_item" | "todo.remove_item" => {
                json!({ "type": "todo/item/list", "entity_id": data["entity_id"] })
            }
            "shopping_list.complete_item" => json!({ "type": "shopping_list/items" }),
            _ => return None,
        };
        Some((first, Self { service: service.into(), data: data.clone() }))
    }

    /// The call itself.
    pub fn after(self, answer: &Value) -> Result<Value, Failure> {
        let Self { service, mut data } = self;
        if service == SEARCH {
            let player = data["entity_id"].as_str().unwrap_or_default();
            let best = answer["response"][player]["result"].get(0).ok_or(Failure::NoMediaFound)?;
            let data = json!({ "entity_id": player, "media_content_id": best["media_content_id"], "media_content_type": best["media_content_type"] });
            return Ok(services::message("media_player.play_media", data));
        }
        let (items, [field, name, handle]) = match answer.get("items") {
            Some(items) => (items, ["item", "summary", "uid"]),
            None => (answer, ["name"; 3]),
        };
        let wanted = data[field].as_str().unwrap_or_default();
        let rank = |item: &Value| {
            let own = item[name].as_str()?;
            let is_same = own.trim().to_lowercase() == wanted.to_lowercase();
            let is_done = item["status"] == "completed" || item["complete"] == true;
            (is_same || !terms(own).is_empty() && terms(own) == terms(wanted))
                .then_some((is_done, !is_same))
        };
        let fitting =
            items.as_array().into_iter().flatten().filter_map(|item| Some((rank(item)?, item)));
        data[field] = fitting.min_by_key(|it| it.0).ok_or(Failure::NoSuchItem)?.1[handle].clone();
        Ok(services::message(&service, data))
    }
}
