//! A reading in the plain words in which the model checks it, as the built-in pairs have them.

use super::draft::Draft;
use super::learn::Scope;
use super::mentions::HomeIndex;
use super::weigh::Weighed;
use crate::language::{Message, Reading};

impl Draft {
    pub fn gloss(&self, weighed: &Weighed, home: &HomeIndex) -> String {
        let (skill, entry) = (weighed.skill, &weighed.skill.catalogue.entries[self.entry]);
        let devices = home.called(&self.targets, self.ambiguous, &self.unused);
        let intent = self.intent(std::slice::from_ref(skill), home);
        let values = self.values.iter().map(|(at, filling)| filling.in_words(&entry.slots[*at]));
        let values: Vec<_> =
            Some(devices.clone()).filter(|it| !it.is_empty()).into_iter().chain(values).collect();
        let key = entry.spoken_key();
        let reading = if entry.built_in {
            let domain = self.targets.first().map_or("", |id| &home.devices()[*id].domain);
            Reading::BuiltIn { intent: &intent, domain, devices: &devices }
        } else if !entry.description.is_empty() {
            Reading::Described { description: &entry.description, values: &values }
        } else if entry.examples.is_empty() || self.scope == Scope::Home {
            Reading::Described { description: &key, values: &values }
        } else {
            let example = skill.learnt.nearest(&weighed.heard.prediction, self.entry);
            Reading::ByExample { name: &key, example }
        };
        Message::Reading(&reading).to_string()
    }
}
