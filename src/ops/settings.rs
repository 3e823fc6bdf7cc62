//! Laying the settings that a front end was given over a contract.

use serde_json::Value;

/// A dotted key of the contract, and its new value.
pub type Setting = (&'static str, Value);

/// A model that is named takes the place of any agent, and does not inherit another model's price.
pub fn lay_over(contract: &mut Value, settings: Vec<Setting>) {
    if let Some((_, name)) = settings.iter().find(|(key, _)| *key == "model.name") {
        contract["agent"] = Value::Null;
        if contract["model"].is_object() && contract["model"]["name"] != *name {
            contract["model"]["price"] = Value::Null;
        }
    }
    for (key, value) in settings {
        let place = key.split('.').fold(&mut *contract, |table, part| &mut table[part]);
        *place = value;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_named_model_keeps_only_its_own_price_and_leaves_no_agent() {
        let named = |name: &str| ("model.name", json!(name));
        for (settings, price) in [
            (vec![named("old")], json!(3)),
            (vec![named("new")], Value::Null),
            (vec![("model.price", json!(5)), named("new")], json!(5)),
        ] {
            let mut contract = json!({"model": {"name": "old", "price": 3}, "agent": {}});
            lay_over(&mut contract, settings);
            assert_eq!(contract["model"]["price"], price);
            assert_eq!(contract["agent"], Value::Null);
        }
    }
}
