//! Memory, temperature and throttling, as Linux reports them.

use serde_json::{Map, Value, json};
use std::{fs, path::Path};

/// Only Raspberry Pi's own kernel has this file: the first on a Pi 4, the second on a Pi 5.
const THROTTLED: [&str; 2] = [
    "sys/devices/platform/soc/soc:firmware/get_throttled",
    "sys/devices/platform/soc@107c000000/soc@107c000000:firmware/get_throttled",
];

pub fn memory() -> Value {
    readings("/".as_ref())["memory"].clone()
}

/// Lets the peak start again from the present. Where Linux refuses, it stays the process's peak.
pub fn reset_peak_memory() {
    let _ = fs::write("/proc/self/clear_refs", "5");
}

/// A Pi's model, or another machine's processor.
pub fn name() -> Option<String> {
    let text = fs::read_to_string("/proc/cpuinfo").ok()?;
    let mut fields = text.lines().rev().filter_map(|line| line.split_once(':'));
    Some(fields.find(|(key, _)| ["Model", "model name"].contains(&key.trim()))?.1.trim().into())
}

/// The readings that this board gives. `root` is the root of the file system.
pub fn readings(root: &Path) -> Map<String, Value> {
    let read = |path: &Path| Some(fs::read_to_string(root.join(path)).ok()?.trim().to_owned());
    let megabytes = |file: &str, key: &str| {
        let text = read(file.as_ref())?;
        let line = text.lines().find_map(|line| line.strip_prefix(key))?;
        Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? / 1024)
    };
    let memory = json!({
        "rss_mb": megabytes("proc/self/status", "VmRSS:"),
        "peak_mb": megabytes("proc/self/status", "VmHWM:"),
        "available_mb": megabytes("proc/meminfo", "MemAvailable:"),
    });
    let temperature = read("sys/class/thermal/thermal_zone0/temp".as_ref())
        .and_then(|millidegrees| Some((millidegrees.parse::<f64>().ok()? / 100.0).round() / 10.0));
    let flags =
        THROTTLED.iter().find_map(|path| u32::from_str_radix(&read(path.as_ref())?, 16).ok());
    let mut monitors = fs::read_dir(root.join("sys/class/hwmon")).into_iter().flatten().flatten();
    let supply = monitors.find(|m| read(&m.path().join("name")).as_deref() == Some("rpi_volt"));
    let low_voltage = supply.and_then(|m| Some(read(&m.path().join("in0_lcrit_alarm"))? == "1"));

    let all = [
        ("memory", memory),
        ("temperature_c", json!(temperature)),
        // Bits 1 to 3: the clock is capped, throttled, or at its soft temperature limit.
        ("throttled", json!(flags.map(|flags| flags & 0b1110 != 0))),
        ("under_voltage", json!(low_voltage)),
    ];
    all.into_iter().filter(|(_, value)| !value.is_null()).map(|(k, v)| (k.into(), v)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pi_reports_more_than_a_machine_without_sensors() {
        let root = tempfile::tempdir().unwrap();
        assert_eq!(readings(root.path()).keys().collect::<Vec<_>>(), ["memory"]);
        for (path, text) in [
            ("proc/self/status", "Name:\tpiwit\nVmRSS:\t  819200 kB\n"),
            ("sys/class/thermal/thermal_zone0/temp", "81337\n"),
            (THROTTLED[0], "50005\n"),
            ("sys/class/hwmon/hwmon1/name", "rpi_volt\n"),
            ("sys/class/hwmon/hwmon1/in0_lcrit_alarm", "1\n"),
        ] {
            crate::files::write(&root.path().join(path), text.as_bytes()).unwrap();
        }
        let pi = readings(root.path());
        assert_eq!((&pi["memory"]["rss_mb"], &pi["temperature_c"]), (&json!(800), &json!(81.3)));
        assert_eq!((&pi["throttled"], &pi["under_voltage"]), (&json!(true), &json!(true)));
    }
}
