//! The one place that decides what needs a person's confirmation.
//!
//! The decision follows the message, not the words. An intent is guarded if it is marked, if it
//! reaches a protected device by itself or through a group, or if what it publishes goes to a topic
//! on which a protected device listens.

use super::kinds::{self, NameHints, Purpose, Switching};
use super::{Action, Device, Home, Intent, Outgoing, relative, wired};
use crate::base::template::Payload;
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::HashSet;

/// The words of a payload that say what to do, and not which device is to do it.
const COMMAND_WORDS: [&str; 12] =
    ["on", "off", "open", "close", "lock", "unlock", "toggle", "stop", "true", "false", "0", "1"];

/// Which actions on a device need confirmation.
#[derive(Clone, Debug, Default, PartialEq)]
enum Protection {
    #[default]
    None,
    /// All but the one that makes the place safer.
    AllBut(Action),
    All,
}

impl Protection {
    fn of(device: &Device, purposes: &[Purpose]) -> Self {
        let is_sensitive = purposes.iter().any(|purpose| *purpose != Purpose::Essential);
        // One message for both ways works like a button, which may as well open as close.
        let toggles = device.payload.as_ref().is_some_and(Payload::repeats_itself);
        let is_only = |wanted| purposes.iter().all(|it| [wanted, Purpose::Essential].contains(it));
        match Switching::of(&device.domain) {
            _ if device.confirm => Self::All,
            _ if !is_sensitive => Self::None,
            _ if toggles => Self::All,
            Switching::LockUnlock => Self::AllBut(Action::TurnOn),
            Switching::OpenClose if is_only(Purpose::Entrance) => Self::AllBut(Action::TurnOff),
            Switching::OnOff if is_only(Purpose::Siren) => Self::AllBut(Action::TurnOff),
            // Whether a relay's "off" locks or releases depends on the wiring.
            _ => Self::All,
        }
    }

    /// `action` is None where it is not known what the message will do.
    fn covers(&self, action: Option<&Action>) -> bool {
        match self {
            Self::None => false,
            // Stopping a door that is closing on someone must not wait for a question.
            Self::AllBut(safe) => action != Some(safe) && action != Some(&Action::StopMoving),
            Self::All => true,
        }
    }
}

#[derive(Default)]
struct Traits {
    protection: Protection,
    /// It is a lock, an entrance, an alarm or a siren.
    is_sensitive: bool,
    keeps_on: bool,
}

/// A protected device, or a group that holds one, which takes commands over MQTT.
struct Listener {
    device: usize,
    /// The topics that the devices file gives it or that it has announced, in lower case.
    wired_topics: Vec<String>,
}

#[derive(Default)]
pub(super) struct Guard {
    /// By the devices' numbers.
    traits: Vec<Traits>,
    listeners: Vec<Listener>,
    /// The base topic of a bridge whose devices are not known yet, so any of them may be protected.
    pub unlisted_base: Option<String>,
}

impl Guard {
    pub fn new(home: &Home, hints: &dyn NameHints) -> Self {
        let traits_of = |device: &Device| {
            let purposes = kinds::purposes(device, hints);
            let seems_essential =
                device.domain == "switch" && purposes.contains(&Purpose::Essential);
            Traits {
                protection: Protection::of(device, &purposes),
                is_sensitive: purposes.iter().any(|purpose| *purpose != Purpose::Essential),
                keeps_on: device.keep_on.unwrap_or(seems_essential),
            }
        };
        let traits: Vec<_> = home.all.iter().map(traits_of).collect();
        let is_protected =
            |at: &usize| home.reach(*at).iter().any(|it| traits[*it].protection.covers(None));
        let listener = |device| Listener { device, wired_topics: wired::topics(&home.all[device]) };
        let listeners = (0..home.all.len()).filter(is_protected).map(listener).collect();
        Self { traits, listeners, unlisted_base: None }
    }
}

/// Whether a device, as the owner describes it, would need confirmation for anything.
pub(super) fn is_protected(device: &Device, hints: &dyn NameHints) -> bool {
    Protection::of(device, &kinds::purposes(device, hints)).covers(None)
}

impl Home {
    /// Sets `confirm` on each intent that needs it. `area` is the speaker's room.
    pub fn mark(&self, intents: &mut [Intent], area: Option<&str>) {
        for intent in intents {
            self.mark_for_later(&mut intent.later, area);
            let ends =
                intent.period.iter().flat_map(|period| &period.returns).flat_map(|it| &it.commands);
            intent.confirm |= intent.later.iter().any(|later| later.confirm)
                || ends.chain([&*intent]).any(|it| self.asks_for(it, area));
        }
    }

