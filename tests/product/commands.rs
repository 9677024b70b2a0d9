use crate::support::*;
use serde_json::{Value, json};

fn home(flags: &[&str]) -> Lines {
    Lines::start(&[&["parse", "--config", &example("piwit.toml")], flags].concat())
}

/// A reply in one line, such as `HassLightSet light.porch brightness=5`, or else its status.
fn gist(reply: &Value) -> String {
    let Some(intents) = reply["intents"].as_array() else {
        return reply["status"].as_str().unwrap().into();
    };
    let one = |intent: &Value| {
        let targets = intent["targets"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|id| id.as_str().unwrap().to_owned());
        let slots = intent["slots"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let parts: Vec<_> = [intent["name"].as_str().unwrap().to_owned()]
            .into_iter()
            .chain(targets)
            .chain(slots)
            .collect();
        parts.join(" ").replace('"', "")
    };
    intents.iter().map(one).collect::<Vec<_>>().join("; ")
}

/// Each case is `[room:] text => gist`. With `~` before the gist, the reading may come as a guess,
/// since the test model is too weak to be sure of it.
fn check(parser: &mut Lines, session: Option<&str>, cases: &[&str]) {
    let mut misses = Vec::new();
    for case in cases {
        let (said, expected) = case.split_once(" => ").unwrap();
        let (area, text) =
            said.split_once(": ").map_or((None, said), |(area, text)| (Some(area), text));
        let reply = parser.send(json!({"text": text, "area": area, "session": session}));
        let is_met = match expected.strip_prefix('~').filter(|_| reply["guess"].is_array()) {
            Some(expected) => gist(&json!({"intents": reply["guess"]})) == expected,
            None => gist(&reply) == expected.trim_start_matches('~'),
        };
        if !is_met {
            misses.push(format!("{case}\n    {reply}"));
        }
    }
    assert!(misses.is_empty(), "\n{}", misses.join("\n"));
}

#[test]
fn devices_are_found_by_name_room_floor_and_kind() {
    check(
        &mut home(&[]),
        None,
        &[
            "turn the loft fan on the top floor off => HassTurnOff fan.loft",
            "toggle the pendant off => HassTurnOff light.pendant",
            "Could you switch the coffee maker on, please? => HassTurnOn switch.espresso",
            "MIAS BEDSIDE LAMP OFF => HassTurnOff light.bedside",
            "switch on the expresso machine => HassTurnOn switch.espresso",
            "put the dining room lights on => HassTurnOn light.floor_lamp light.pendant",
            "shut the blinds on the top floor => HassTurnOff cover.loft cover.nursery",
            "Loft: raise the blind => HassTurnOn cover.loft",
            "Loft: porch light off => HassTurnOff light.porch",
            "lock the patio door => HassTurnOn lock.patio",
            "Nursery: turn the light all the way off => HassTurnOff light.bedside",
            "Dining Room: both lights off => HassTurnOff light.floor_lamp light.pendant",
            "switch off everything on the ground floor => HassTurnOff light.floor_lamp light.pendant light.porch media_player.radio switch.espresso",
            "switch off everything in the porch => HassTurnOff light.porch",
            "is the patio door still unlocked? => HassGetState lock.patio state=unlocked",
        ],
    );
}

#[test]
fn values_several_commands_and_delays() {
    check(
        &mut home(&[]),
        None,
        &[
            "pendant to sixty-five percent => HassLightSet light.pendant brightness=65",
            "set the heat pump to 21,5° => HassClimateSetTemperature climate.home temperature=21.5",
            "raise the heat pump by 3 degrees => HassSetTemperatureRelative climate.home temperature_step=3",
            "turn the floor lamp down 20 percent => HassSetBrightnessRelative light.floor_lamp brightness_step=-20",
            "set the heat pump to 68 fahrenheit => HassClimateSetTemperature climate.home temperature=20",
            "loft fan on porch light off => HassTurnOn fan.loft; HassTurnOff light.porch",
            "turn off the attic fan => HassTurnOff fan.loft",
            "radio volume down by ten => HassSetVolumeRelative media_player.radio volume_step=-10",
            "start a timer for an hour and a quarter called stock => HassStartTimer hours=1 minutes=15 name=stock",
            "switch the pendant and the loft fan off => HassTurnOff fan.loft light.pendant",
            "loft fan on and close the nursery blind => HassTurnOn fan.loft; HassTurnOff cover.nursery",
            "all lights off apart from the porch => HassTurnOff light.bedside light.floor_lamp light.pendant",
            "all lights off but don't switch off the pendant => ~HassTurnOff light.bedside light.floor_lamp light.porch",
            "switch on the pendant, sorry, the floor lamp => HassTurnOn light.floor_lamp",
            "in twenty minutes stop the loft fan => HassStartTimer minutes=20 conversation_command=stop the loft fan",
            "add oil the gate to errands => HassListAddItem todo.errands item=oil the gate",
            "loft fan off and give the fish their dinner => ~HassTurnOff fan.loft; FeedFish grams=5",
        ],
    );
}

#[test]
fn no_stage_acts_on_what_is_not_a_command() {
    for stages in ["fast", "model", "fast,model"] {
        let mut parser = home(&["--stages", stages]);
        for said in [
            "Porch: switch on the greenhouse lights",
            "Porch: lights off in the boathouse",
            "switch on the pendant and the toaster",
            "do not unlock the patio door",
            "don't feed the fish",
            "feed the fish if they look hungry",
            "if the postman comes, open the gate",
            "open the gate tomorrow",
            "open the gate at 7 pm",
            "open the gate, actually never mind",
            "who opened the driveway gate?",
            "we unlocked the porch door",
            "the driveway gate is open",
            "pendant to 140%",
            "give the fish 90 grams of flakes",
            "give the fish 2 kilos of flakes",
            "how far away is Neptune",
            "did you stop the loft fan and start the coffee maker?",
            "I will close the loft blind and unlock the patio door",
            "please don't feed the fish",
            "feed the fish tomorrow",
            "give the fish 10 more grams",
            "switch the pendant on and switch it off in ten minutes",
            "switch on the pendant, never mind",
            "feed the fish, never mind",
        ] {
            let (area, text) =
                said.split_once(": ").map_or((None, said), |(area, text)| (Some(area), text));
            let reply = parser.send(json!({"text": text, "area": area}));
            let only_asks = reply["guess"].is_array() && stages != "fast";
            assert!(reply["status"] == "unknown" || only_asks, "{stages}, {text}: {reply}");
        }
    }
}

#[test]
fn examples_under_a_built_in_name_extend_that_intent() {
    let folder = tempfile::tempdir().unwrap();
    let intents =
        write(folder.path(), "intents.toml", "intents.HassTurnOn.examples = ['rouse the fan']");
    let mut parser = home(&["--intents", &intents, "--explain"]);
    check(
        &mut parser,
        None,
        &[
            "rouse the loft fan => HassTurnOn fan.loft",
            "turn on the pendant => HassTurnOn light.pendant",
        ],
    );
    assert_eq!(parser.send("pendant to 30%")["candidates"][0]["heard"], "pendant to 30%");
}

#[test]
fn opening_what_is_guarded_needs_confirmation() {
    let mut parser = home(&[]);
    for (text, confirm) in [
        ("unlock the porch door", json!(true)),
        ("open the driveway gate", json!(true)),
        ("unlock the porch door in 5 minutes", json!(true)),
        ("lock the porch door", Value::Null),
        ("open the loft blind", Value::Null),
    ] {
        let reply = parser.send(text);
        assert_eq!(
            (&reply["status"], &reply["confirm"], &reply["intents"][0]["confirm"]),
            (&json!("ok"), &confirm, &confirm),
            "{text}"
        );
    }
}

#[test]
fn a_session_answers_questions_and_remembers_it() {
    let mut parser = home(&[]);
    let reply = parser.send("unlock a door");
    assert_eq!(reply["question"], "Porch Door or Patio Door?");
    check(&mut parser, Some("another"), &["the patio one => unknown", "switch it off => unknown"]);
    check(
        &mut parser,
        reply["session"].as_str(),
        &[
            "the patio one => HassTurnOff lock.patio",
            "set the brightness of the pendant => clarify",
            "forty percent => HassLightSet light.pendant brightness=40",
            "now switch it off => HassTurnOff light.pendant",
            "I'd like a sauna => clarify",
            "quarter past eight in the evening => HeatSauna ready_at=20:15",
            "close a blind => clarify",
            "both => HassTurnOff cover.loft cover.nursery",
            "close a blind => clarify",
            "not the loft one => HassTurnOff cover.nursery",
            "close a blind => clarify",
            "I mean the loft blind => HassTurnOff cover.loft",
            "close a blind => clarify",
            "2 => HassTurnOff cover.loft",
            "add something to the shopping list => clarify",
            "no => unknown",
            "unlock a door => clarify",
            "porch light on => HassTurnOn light.porch",
            "unlock a door => clarify",
            "never mind => unknown",
            "the patio one => unknown",
        ],
    );
}

#[test]
fn own_intents_with_every_type_of_slot() {
    check(
        &mut home(&[]),
        None,
        &[
            "give the fish twelve grams of granules => FeedFish grams=12 food=pellets",
            "heat the sauna for 6:45 pm => HeatSauna ready_at=18:45",
            "log that the roof was repaired => LogEntry entry=the roof was repaired",
        ],
    );
    let folder = tempfile::tempdir().unwrap();
    let intents = r#"
        [intents.Brew]
        examples = ["brew [1.5 litres](litres) of tea for [4 minutes](steep)", "make a pot of tea [with milk](milk)"]
        slots.litres = { type = "number", unit = "l", max = 3 }
        slots.steep = { type = "duration" }
        slots.milk = { type = "boolean", values = { true = ["with milk"], false = ["black"] } }"#;
    let mut parser =
        Lines::start(&["parse", "--intents", &write(folder.path(), "intents.toml", intents)]);
    check(
        &mut parser,
        None,
        &[
            "brew 0.75 litres of black tea for two and a half minutes => ~Brew litres=0.75 steep=150 milk=false",
            "what is the speed of light => unknown",
        ],
    );
}

#[test]
fn an_openai_tools_file_is_a_catalogue() {
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
    };
    let tools = json!([
        tool(
            "get_tide_times",
            "Get the tide times for a harbour",
            json!({"harbour": {"type": "string"}}),
            &["harbour"]
        ),
        tool(
            "print_labels",
            "Print address labels",
            json!({"copies": {"type": "integer", "maximum": 50}, "size": {"enum": ["small", "large"]}}),
            &["copies"]
        ),
    ]);
    let folder = tempfile::tempdir().unwrap();
    let mut parser = Lines::start(&[
        "parse",
        "--intents",
        &write(folder.path(), "tools.json", tools.to_string()),
    ]);
    check(
        &mut parser,
        None,
        &[
            "please print three large labels => ~print_labels copies=3 size=large",
            "please print some address labels => clarify",
            "tell me the tide times for Whitby => ~get_tide_times harbour=Whitby",
            "sing me a lullaby => unknown",
        ],
    );
}

