//! Several boxes on one prefix.

use crate::support::documents::Shelf;
use crate::support::*;
use serde_json::{Value, json};

const DEVICES: &str = "[[devices]]\nid = 'light.hall'\nname = 'Lantern'\ntopic = 'hall/set'\n\
    [[devices]]\nid = 'lock.side'\nname = 'Side Door'\ntopic = 'side/set'\n";

#[test]
fn a_group_keeps_dialogues_and_ids_together_and_outlives_a_box() {
    let mut house = House::new("group = 'home'", DEVICES, "");
    house.start();
    let (twin, shelf) = house.start_twin();
    let direct = |house: &mut House, node: &str, text: &str| {
        let reply = house.client.request(&format!("node/{node}/say"), text);
        assert_eq!(reply["node"], node);
        reply
    };

    // The broker takes turns, so each of these meets both boxes.
    for _ in 0..2 {
        house.retain("piwit/say", "lantern on");
    }
    for round in 0..4 {
        let asked = direct(&mut house, "twin", "unlock the side door");
        assert_eq!(house.answer(&asked, "yes")["node"], "twin");
        assert_eq!(house.sets(), json!({ "side/set": "UNLOCK" }));
        let session = format!("mine {round}");
        let asked = house.say(json!({ "text": "unlock the side door", "session": session }));
        assert_eq!(house.answer(&asked, "yes")["status"], "ok");
        house.actions();
    }
    let command = |id: usize| json!({ "text": "lantern on", "id": id }).to_string();
    for id in 0..8 {
        [(); 2].iter().for_each(|()| house.client.publish("piwit/say", command(id)));
        let replies = [(); 2].map(|()| house.client.json("piwit/say/reply"));
        assert_eq!(replies.iter().filter(|it| it["error"]["code"] == "duplicate").count(), 1);
        assert_eq!(house.actions().iter().filter(|it| it.0 == "hall/set").count(), 1);
    }

    let same =
        |documents| json!({ "twin": { "same_catalogue": true, "same_documents": documents } });
    house.client.publish("piwit/docs/add", r#"{"name": "oar.txt", "text": "The oar is blue."}"#);
    let [one, other] = [(); 2].map(|()| house.client.json("piwit/docs/add/reply"));
    assert!(one["status"] == "ok" && other["status"] == "ok" && one["node"] != other["node"]);
    house
        .client
        .await_health(|health| health["documents"]["files"] == 2 && health["peers"] == same(true));
    shelf.put("oar.txt", "The oar is red.");
    house.client.request("node/twin/docs/list", "");
    house.client.await_health(|health| health["peers"] == same(false));

    let asked = direct(&mut house, "twin", "unlock the side door");
    direct(&mut house, "twin", &command(99));
    house.actions();
    drop(twin);
    let health = house
        .client
        .await_health(|health| health["peers"] == json!({}) && health["counts"]["ok"] != 0);
    assert_eq!(health["problems"]["boxes"], Value::Null);
    assert_eq!(house.answer(&asked, "yes")["error"]["code"], "offline");
    assert_eq!(house.say_idly(command(99))["error"]["code"], "duplicate");
    assert_eq!(house.say("lantern off")["node"], "box");
}

#[test]
fn boxes_with_no_group_or_with_one_name_warn_of_each_other() {
    let mut house = House::new("", DEVICES, "");
    house.start();
    let (twin, _shelf) = house.start_twin();
    let warns = |health: &Value, part| {
        health["problems"]["boxes"].as_str().is_some_and(|it| it.contains(part))
    };
    house.client.await_health(|health| warns(health, "also served by twin"));
    drop(twin);
    house.client.await_health(|health| health["problems"] == json!({}));

    let shelf = Shelf::new();
    let _namesake = Process::start(&mut house.command("box", &shelf));
    house.client.await_health(|health| warns(health, "another box is called box"));
}