    /// The same for commands that wait. How a device will be when its period starts is not known
    /// yet, so it may have to be switched back.
    pub fn mark_for_later(&self, intents: &mut [Intent], area: Option<&str>) {
        self.mark(intents, area);
        let is_unplanned =
            |it: &&mut Intent| it.period.as_ref().is_some_and(|it| it.returns.is_empty());
        for intent in intents.iter_mut().filter(is_unplanned) {
            intent.confirm |= intent.opposite().is_some_and(|end| self.asks_for(&end, area));
        }
    }

    /// Whether an intent by itself needs confirmation, whatever it holds for later.
    pub fn asks_for(&self, intent: &Intent, area: Option<&str>) -> bool {
        let mut targets = intent.targets.iter().filter_map(|id| self.number(id));
        intent.own_key().is_some_and(|key| self.is_marked(key))
            || intent.targets.is_empty() && self.guards(intent, None, area)
            || targets.any(|target| self.guards(intent, Some(target), area))
    }

    /// Whether the owner's intent with this key has `confirm = true`.
    pub fn is_marked(&self, key: &str) -> bool {
        self.intents.get(key).is_some_and(|intent| intent.confirm)
    }

    /// Whether an intent's message for one of its targets needs confirmation.
    pub fn guards(&self, intent: &Intent, target: Option<usize>, area: Option<&str>) -> bool {
        if intent.only_reads() {
            return false;
        }
        if target.is_some_and(|target| !intent.question && self.protects(target, intent)) {
            return true;
        }
        if relative::possible(intent).iter().any(|outright| self.guards(outright, target, area)) {
            return true;
        }
        let device = target.map(|target| &self.all[target]);
        match wired::plan(intent, device, area).map(|plan| Some(plan.ok()?.outgoing)) {
            Some(outgoing) => outgoing.iter().flat_map(Outgoing::publications).any(|it| {
                self.guards_message(intent, target, &it.topic.to_lowercase(), &it.payload)
            }),
            None => target.is_some_and(|target| self.has_protected_double(target, intent)),
        }
    }

    /// Whether the device, or a member of it, is protected against the intent.
    fn protects(&self, target: usize, intent: &Intent) -> bool {
        self.reach(target).into_iter().any(|reached| {
            self.guard.traits[reached].protection.covers(self.effect(intent, target, reached))
        })
    }

