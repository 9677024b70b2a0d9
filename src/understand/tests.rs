//! The parser's rules, without any model. Each row says what the tagger and the classifier would have said.
//!
//! A word is a part of the request unless it is in brackets, which make it an aside, or has a tag after a slash.
//! A `|` opens another command. A room before a colon is the speaker's.

use super::catalogue::BUILT_IN;
use super::check::check;
use super::dialogue::Memory;
use super::doubt::Doubt;
use super::fuzz::{BUILT_INS, index};
use super::propose::{Proposal, Request, dictated, filled, followed_up, timings};
use super::read::{Tag, Tagger, Tags, Token, names::HomeIndex, read, span};
use super::{Setting, candidate::Candidate};
use crate::base::files::Source;
use crate::language::Reason;
use std::sync::LazyLock;

const DEVICES: &str = "\
id,name,area,floor,class
light.study,Study Ceiling,Study,First Floor,
light.desk,Desk Lamp,Study,First Floor,
light.ines,Ines's Bedside,Bedroom,First Floor,
light.omar,Bedside Omar,Bedroom,First Floor,
light.panels,Nanoleaf,Den,Ground Floor,
light.flood,Flood Light,Back Yard,Ground Floor,
light.hall,Hall Light,Hall,Ground Floor,
switch.plug_1,Plug 1 (kettle),Kitchen,Ground Floor,
switch.plug_3,Plug 3 (toaster),Kitchen,Ground Floor,
switch.dishwasher,Dishwasher,Kitchen,Ground Floor,
switch.heater,Heater,Study,First Floor,
fan.den,Den Fan,Den,Ground Floor,
climate.study,TRV Study,Study,First Floor,
cover.blind,Den Blind,Den,Ground Floor,blind
cover.awning,Awning,Back Yard,Ground Floor,awning
lock.side,Side Door,Hall,Ground Floor,
media_player.radio,Radio,Kitchen,Ground Floor,speaker
vacuum.dusty,Dusty,Hall,Ground Floor,
";

static HOME: LazyLock<HomeIndex> =
    LazyLock::new(|| index(&Source { name: "devices.csv".into(), text: DEVICES.into() }).unwrap());

fn with_request<T>(marked: &str, memory: &Memory, then: impl FnOnce(&Request) -> T) -> T {
    let (here, marked) = marked.split_once(": ").map_or((None, marked), |it| (Some(it.0), it.1));
    let (mut text, mut tags, mut is_aside) = (String::new(), Vec::new(), false);
    for word in marked.split(' ') {
        is_aside |= word.starts_with('(');
        let bare = word.trim_matches(['(', ')', '|']);
        let (bare, tag) =
            bare.split_once('/').unwrap_or((bare, if is_aside { "aside" } else { "request" }));
        let tag: Tag = serde_json::from_value(tag.into()).unwrap();
        tags.push((text.len(), (tag, word.starts_with('|'))));
        text += &format!("{bare} ");
        is_aside &= !word.ends_with(')');
    }
    let tag_at = |at| tags.iter().rfind(|it| it.0 <= at).unwrap().1;
    let (text, recognisers) = (text.trim_end(), &*BUILT_INS);
    let setting = Setting { text, here, acts: true, today: None, home: &HOME, recognisers, memory };
    let is_english = |word: &str| !marked.contains(&format!("{word}/name"));
    then(&read(setting, &is_english, |_| Ok(Tags::given(text, tag_at))).unwrap())
}

fn candidate(key: &str, tokens: &[Token], setting: Setting) -> Result<Vec<Candidate>, Reason> {
    let intent = BUILT_INS[0].catalogue.specs.iter().find(|it| it.key == key).unwrap();
    filled(intent, tokens, Vec::new(), setting).map(|it| vec![it]).map_err(|it| it.reason)
}

