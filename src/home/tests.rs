//! What is guarded, for devices files as owners write them.

use super::*;
use crate::base::files::Source;
use crate::language::LANGUAGE;
use serde_json::Map;

pub(super) fn home(devices: &str) -> Home {
    let source = Source { name: "devices.toml".into(), text: format!("devices = [{devices}]") };
    let devices = devices_file::read(&source).unwrap();
    let devices = devices.into_iter().map(toml::Spanned::into_inner).collect();
    Home::new(&OwnerFiles { devices, ..OwnerFiles::default() }, &[], LANGUAGE)
}

pub(super) fn discovered(devices: &[Device]) -> Home {
    Home::new(&OwnerFiles::default(), devices, LANGUAGE)
}

/// Whether "on" and whether "off" needs confirmation on the first device.
fn asks(devices: &str) -> [bool; 2] {
    let home = home(devices);
    let mut intents = [Action::TurnOn, Action::TurnOff]
        .map(|action| Intent::new(action, vec![home.devices()[0].id.clone()], Map::new()));
    home.mark(&mut intents, None);
    intents.map(|intent| intent.confirm)
}

#[test]
fn the_direction_that_lowers_security_asks_and_both_where_that_is_unknown() {
    for (device, expected) in [
        ("id = 'lock.a', name = 'Shed'", [false, true]),
        ("id = 'cover.a', name = 'Garage'", [true, false]),
        ("id = 'valve.a', name = 'Yard', class = 'gate'", [true, false]),
        ("id = 'siren.a', name = 'Hall'", [true, false]),
        ("id = 'switch.a', name = 'Alarm Siren'", [true, false]),
        ("id = 'switch.a', name = 'Burglar Alarm'", [true, true]),
        ("id = 'switch.a', name = 'Relay', aliases = ['back gates']", [true, true]),
        ("id = 'light.a', name = 'Opener', class = 'garage'", [true, true]),
        ("id = 'script.a', name = 'Open_Gate'", [true, true]),
        ("id = 'light.a', name = 'Gate Light'", [false, false]),
        ("id = 'switch.a', name = 'Garage Heater'", [false, false]),
        ("id = 'switch.a', name = 'Outdoor Clock'", [false, false]),
    ] {
        assert_eq!(asks(&format!("{{ {device} }}")), expected, "{device}");
    }
}

#[test]
fn a_shared_topic_is_guarded_unless_the_payload_is_plainly_for_another_device() {
    let lock = "{ id = 'lock.a', name = 'Shed', topic = 'hub/set'";
    let json = |state| format!(r#"payload = '{{"state": "{state}"}}'"#);
    let addressed = r#"payload = '{"{{ target }}": "{{ state }}"}'"#;
    for (own, locks, expected) in [
        (
            "payload = { on = 'A1B2', off = 'A1B3' }",
            "payload = { lock = 'FF01', unlock = 'FF02' }",
            [false, false],
        ),
        (
            "payload = { on = 'ff02', off = 'FF01' }",
            "payload = { lock = 'FF01', unlock = 'FF02' }",
            [true, false],
        ),
        (addressed, addressed, [false, false]),
        (&json("{{ state }}"), &json("{{ state }}"), [true, true]),
        ("area = 'Den'", "area = 'Den'", [true, true]),
    ] {
        let lamp = format!("{{ id = 'light.b', name = 'Lamp', topic = 'Hub/set', {own} }}");
        assert_eq!(asks(&format!("{lamp}, {lock}, {locks} }}")), expected, "{own}");
    }
}
