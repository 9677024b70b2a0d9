//! What piwit makes of each entry in a list of devices, for `scripts/survey-zigbee`.

use super::lists::{self, Hardware};
use super::parts::{self, DRIVEN, Part};
use crate::home::{Action, Driver, Failure, Intent, StateCache};
use crate::language::Message;
use anyhow::Result;
use serde_json::Map;
use std::fmt::Write;

/// A line for each device, and then the totals.
pub fn survey(list: &[u8]) -> Result<String> {
    let (mut report, mut counts) = (String::new(), std::collections::BTreeMap::<_, u32>::new());
    let (mut with_controls, mut driven) = (0, 0);
    for hardware in lists::read::<Hardware>("the list", list)? {
        let parts = parts::of("z", &hardware);
        let domains = |wanted: fn(&Part) -> bool| {
            let offered = parts.iter().filter(|it| !it.device.discovery.hidden && wanted(it));
            Vec::from_iter(offered.map(|it| &*it.device.domain)).join(" ")
        };
        let reason = parts.iter().find_map(|it| it.device.discovery.left_out);
        let (outcome, detail) = match (domains(is_driven), domains(|_| true), reason) {
            (all, ..) if !all.is_empty() => ("driven", all),
            (_, all, _) if !all.is_empty() => ("read", all),
            (.., Some(reason)) => ("left out", Message::LeftOut(reason).to_string()),
            _ => ("left out in silence", String::new()),
        };
        let has_control = has_control(&hardware);
        with_controls += u32::from(has_control);
        driven += u32::from(has_control && outcome == "driven");
        *counts.entry(outcome).or_default() += 1;
        let remark = if has_control && outcome != "driven" { " (has a control)" } else { "" };
        writeln!(report, "{outcome}{remark}\t{}\t{detail}", hardware.friendly_name)?;
    }
    writeln!(report, "{counts:?}")?;
    let share = 100.0 * f64::from(driven) / f64::from(with_controls);
    writeln!(
        report,
        "Of {with_controls} with a light, switch, cover, lock, thermostat, fan, valve or siren, {driven} are driven: {share:.1}%"
    )?;
    Ok(report)
}

/// Goes by the list alone, and not by what piwit makes of it.
fn has_control(hardware: &Hardware) -> bool {
    hardware.definition.iter().any(|definition| {
        let description = definition.description.to_lowercase();
        let is_valve_or_siren = ["valve", "siren"].iter().any(|word| description.contains(word));
        definition.exposes.iter().any(|it| {
            DRIVEN.contains(&&*it.kind)
                || it.is_settable() && (is_valve_or_siren || it.property == "warning")
        })
    })
}

/// Whether it can be switched both ways, or takes a temperature.
fn is_driven(part: &Part) -> bool {
    let can = |action, slots| {
        let plan = part.unit.plan(&Intent::new(action, Vec::new(), slots), &StateCache::default());
        matches!(plan, Ok(_) | Err(Failure::ModeUnclear))
    };
    can(Action::TurnOn, Map::new()) && can(Action::TurnOff, Map::new())
        || can(Action::ClimateSetTemperature, Map::from_iter([("temperature".into(), 20.into())]))
}
