//! The templates of announcements, with those of Home Assistant's filters that devices use.

use anyhow::{Result, anyhow, ensure};
use minijinja::value::{Serde, Value};
use minijinja::{Environment, UndefinedBehavior};
use std::sync::LazyLock;

const MAX_BYTES: usize = 4 << 10;
const MAX_OUTPUT_BYTES: usize = 16 << 10;
/// The longest of Zigbee2MQTT's templates takes under a hundred.
const MAX_STEPS: u64 = 2000;

static JINJA: LazyLock<Environment> = LazyLock::new(|| {
    let number = |value: &Value| match value.to_string().trim().to_lowercase().as_str() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        text => text.parse::<f64>().ok(),
    };
    let mut jinja = Environment::new();
    jinja.set_fuel(Some(MAX_STEPS));
    jinja.set_undefined_behavior(UndefinedBehavior::Chainable);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_filter("float", move |value: Value, or: Option<Value>| {
        number(&value).map(Value::from).or(or).unwrap_or_default()
    });
    jinja.add_filter("int", move |value: Value, or: Option<Value>| {
        number(&value).map(|it| Value::from(it as i64)).or(or).unwrap_or_default()
    });
    jinja.add_filter("multiply", move |value: Value, by: f64| {
        number(&value).map(|it| Value::from(it * by)).unwrap_or_default()
    });
    jinja.add_filter("to_json", |value: Value| serde_json::to_string(&value).unwrap_or_default());
    jinja.add_filter("from_json", |text: &str| {
        Value::from(Serde(serde_json::from_str::<serde_json::Value>(text).unwrap_or_default()))
    });
    jinja.add_filter("is_defined", |value: Value| value);
    jinja.add_filter(
        "iif",
        |test: Value, yes: Value, no: Value| if test.is_true() { yes } else { no },
    );
    jinja
});

pub fn render(template: &str, variables: &serde_json::Value) -> Result<String> {
    ensure!(template.len() <= MAX_BYTES, "its template has over {MAX_BYTES} bytes");
    let text = JINJA
        .render_str(template, Serde(variables))
        .map_err(|error| anyhow!("its template failed: {error}"))?;
    ensure!(text.len() <= MAX_OUTPUT_BYTES, "its template gives over {MAX_OUTPUT_BYTES} bytes");
    Ok(text.trim().into())
}
