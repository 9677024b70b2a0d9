//! How large a schema is once its `$ref`s are followed. A few lines can stand for years of validation.

use serde_json::Value;
use std::collections::HashMap;

const MAX_PARTS: usize = 200_000;
const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, Default)]
struct Extent {
    parts: usize,
    depth: usize,
    is_recursive: bool,
}

/// Returns whether the schema refers to itself.
pub fn check(schema: &Value) -> Result<bool, String> {
    let Extent { parts, depth, is_recursive } = measure(schema, schema, 1, &mut HashMap::new());
    if parts > MAX_PARTS || depth > MAX_DEPTH {
        return Err(format!(
            "with its `$ref`s followed, it is over the limit of {MAX_PARTS} values or {MAX_DEPTH} levels"
        ));
    }
    Ok(is_recursive)
}

fn measure<'a>(
    value: &'a Value,
    root: &'a Value,
    level: usize,
    known: &mut HashMap<&'a str, Extent>,
) -> Extent {
    if level > MAX_DEPTH {
        return Extent { parts: 1, depth: 1, is_recursive: false };
    }
    let inner: Vec<_> = match value {
        Value::Array(values) => values.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    let mut extents: Vec<_> =
        inner.into_iter().map(|value| measure(value, root, level + 1, known)).collect();
    if let Some(pointer) = value["$ref"].as_str().and_then(|it| it.strip_prefix('#')) {
        if let (None, Some(target)) = (known.get(pointer), root.pointer(pointer)) {
            // A reference to what is being measured counts as nothing: recursion ends with the output.
            known.insert(pointer, Extent { is_recursive: true, ..Extent::default() });
            let extent = measure(target, root, level + 1, known);
            known.insert(pointer, extent);
        }
        extents.extend(known.get(pointer));
    }
    Extent {
        parts: extents.iter().fold(1, |sum, extent| sum.saturating_add(extent.parts)),
        depth: 1 + extents.iter().map(|extent| extent.depth).max().unwrap_or(0),
        is_recursive: extents.iter().any(|extent| extent.is_recursive),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn chain(length: usize, link: fn(Value) -> Value) -> Value {
        let next = |at| json!({ "$ref": format!("#/$defs/{}", at + 1) });
        let links: Value = (0..length).rev().map(|at| (at.to_string(), link(next(at)))).collect();
        json!({ "$defs": links, "$ref": "#/$defs/0" })
    }

    #[test]
    fn recursion_passes_and_endless_doubling_or_nesting_does_not() {
        let any =
            Vec::from_iter((0..6).map(|kind| json!({ "$ref": format!("#/$defs/kind{kind}") })));
        let operator =
            json!({ "properties": { "left": { "anyOf": any }, "right": { "anyOf": any } } });
        let kinds: Value = (0..6).map(|kind| (format!("kind{kind}"), operator.clone())).collect();
        assert_eq!(check(&json!({ "$defs": kinds, "anyOf": any })), Ok(true));
        assert_eq!(check(&chain(25, |next| json!({ "properties": { "inner": next } }))), Ok(false));

        assert!(check(&chain(25, |next| json!({ "allOf": [next, next] }))).is_err());
        assert!(check(&chain(400, |next| next)).is_err());
        assert!(check(&chain(50_000, |next| next)).is_err());
    }
}