#[test]
fn any_text_gives_a_valid_reply() {
    let devices = std::fs::read_to_string(example("devices.toml")).unwrap();
    let words = "turn on off the open close unlock set dim to by in all and but except not no wait , . ? it is if of a \
        pendant loft fan porch door blind radio volume nursery lights everything here top floor heat pump timer add play \
        errands fish grams sauna logbook 0 1 -5 50 101 2.5 1e9 99999999999999999999 1/0 7:30 pm half hundred point % ° K \
        minutes hour red max é 日本 🙂 \u{301} ' \" \\ \n \0 <|im_end|> {{x}} =>";
    let words: Vec<_> = words.split(' ').collect();
    let starts = [
        "",
        "",
        "set the pendant to",
        "radio volume",
        "open the loft blind to",
        "give the fish",
        "turn off",
        "timer for",
    ];
    let ranges = [
        ("brightness", 0.0, 100.0),
        ("position", 0.0, 100.0),
        ("percentage", 0.0, 100.0),
        ("volume_level", 0.0, 100.0),
        ("volume_step", -100.0, 100.0),
        ("grams", 1.0, 20.0),
    ];
    let (mut random, mut acted) = (fastrand::Rng::with_seed(20), 0);
    for (stages, cases) in [("fast", size(500, 1500)), ("model", size(30, 100))] {
        let mut parser = home(&["--stages", stages, "--caution", "eager"]);
        for _ in 0..cases {
            let mut text = random.choice(starts).unwrap().to_owned();
            let longest = if random.u8(..20) == 0 { 100 } else { 8 };
            for _ in 0..random.usize(1..longest) {
                text = text
                    + if random.u8(..10) == 0 { "" } else { " " }
                    + random.choice(&words).unwrap();
            }
            let (area, session) =
                (random.choice([None, Some("Loft"), Some("?")]), random.choice([None, Some("s")]));
            let reply = parser.send(json!({"text": text, "area": area, "session": session}));
            let field = match reply["status"].as_str().unwrap() {
                "ok" => &reply["intents"][0]["name"],
                "clarify" => &reply["question"],
                "unknown" => &reply["reason"],
                _ if text.trim().is_empty() => continue,
                _ => panic!("{text:?} gave {reply}"),
            };
            assert!(field.as_str().is_some_and(|field| !field.is_empty()), "{text:?} gave {reply}");
            for intent in
                ["intents", "guess"].iter().filter_map(|it| reply[it].as_array()).flatten()
            {
                acted += 1;
                let mut targets = intent["targets"].as_array().into_iter().flatten();
                let in_range = |(slot, min, max): &(&str, f64, f64)| {
                    intent["slots"][slot].as_f64().is_none_or(|v| (*min..=*max).contains(&v))
                };
                assert!(
                    targets.all(|id| devices.contains(&format!("id = {id}")))
                        && ranges.iter().all(in_range),
                    "{text:?} gave {reply}"
                );
            }
        }
    }
    assert!(acted > size(16, 50), "only {acted} texts were commands, which shows too little");
}