/// The devices, slots and doubts of what passes the check, or the reason why it does not.
fn checked(all: Result<Vec<Candidate>, Reason>, setting: Setting) -> String {
    let described = |it: &Candidate| {
        let (intent, which) =
            (it.to_intent(&HOME), it.targets.is_ambiguous.then(|| "which of".into()));
        let slots = intent.slots.iter().map(|(name, value)| format!("{name}={value}"));
        let doubts =
            it.doubts.iter().filter(|it| **it != Doubt::Unexplained).map(|it| format!("{it:?}"));
        Vec::from_iter(which.into_iter().chain(intent.targets.clone()).chain(slots).chain(doubts))
            .join(" ")
    };
    let commands = check(Proposal::only(all, setting), setting).commands;
    let each = commands.iter().map(|it| {
        it.candidates
            .first()
            .map_or_else(|| format!("{:?}", it.reason.as_ref().unwrap()), |it| described(it))
    });
    Vec::from_iter(each).join("; ")
}

/// Names each row that fails, and not only the first.
fn assert_rows<const N: usize>(rows: &[[&str; N]], outcome: impl Fn([&str; N]) -> String) {
    let outcomes = rows.iter().map(|row| (row, outcome(*row)));
    let failed =
        Vec::from_iter(outcomes.filter(|(row, got)| row[N - 1] != got).map(|it| format!("{it:?}")));
    assert!(failed.is_empty(), "\n{}", failed.join("\n"));
}

/// Each row has the sentence, the key of an intent, and what comes of its last clause.
fn assert_commands(rows: &[[&str; 3]]) {
    assert_rows(rows, |[marked, key, _]| {
        with_request(marked, &Memory::default(), |Request { clauses, setting, .. }| {
            checked(candidate(key, &clauses.last().unwrap().tokens, *setting), *setting)
        })
    })
}

#[test]
fn the_tagger_knows_each_built_in_intent() {
    let labels = Tagger::intents();
    for intent in &BUILT_IN.specs {
        assert!(
            labels.contains(intent.tagged_as.as_ref().unwrap_or(&intent.key)),
            "{}",
            intent.key
        );
    }
}

#[test]
fn devices_are_found_by_what_people_call_them() {
    assert_commands(&[
        ["plug/name 3/name off", "TurnOff", "switch.plug_3"],
        ["turn on the toaster/name", "TurnOn", "switch.plug_3"],
        ["Omar's/name bedside/name light/name on", "TurnOn", "light.omar"],
        ["turn on the dish/name washer/name", "TurnOn", "switch.dishwasher"],
        ["turn on the floodlight/name", "TurnOn", "light.flood"],
        ["turn on the dishwahser/name", "TurnOn", "switch.dishwasher"],
        ["turn on the hallway/place light/name", "TurnOn", "light.hall"],
        ["turn on the garden/place lights/name", "TurnOn", "light.flood"],
        ["turn off the downstairs/place fans/name", "TurnOff", "fan.den"],
        [
            "set the study/place radiator/name to 19/value",
            "HassClimateSetTemperature",
            "climate.study temperature=19",
        ],
        ["start Dusty/name", "HassVacuumStart", "vacuum.dusty"],
        ["start dustie/name", "HassVacuumStart", "vacuum.dusty Misheard"],
        ["turn on the heater/name", "TurnOn", "switch.heater"],
        ["turn on the bedside/name light/name", "TurnOn", "which of light.ines light.omar"],
    ]);
}

#[test]
fn a_command_takes_in_no_more_than_was_named() {
    assert_commands(&[
        [
            "Study: turn off all the lights/name in my/place room/place",
            "TurnOff",
            "light.desk light.study",
        ],
        ["Bedroom: turn off the lights/name", "TurnOff", "light.ines light.omar"],
        ["turn off the study/place", "TurnOff", "light.desk light.study"],
        ["turn on the hall/place and den/place lights/name", "TurnOn", "light.hall light.panels"],
        [
            "turn off the study/place lights/name except the desk/name lamp/name",
            "TurnOff",
            "light.study",
        ],
        ["turn off the study/place lights/name except that", "TurnOff", "UnclearException"],
        [
            "turn off one of the lights/name in the study/place",
            "TurnOff",
            "which of light.desk light.study",
        ],
        ["turn on the attic/place heater/name", "TurnOn", "UnknownName(\"attic\")"],
        ["turn on the den/place heater/name", "TurnOn", "NoDeviceFits(\"den heater\")"],
        ["turn on the oil/name heater/name", "TurnOn", "switch.heater UnknownName(\"oil\")"],
        ["unlock everything/name", "Unlock", "DeviceCannot(\"Study Ceiling\")"],
    ]);
}

