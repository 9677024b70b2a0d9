//! What can be done with a device by hand: a switch, a level and a set point.

use super::{Action, Device, Failure, House, Intent, Switching, wired};
use serde::Serialize;

/// By domain, the intent that sets its level in percent, and that one's slot.
const LEVELS: [(&str, Action, &str); 5] = [
    ("light", Action::LightSet, "brightness"),
    ("cover", Action::SetPosition, "position"),
    ("valve", Action::SetPosition, "position"),
    ("fan", Action::FanSetSpeed, "percentage"),
    ("media_player", Action::SetVolume, "volume_level"),
];
/// A device that takes this level, or refuses it for another cause than that it can't, has the control.
const ANY_LEVEL: f64 = 21.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    On,
    Off,
    Stop,
    Level,
    Setpoint,
}

impl Control {
    /// `value` is a level in percent, or a set point in the device's degrees.
    pub fn intent(self, device: &Device, value: f64) -> Option<Intent> {
        let level = LEVELS.into_iter().find(|it| it.0 == device.domain);
        let (action, slot) = match (self, Switching::of(&device.domain)) {
            _ if device.is_sensor() => return None,
            (Self::On, _) => (Action::TurnOn, None),
            (Self::Off, Switching::Start) => return None,
            (Self::Off, _) => (Action::TurnOff, None),
            (Self::Stop, Switching::OpenClose) => (Action::StopMoving, None),
            (Self::Level, _) if (0.0..=100.0).contains(&value) => {
                level.map(|it| (it.1, Some(it.2)))?
            }
            (Self::Setpoint, _) if ["climate", "water_heater"].contains(&&*device.domain) => {
                (Action::ClimateSetTemperature, Some("temperature"))
            }
            _ => return None,
        };
        let slots = slot.map(|name| (name.into(), crate::base::json::whole_if_it_is(value)));
        Some(Intent::new(action, vec![device.id.clone()], slots.into_iter().collect()))
    }
}

impl House {
    /// Found by planning a command for each, and sending none.
    pub fn controls(&self, device: &Device) -> Vec<Control> {
        use Control::*;
        let works = |control: &Control| {
            let Some(intent) = control.intent(device, ANY_LEVEL) else { return false };
            let by_driver = || Some(self.driver(&device.id)?.plan(&intent, &self.states));
            match wired::plan(&intent, Some(device), None).or_else(by_driver) {
                Some(Err(Failure::Unsupported | Failure::NotDimmable)) => false,
                // One that is offline refuses everything alike. One without a route has its event.
                Some(Err(Failure::DeviceOffline)) | None => [On, Off].contains(control),
                Some(_) => true,
            }
        };
        [On, Off, Stop, Level, Setpoint].into_iter().filter(works).collect()
    }
}
