//! What an intent asks for.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Defines `Action` with a variant for each built-in intent. Those of the first list are named
/// `Hass` and the variant, and those of the second `Piwit` and the variant.
macro_rules! actions {
    ($($variant:ident),* ; $($kept:ident),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
        #[serde(from = "String", into = "String")]
        pub enum Action {
            $($variant,)*
            $($kept,)*
            /// One of the owner's intents, by its name.
            Own(String),
        }

        impl Action {
            /// Its name in replies and events, which for a built-in one is Home Assistant's.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => concat!("Hass", stringify!($variant)),)*
                    $(Self::$kept => concat!("Piwit", stringify!($kept)),)*
                    Self::Own(name) => name,
                }
            }

            /// Whether it works on what piwit keeps or knows, so that no other program could do it.
            pub fn is_piwits_own(&self) -> bool {
                matches!(self, $(Self::$kept)|*)
            }
        }

        impl From<String> for Action {
            fn from(name: String) -> Self {
                match &*name {
                    $(concat!("Hass", stringify!($variant)) => Self::$variant,)*
                    $(concat!("Piwit", stringify!($kept)) => Self::$kept,)*
                    _ => Self::Own(name),
                }
            }
        }
    };
}

actions! {
    TurnOn, TurnOff, LightSet, SetPosition, FanSetSpeed, ClimateSetTemperature,
    Toggle, StopMoving, ClimateSetMode, ClimateSetFanMode, HumidifierSetpoint, HumidifierMode,
    SetTilt, FanOscillate, Broadcast,
    SetBrightnessRelative, SetTemperatureRelative, SetFanSpeedRelative, SetPositionRelative,
    GetState, GetWeather, ClimateGetTemperature, GetCurrentTime, GetCurrentDate,
    MediaPause, MediaUnpause, MediaNext, MediaPrevious, MediaPlayerMute, MediaPlayerUnmute,
    MediaSearchAndPlay, SetVolume, SetVolumeRelative,
    VacuumStart, VacuumCleanArea, VacuumReturnToBase, LawnMowerStartMowing, LawnMowerDock,
    ShoppingListAddItem, ShoppingListCompleteItem, ListAddItem, ListCompleteItem, ListRemoveItem,
    StartTimer, CancelTimer, CancelAllTimers, PauseTimer, UnpauseTimer, IncreaseTimer,
    DecreaseTimer, TimerStatus;
    Undo, Schedule, Remind, ListScheduled, CancelScheduled,
    ReadList, ClearList, AddNote, ReadNotes, ForgetNote,
    GetBatteries, CompareRooms, GetOffline, GetSecurity, Help,
}

impl Action {
    /// Whether it is a built-in intent that Home Assistant does not have.
    pub fn is_ours_alone(&self) -> bool {
        self.is_piwits_own()
            || matches!(
                self,
                Self::ClimateSetMode
                    | Self::SetTilt
                    | Self::FanOscillate
                    | Self::SetTemperatureRelative
                    | Self::SetFanSpeedRelative
                    | Self::SetPositionRelative
            )
    }

    pub fn is_about_timers(&self) -> bool {
        matches!(
            self,
            Self::StartTimer
                | Self::CancelTimer
                | Self::CancelAllTimers
                | Self::PauseTimer
                | Self::UnpauseTimer
                | Self::IncreaseTimer
                | Self::DecreaseTimer
                | Self::TimerStatus
                | Self::Schedule
                | Self::Remind
                | Self::ListScheduled
                | Self::CancelScheduled
        )
    }
}

impl From<Action> for String {
    fn from(action: Action) -> Self {
        action.name().into()
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
