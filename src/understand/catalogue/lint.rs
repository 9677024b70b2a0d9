//! Slips in the devices and intents files that leave them readable, but with a part that can
//! never work. They don't keep piwit from starting.

use super::{BUILT_IN, Catalogue, CatalogueFiles, IntentSpec, Reader};
use crate::base::files::Source;
use crate::base::template::{Payload, Template};
use crate::home::{Device, Switching, devices_file, is_known_domain, nearest_domain, wired};
use anyhow::Result;

/// A slip in words, and the text by which its line is found.
type Slip = (String, String);

struct Lint<'a> {
    /// The built-in intents and the owner's.
    specs: Vec<&'a IntentSpec>,
    is_own_topic: &'a dyn Fn(&str) -> bool,
}

impl CatalogueFiles {
    /// Each slip, with its file and line. `is_own_topic` tells the topics that piwit listens on.
    pub fn slips(&self, read: Reader, is_own_topic: &dyn Fn(&str) -> bool) -> Result<Vec<String>> {
        let [devices, intents] =
            [&self.devices, &self.intents].map(|it| it.as_deref().map(read).transpose());
        let (devices, intents) = (devices?, intents?);
        let own = intents.as_ref().map(Catalogue::read).transpose()?.unwrap_or_default();

        let lint = Lint {
            specs: BUILT_IN.specs.iter().chain(&own.specs).map(|it| &**it).collect(),
            is_own_topic,
        };
        let mut slips = own.left_out.clone();
        if let Some(source) = &devices {
            for device in devices_file::read(source)? {
                let mut found = lint.device(device.get_ref());
                found.extend(unfinished(device.get_ref()).filter(|_| !self.bridged));
                slips.extend(
                    found.into_iter().map(|slip| located(source, device.span().start, slip)),
                );
            }
        }
        if let Some(source) = &intents {
            for spec in &own.specs {
                let found = lint.intent(spec);
                slips.extend(found.into_iter().map(|slip| located(source, spec.offset, slip)));
            }
        }
        Ok(slips)
    }
}

/// Names the first line from `start` on that has the slip's text as a whole word.
fn located(source: &Source, start: usize, (message, text): Slip) -> String {
    let rest = &source.text[start..];
    let is_whole = |(at, _): &(usize, &str)| {
        !rest[..*at].ends_with(char::is_alphanumeric)
            && !rest[at + text.len()..].starts_with(char::is_alphanumeric)
    };
    let within = rest.match_indices(&text).find(is_whole).map_or(0, |(at, _)| at);
    source.mistake(start + within, message).to_string()
}

impl Lint<'_> {
    fn device(&self, device: &Device) -> Vec<Slip> {
        let Device { id, domain, topic, payload, .. } = device;
        let is_used = self.specs.iter().any(|spec| spec.domains.contains(domain));
        let mut slips = Vec::from_iter(misspelt(domain).filter(|_| !is_used));
        let templates = payload.iter().flat_map(Payload::templates);
        let further = device.topics.iter().map(|(key, topic)| (Some(&**key), topic));
        for (key, template) in
            topic.iter().map(|topic| (None, topic)).chain(further).chain(templates)
        {
            slips.extend(key.and_then(|key| self.unknown_key(key, domain)));
            let unknown =
                template.unknown_name(|name| self.specs.iter().any(|it| it.has_slot(name)));
            slips.extend(
                unknown.map(|name| (format!("the template uses {name}, which is no slot"), name)),
            );
        }
        let topics = topic
            .iter()
            .chain(device.topics.values())
            .map(Template::as_str)
            .chain(device.followed_topics());
        slips.extend(topics.filter_map(|topic| self.own_topic(topic)));
        slips.into_iter().map(|(message, text)| (format!("{id}: {message}"), text)).collect()
    }

    fn intent(&self, spec: &IntentSpec) -> Vec<Slip> {
        let topics = spec.topic.iter().chain(spec.answer_topic());
        let topic = topics.filter_map(|topic| self.own_topic(topic.as_str()));
        let slips = spec.domains.iter().filter_map(|domain| misspelt(domain)).chain(topic);
        slips.map(|(message, text)| (format!("{}: {message}", spec.key), text)).collect()
    }

    fn unknown_key(&self, key: &str, domain: &str) -> Option<Slip> {
        let names_it = |spec: &&IntentSpec| {
            spec.slots.keys().chain([&spec.name]).any(|name| name.to_lowercase() == key)
        };
        // An entry that only adds to a discovered device may be of any kind.
        let kinds = match is_known_domain(domain) {
            true => vec![Switching::of(domain)],
            false => vec![Switching::OnOff, Switching::OpenClose, Switching::LockUnlock],
        };
        let commands: Vec<_> =
            kinds.into_iter().flat_map(Switching::commands).chain(wired::FURTHER_KEYS).collect();
        let is_known = commands.contains(&key) || self.specs.iter().any(names_it);
        let message = format!(
            "the payload key {key} is none of {}, nor a slot or an intent",
            commands.join(", ")
        );
        (!is_known).then(|| (message, key.into()))
    }

    fn own_topic(&self, topic: &str) -> Option<Slip> {
        (self.is_own_topic)(topic)
            .then(|| (format!("{topic} is one of piwit's own topics"), topic.into()))
    }
}

/// Where no bridge finds devices, an entry that is not a whole one is a slip, unless it marks or
/// places a device, as is done for those of a bridge that is only turned off.
fn unfinished(device: &Device) -> Option<Slip> {
    let Device { id, name, area, floor, class, aliases, confirm, keep_on, .. } = device;
    let adds = *confirm
        || keep_on.is_some()
        || !aliases.is_empty()
        || [area, floor, class].iter().any(|it| it.is_some());
    let lack = match name.contains(char::is_alphanumeric) {
        true => "needs a domain, such as light or switch",
        false => "has no name",
    };
    let waits = adds && !device.is_wired();
    (!device.is_whole() && !waits).then(|| (format!("{id} {lack}"), id.clone()))
}

/// Home Assistant's add-ons have domains of their own, so only one near a known domain is a slip.
fn misspelt(domain: &str) -> Option<Slip> {
    let meant = nearest_domain(domain).filter(|meant| *meant != domain)?;
    Some((format!("there is no domain {domain}; is it {meant}?"), domain.into()))
}