#[test]
fn a_verb_or_a_value_has_to_suit_the_device() {
    assert_commands(&[
        ["close the den/place blind/name 70%/value", "PercentClosed", "cover.blind position=30"],
        ["retract the awning/name", "AwningIn", "cover.awning"],
        ["lower the awning/name a bit", "OpenFurther", "cover.awning position_step=\"up\""],
        ["open the blind/name part way", "Open", "UnusedValue(\"part way\")"],
        ["open the slats on the blind/name", "Open", "UnusedValue(\"slats\")"],
        ["retract the den/place blind/name", "AwningIn", "DeviceCannot(\"Den Blind\")"],
        ["turn the radio/name up by 15/value", "VolumeUp", "media_player.radio volume_step=15"],
        ["pause the heater/name", "HassMediaPause", "DeviceCannot(\"Heater\")"],
        ["set the radio/name treble/part to 3/value", "HassSetVolume", "UnusedName(\"treble\")"],
        ["turn the desk/name lamp/name on in green/value", "TurnOn", "UnusedValue(\"green\")"],
        ["turn on the heater/name 12/value", "TurnOn", "UnusedValue(\"12\")"],
    ]);
}

#[test]
fn the_form_of_a_sentence_raises_doubts() {
    assert_commands(&[
        ["switch the den/place fan/name", "TurnOn", "fan.den NoDirection"],
        ["why did you turn on the heater/name", "TurnOn", "switch.heater Question"],
        ["never turn on the heater/name", "TurnOn", "switch.heater Negated"],
        ["(Ines,) turn on the heater/name", "TurnOn", "switch.heater Reported"],
        ["turn on her lamp/name", "TurnOn", "light.desk UnknownName(\"her\")"],
        ["the heater/name switched on", "TurnOn", "switch.heater Reported"],
        ["he said turn on the heater/name", "TurnOn", "switch.heater Reported"],
        [
            "turn on the heater/name if/condition frost/condition comes/condition",
            "TurnOn",
            "Condition",
        ],
        ["turn on the heater/name tomorrow", "TurnOn", "OtherTime"],
    ]);
}

#[test]
fn a_correction_replaces_what_it_gives_and_it_is_what_the_sentence_named() {
    assert_commands(&[
        [
            "turn on the hall/place light/name , sorry/correction the den/place",
            "TurnOn",
            "light.panels",
        ],
        ["(Ines is asleep,) turn off her light/name", "TurnOff", "light.ines"],
        [
            "turn on the study/place lights/name , not/correction the desk/name lamp/name",
            "TurnOn",
            "light.study",
        ],
        ["turn on the heater/name no/correction the radio/name", "TurnOn", "media_player.radio"],
        [
            "set the den/place fan/name to 20/value I/correction mean/correction 60/value",
            "HassFanSetSpeed",
            "fan.den percentage=60",
        ],
        ["(the heater has run since noon,) switch it/name off", "TurnOff", "switch.heater"],
        [
            "turn on the desk/name lamp/name (and) |dim it/name",
            "Dimmer",
            "light.desk brightness_step=\"down\"",
        ],
        ["(the den is gloomy,) turn on the lights/name in there/place", "TurnOn", "light.panels"],
    ]);
}

