//! Progress bars on stderr. They show only on a terminal.

use indicatif::{ProgressBar, ProgressStyle};

pub fn bytes(label: &str, total: u64) -> ProgressBar {
    bar(label, total, "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}")
}

pub fn steps(label: &str, total: usize) -> ProgressBar {
    bar(label, total as u64, "{msg} {wide_bar} {pos}/{len} {eta}")
}

fn bar(label: &str, total: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(total).with_style(style).with_message(label.to_owned())
}
