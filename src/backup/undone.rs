//! What restoring older devices and intents files takes back, a sentence each.

use crate::home::{Definition, Device, OwnerFiles};

pub fn by_catalogues(now: &OwnerFiles, then: &OwnerFiles) -> Vec<String> {
    let of_device = |device: &Device| {
        let name = if device.name.is_empty() { &device.id } else { &device.name };
        let restored = then.devices.iter().find(|it| it.id == device.id);
        let loses = |has: fn(&Device) -> bool| has(device) && !restored.is_some_and(has);
        match restored {
            _ if loses(|it| it.confirm) => {
                Some(format!("{name} loses its mark to confirm, and so no longer asks first."))
            }
            _ if loses(|it| it.keep_on == Some(true)) => {
                Some(format!("{name} loses its mark to keep it on."))
            }
            None => Some(format!("The entry for {name} goes.")),
            Some(restored) => {
                (restored != device).then(|| format!("The entry for {name} changes back."))
            }
        }
    };
    let of_intent = |(key, intent): (&String, &Definition)| {
        let kind = if intent.steps.is_empty() { "intent" } else { "routine" };
        match then.intents.get(key) {
            None => Some(format!("The {kind} {key} goes.")),
            Some(restored) if intent.confirm && !restored.confirm => Some(format!(
                "The {kind} {key} loses its mark to confirm, and so no longer asks first."
            )),
            Some(restored) => {
                (restored != intent).then(|| format!("The {kind} {key} changes back."))
            }
        }
    };
    let mut all = Vec::from_iter(
        now.devices.iter().filter_map(of_device).chain(now.intents.iter().filter_map(of_intent)),
    );
    // These matter most, and a long list is cut short.
    all.sort_by_key(|sentence| !sentence.contains(" loses its mark "));
    all
}
