//! Giving each checked value the type that its checks need, and no more exactness than it has.

use std::collections::BTreeMap;

use serde_json::Value;

use super::node::Node;
use super::number::Numeral;
use crate::evidence::check::Check;
use crate::evidence::criteria::Criteria;
use crate::evidence::metrics::{Metrics, TRUTH, UNIT, not_finite};

pub type Nodes<'a> = BTreeMap<&'a str, Node>;

fn as_number(node: &Node) -> Option<Node> {
    let text = node.text()?.trim();
    Numeral::parse(text).map(Node::Number).or_else(|| Some(Node::Text(not_finite(text)?.to_owned())))
}

fn as_truth(node: &Node) -> Option<Node> {
    node.truth().map(Node::Bool)
}

/// `node` as `check` can compare it with `other`, if that is not how it stands.
fn converted(node: &Node, check: &Check, other: Option<&Node>) -> Option<Node> {
    match (check.value.as_ref().map(|value| &value.0), node) {
        _ if check.op.orders() || check.is_scaled() => as_number(node),
        (Some(Value::Number(_)), _) => as_number(node),
        (Some(Value::Bool(_)), _) => as_truth(node),
        (Some(_), Node::Word(word)) => Some(Node::Text(word.clone())),
        // A contract can hold a long integer only as text.
        (Some(_), Node::Number(number)) if number.value.is_f64() && number.float().abs() > 9e18 => {
            number.digits().map(Node::Text)
        }
        (None, _) if matches!(other, Some(Node::Number(_))) => as_number(node),
        _ => None,
    }
}

/// `node` where no check says what it should be.
pub fn plain(node: &Node) -> Node {
    match node {
        Node::Word(word) => Node::plain(word).unwrap_or_else(|| Node::Text(word.clone())),
        other => other.clone(),
    }
}

/// Parts each number from its unit, and counts a boolean as 1 or 0 where a number is needed. Returns what that loses.
pub fn count(nodes: &mut Nodes, criteria: &Criteria, numbers: &[&str]) -> Metrics {
    let mut notes = Metrics::new();
    let printed = nodes.clone();
    for (name, node) in nodes.iter_mut().filter(|(name, _)| !criteria.is_text(name)) {
        let Some((number, unit)) = node.amount() else { continue };
        let own = || criteria.checks().filter(|check| check.names().any(|own| own == name));
        let others: Vec<&Node> =
            own().flat_map(Check::names).filter_map(|other| printed.get(other.as_str())).collect();
        let is_needed = criteria.is_number(name)
            || numbers.contains(name)
            || others.iter().any(|other| other.number().is_some());
        match (node.truth(), unit) {
            (Some(truth), _) if is_needed => {
                let is_compared =
                    own().any(|check| check.value.as_ref().is_some_and(|value| value.0.is_boolean()));
                notes.extend(is_compared.then(|| (format!("{name}{TRUTH}"), truth.into())));
            }
            // A check of 0.9 may mean 90%, so only a pattern, which its author has looked at, takes a percentage.
            (_, Some(unit)) if unit == "%" && !criteria.patterns.contains_key(criteria.bare(name)) => {
                continue;
            }
            (_, Some(unit)) if is_needed || others.iter().all(|other| other.amount().is_some()) => {
                notes.insert(format!("{name}{UNIT}"), unit.into());
            }
            _ => continue,
        }
        *node = Node::Number(number);
    }
    notes
}

/// Types `nodes`, of which `numbers` are such whatever the checks say. Fails with the name of a number whose lost digits would decide a check.
pub fn settle<'a>(nodes: &mut Nodes<'a>, checks: &[&'a Check], numbers: &[&'a str]) -> Result<(), &'a str> {
    for name in numbers {
        if let Some(number) = nodes.get(name).and_then(as_number) {
            nodes.insert(name, number);
        }
    }
    for check in checks {
        for (name, other) in
            [(Some(&check.metric), check.other.as_ref()), (check.other.as_ref(), Some(&check.metric))]
        {
            let Some((name, node)) = name.and_then(|name| nodes.get_key_value(name.as_str())) else {
                continue;
            };
            if let Some(node) = converted(node, check, other.and_then(|other| nodes.get(other.as_str()))) {
                nodes.insert(name, node);
            }
        }
    }
    for node in nodes.values_mut() {
        *node = plain(node);
    }
    checks.iter().try_for_each(|check| break_tie(nodes, check))
}

/// Two numbers with one float may still differ. Long integers are then compared by their digits.
fn break_tie<'a>(nodes: &mut Nodes<'a>, check: &'a Check) -> Result<(), &'a str> {
    let number = |name: &str| match nodes.get(name)? {
        Node::Number(number) => Some(number.clone()),
        _ => None,
    };
    let constant = || Numeral::parse(&check.value.as_ref()?.0.as_number()?.to_string());
    let (Some(left), Some(right)) =
        (number(&check.metric), check.other.as_deref().map_or_else(constant, number))
    else {
        return Ok(());
    };
    if check.is_scaled() {
        return Ok(());
    }
    let are_whole = !left.value.is_f64() && !right.value.is_f64();
    let is_clamped = [&left, &right].iter().any(|side| side.loss.is_some() && side.float().abs() == f64::MAX);
    if are_whole
        || left.float() != right.float()
        || left.loss.is_none() && right.loss.is_none() && !is_clamped
    {
        return Ok(());
    }
    match (&check.other, left.digits(), right.digits()) {
        (Some(other), Some(left), Some(right)) if !check.op.orders() => {
            nodes.insert(&check.metric, Node::Text(left));
            nodes.insert(other, Node::Text(right));
            Ok(())
        }
        _ => Err(&check.metric),
    }
}
