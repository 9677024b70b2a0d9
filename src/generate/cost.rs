//! How long validating a value would take. The validator tries every branch of a `oneOf` at every
//! level, so 20 branches and 7 levels are over a billion steps, and it can't be interrupted.

use serde_json::Value;
use std::collections::HashMap;

/// The keywords whose schemas apply to the value itself: one schema, a list, or a table of them.
const IN_PLACE: [&str; 7] = ["not", "if", "then", "else", "allOf", "anyOf", "oneOf"];
const DEPENDENT: [&str; 2] = ["dependentSchemas", "dependencies"];
/// The keywords whose schemas may apply to any item of an array, or any property of an object.
const FOR_ITEMS: [&str; 5] =
    ["items", "prefixItems", "additionalItems", "contains", "unevaluatedItems"];
const FOR_PROPERTIES: [&str; 3] =
    ["additionalProperties", "unevaluatedProperties", "propertyNames"];

/// At least the number of pairs of a subschema and a part of the value that a validator visits.
pub fn validation_steps(schema: &Value, value: &Value) -> u64 {
    Counter { root: schema, known: HashMap::new() }.steps(schema, value)
}

struct Counter<'a> {
    root: &'a Value,
    /// By the addresses of a subschema and a part of the value.
    known: HashMap<[*const Value; 2], u64>,
}

impl Counter<'_> {
    fn steps(&mut self, schema: &Value, value: &Value) -> u64 {
        let key = [schema, value].map(std::ptr::from_ref);
        if let Some(steps) = self.known.get(&key) {
            return *steps;
        }
        // A reference back to this pair is an error that the validator stops at.
        self.known.insert(key, 1);
        let given = |keywords: &'static [&str]| keywords.iter().filter_map(|it| schema.get(it));
        let each = |keywords| {
            given(keywords)
                .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
        };
        let table =
            |keywords| given(keywords).filter_map(Value::as_object).flat_map(|it| it.values());
        let mut pairs: Vec<_> =
            each(&IN_PLACE).chain(table(&DEPENDENT)).map(|it| (it, value)).collect();
        for item in value.as_array().into_iter().flatten() {
            pairs.extend(each(&FOR_ITEMS).map(|it| (it, item)));
        }
        for (name, property) in value.as_object().into_iter().flatten() {
            let any = each(&FOR_PROPERTIES).chain(table(&["patternProperties"]));
            pairs.extend(
                schema["properties"].get(name).into_iter().chain(any).map(|it| (it, property)),
            );
        }
        let mut steps: u64 = 1;
        for reference in given(&["$ref", "$dynamicRef", "$recursiveRef"]) {
            match reference.as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?)) {
                Some(target) => pairs.push((target, value)),
                None => steps = u64::MAX,
            }
        }
        for (schema, value) in pairs {
            steps = steps.saturating_add(self.steps(schema, value));
        }
        self.known.insert(key, steps);
        steps
    }
}