    /// What an intent for one device does to another that it reaches, if that is known.
    fn effect<'a>(&self, intent: &'a Intent, target: usize, reached: usize) -> Option<&'a Action> {
        let [from, to] = [target, reached].map(|at| Switching::of(&self.all[at].domain));
        let is_passed_on = from == to && from != Switching::Start && !has_own_topic(intent);
        is_passed_on.then_some(&intent.action)
    }

    /// For a message that the owner's files spell out.
    fn guards_message(
        &self,
        intent: &Intent,
        target: Option<usize>,
        topic: &str,
        payload: &str,
    ) -> bool {
        let sender = target.filter(|_| !has_own_topic(intent));
        let is_plain_device =
            sender.is_some_and(|at| Switching::of(&self.all[at].domain) != Switching::Start);
        let is_unlisted =
            self.guard.unlisted_base.as_ref().is_some_and(|base| is_under(topic, base));
        if is_unlisted && !is_plain_device {
            return true;
        }
        let is_endangered = |Listener { device: at, wired_topics }: &Listener| {
            let device = &self.all[*at];
            let hears =
                wired_topics.iter().any(|own| own == topic) || is_command_for(device, topic);
            if !hears || sender == Some(*at) {
                return false;
            }
            let only_secures = match &self.guard.traits[*at].protection {
                Protection::AllBut(safe) => {
                    let is_twin = sender.is_some_and(|sender| self.is_twin(intent, sender, *at));
                    is_twin || wired::switch_payload(device, safe).as_deref() == Some(payload)
                }
                _ => false,
            };
            let is_for_another = is_plain_device && addresses_another(payload, device);
            !only_secures && !is_for_another
        };
        self.guard.listeners.iter().any(is_endangered)
    }

    /// Whether a discovered device shares a topic with a protected one, as it does if the devices
    /// file or an announcement describes the same hardware a second time.
    fn has_protected_double(&self, target: usize, intent: &Intent) -> bool {
        self.reach(target).into_iter().any(|reached| {
            let (own, announced) =
                (&self.all[reached], &self.all[reached].discovery.command_topics);
            self.guard.listeners.iter().any(|Listener { device, wired_topics }| {
                let hears = |topic: &String| {
                    wired_topics.contains(topic) || is_command_for(&self.all[*device], topic)
                };
                let is_other = *device != reached && *device != target;
                // An announcement may call anything "lock", so its safe way proves nothing.
                is_other && announced.iter().any(hears)
                    || is_other
                        && wired_topics.iter().any(|topic| is_command_for(own, topic))
                        && !self.is_twin(intent, target, *device)
            })
        })
    }

    /// Whether any action on a device itself needs confirmation.
    pub fn is_protected(&self, device: usize) -> bool {
        self.guard.traits[device].protection.covers(None)
    }

    /// Whether two entries are protected alike, and the intent is the safe one for both.
    fn is_twin(&self, intent: &Intent, target: usize, other: usize) -> bool {
        let [own, others] = [target, other].map(|at| &self.guard.traits[at].protection);
        own == others && !others.covers(self.effect(intent, target, other))
    }

    /// Whether only words that single it out may reach a device: "everything" leaves it alone.
    pub fn must_be_named(&self, device: usize) -> bool {
        self.reach(device).iter().any(|at| self.guard.traits[*at].is_sensitive)
    }

    /// Whether a command to turn off many devices leaves this one, or this group, alone.
    pub fn keeps_on(&self, device: usize) -> bool {
        let by_itself_or_a_member =
            || self.reach(device).iter().any(|at| self.guard.traits[*at].keeps_on);
        self.all[device].keep_on.unwrap_or_else(by_itself_or_a_member)
    }

    /// Changes if the intents would reach other hardware, or a guard that they did not reach. A
    /// yes holds only while this stays the same.
    pub fn fingerprint(&self, intents: &[Intent], area: Option<&str>) -> String {
        let hardware = |at: &usize| {
            let Device { id, name, topic, topics, payload, discovery, .. } = &self.all[*at];
            let further = topics
                .values()
                .map(|it| it.as_str())
                .chain(discovery.command_topics.iter().map(String::as_str));
            let core = json!([id, discovery.identity.as_ref().unwrap_or(name), topic, payload]);
            core.to_string() + &further.collect::<String>() + &discovery.switching
        };
        let mut sum = Sha256::new();
        for intent in intents {
            for target in intent.targets.iter().filter_map(|id| self.number(id)) {
                self.reach(target).iter().map(hardware).for_each(|text| sum.update(text));
                sum.update([u8::from(self.guards(intent, Some(target), area))]);
            }
            sum.update(self.fingerprint(&intent.later, area));
        }
        hex::encode(&sum.finalize()[..16])
    }
}

fn has_own_topic(intent: &Intent) -> bool {
    intent.own.as_ref().is_some_and(|own| own.topic.is_some())
}

/// The levels of a lower-case topic that follow `base`.
fn levels_after<'a>(topic: &'a str, base: &str) -> Option<std::str::Split<'a, char>> {
    Some(topic.strip_prefix(&base.to_lowercase())?.strip_prefix('/')?.split('/'))
}

fn is_under(topic: &str, base: &str) -> bool {
    levels_after(topic, base).is_some()
}

/// Zigbee2MQTT takes `NAME/set`, with perhaps an endpoint before `set` and a property after it.
fn is_command_for(device: &Device, topic: &str) -> bool {
    let mut bases = device.discovery.topics.iter();
    bases.any(|base| {
        levels_after(topic, base).is_some_and(|rest| rest.take(2).any(|it| it == "set"))
    })
}

/// Whether a payload on a shared topic, as that of a radio gateway, is plainly for another device
/// than this one: each of the two has a code, with a digit in it, that the other lacks,
/// or only this one's has its id.
fn addresses_another(payload: &str, device: &Device) -> bool {
    let address = |payload: &str| -> HashSet<String> {
        let words =
            payload.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_lowercase);
        words.filter(|word| !word.is_empty() && !COMMAND_WORDS.contains(&&**word)).collect()
    };
    let sent = address(payload);
    let own =
        [Action::TurnOn, Action::TurnOff].map(|action| wired::switch_payload(device, &action));
    // Words alone may be two ways to command one device, as "up" and "half" are.
    let has_code = |one: &HashSet<String>, other: &HashSet<String>| {
        one.difference(other).any(|word| word.contains(|c: char| c.is_ascii_digit()))
    };
    let id = address(&device.id);
    let differs = |own: HashSet<String>| {
        let is_called_by_id = id.is_subset(&own) && !id.is_subset(&sent) && !sent.is_subset(&own);
        is_called_by_id || has_code(&own, &sent) && has_code(&sent, &own)
    };
    own.iter().any(Option::is_some) && own.iter().flatten().all(|own| differs(address(own)))
}