#[test]
fn an_aside_that_may_change_the_request_is_noticed() {
    let rows = [
        ["(hey) heater/name on", ""],
        ["heater/name on (my feet are cold)", "dropped"],
        ["(do not) turn on the heater/name", "dropped matters"],
        ["heater/name on, (unless she is out)", "dropped matters"],
        ["heater/name on (while I shower)", "dropped matters"],
        ["open the blind/name , (only halfway)", "dropped matters"],
        ["heater/name on (at 9 pm)", "dropped matters"],
        ["heater/name on, (shut the blind)", "dropped matters"],
        ["heater/name on, (never mind)", "dropped withdraws"],
        ["all lights/name off, (but not the desk lamp)", "dropped spares"],
    ];
    assert_rows(&rows, |[marked, _]| {
        with_request(marked, &Memory::default(), |Request { asides: it, .. }| {
            let all = [
                (it.has_words, "dropped"),
                (it.may_matter, "matters"),
                (it.withdraws, "withdraws"),
                (!it.spared.is_empty(), "spares"),
            ];
            Vec::from_iter(all.iter().filter(|it| it.0).map(|it| it.1)).join(" ")
        })
    });
}

#[test]
fn a_time_is_taken_off_its_command() {
    let rows = [
        ["heater/name on in/time about/time ten/time minutes/time", "later: heater on"],
        ["at/time 6/time pm/time open the blind/name", "later: open the blind"],
        ["heater/name on for/time an/time hour/time", "for a while: heater on"],
        ["set the radio/name to 7/value", ""],
    ];
    assert_rows(&rows, |[marked, _]| {
        with_request(marked, &Memory::default(), |Request { tokens, setting, .. }| {
            let Some((timing, rest)) = timings(tokens, *setting).into_iter().next() else {
                return String::new();
            };
            format!(
                "{}: {}",
                if timing.end.is_some() { "for a while" } else { "later" },
                &setting.text[span(&rest)]
            )
        })
    });
}

#[test]
fn a_fragment_goes_on_from_the_last_command() {
    let rows = [
        ["turn on the hall/place light/name", "TurnOn", "and the den", "HassTurnOn: light.panels"],
        [
            "turn on the desk/name lamp/name",
            "TurnOn",
            "the other one too",
            "HassTurnOn: light.study",
        ],
        [
            "turn on the heater/name",
            "TurnOn",
            "no, the radio",
            "PiwitUndo HassTurnOn: ; media_player.radio",
        ],
        ["turn on the heater/name", "TurnOn", "off", "HassTurnOff: switch.heater"],
        [
            "dim the desk/name lamp/name",
            "Dimmer",
            "a little more",
            "HassSetBrightnessRelative: light.desk brightness_step=\"down\"",
        ],
        [
            "set the den/place fan/name to 20/value",
            "HassFanSetSpeed",
            "make it 45",
            "HassFanSetSpeed: fan.den percentage=45",
        ],
        [
            "pause the radio/name",
            "HassMediaPause",
            "carry on",
            "HassMediaUnpause: media_player.radio",
        ],
        [
            "add flour/text to the shopping list",
            "HassShoppingListAddItem",
            "and a toaster/text",
            "HassShoppingListAddItem: item=\"a toaster\"",
        ],
        ["turn on the heater/name", "TurnOn", "what a day", ""],
    ];
    assert_rows(&rows, |[first, key, fragment, _]| {
        let mut memory = Memory::default();
        let first = with_request(first, &memory, |it| {
            candidate(key, &it.clauses[0].tokens, it.setting).unwrap()
        });
        memory.note_commands(first.into_iter().map(|it| it.explained().remembered()).collect());
        with_request(fragment, &memory, |Request { tokens, setting, .. }| {
            let Some(all) = followed_up(tokens, *setting) else { return String::new() };
            let names = Vec::from_iter(all.iter().map(|it| it.intent.name.clone()));
            format!("{}: {}", names.join(" "), checked(Ok(all), *setting))
        })
    });
}

#[test]
fn what_is_dictated_stays_text() {
    let rows = [
        ["remind me at 8 pm to turn off the heater", "name=\"to turn off the heater\""],
        ["remember that the radio is on loan", "text=\"the radio is on loan\""],
        ["remind me to call when he is back", "Condition"],
        ["remember where the key is?", ""],
    ];
    assert_rows(&rows, |[marked, _]| {
        with_request(marked, &Memory::default(), |Request { tokens, setting, .. }| {
            dictated(tokens, *setting)
                .map_or_else(String::new, |it| checked(it.candidate.map(|it| vec![it]), *setting))
        })
    });
}
