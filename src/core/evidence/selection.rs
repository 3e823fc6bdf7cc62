//! Some of the parameters of a set of cases. Looking at them costs nothing for the others, however long those are.

use std::collections::HashMap;
use std::hash::Hash;

use super::case_list::{CaseList, ListedCase};
use super::cases::{Case, CaseValue, Cases};

/// A parameter of a product, whose value changes once in `stride` cases.
struct Factor<'a> {
    name: &'a String,
    values: &'a [CaseValue],
    stride: u64,
}

impl Factor<'_> {
    fn position(&self, index: u64) -> usize {
        (index / self.stride.max(1) % self.values.len().max(1) as u64) as usize
    }
}

enum Selected<'a> {
    Factors(Vec<Factor<'a>>),
    /// With whether each of the list's names is selected.
    Listed(&'a CaseList, Vec<bool>),
}

pub struct ParameterSelection<'a> {
    count: u64,
    selected: Selected<'a>,
}

/// A number for each of `keys`: the same for equal ones, and counted from 0 in the order in which they first come.
fn numbered<K: Hash + Eq>(keys: impl Iterator<Item = K>) -> impl Iterator<Item = usize> {
    let mut numbers = HashMap::new();
    keys.map(move |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    })
}

impl<'a> ParameterSelection<'a> {
    pub fn new(cases: &'a Cases, is_wanted: impl Fn(&str) -> bool) -> Self {
        let selected = match cases {
            Cases::Product(table) => {
                let mut factors = Vec::new();
                let mut stride = 1u64;
                for (name, values) in table.iter().rev() {
                    factors.extend(is_wanted(name).then_some(Factor { name, values, stride }));
                    stride = stride.saturating_mul(values.len() as u64);
                }
                Selected::Factors(factors)
            }
            Cases::List(list) => {
                Selected::Listed(list, list.names().iter().map(|name| is_wanted(name)).collect())
            }
            Cases::File(_) => Selected::Factors(Vec::new()),
        };
        Self { count: cases.count(), selected }
    }

    /// What is selected of the case at `index`.
    pub fn get(&self, index: u64) -> Case {
        match &self.selected {
            Selected::Factors(factors) => factors
                .iter()
                .filter_map(|factor| {
                    Some((factor.name.clone(), factor.values.get(factor.position(index))?.clone()))
                })
                .collect(),
            Selected::Listed(list, is_wanted) => {
                let values = list.get(index as usize).into_iter().flat_map(ListedCase::by_position);
                let wanted = values.filter(|(position, _)| is_wanted[*position]);
                wanted.map(|(position, value)| (list.names()[position].clone(), value.clone())).collect()
            }
        }
    }

    /// The class of each case. Those whose selected values are spelled alike have one, and classes are numbered from 0
    /// in the order of their first cases.
    pub fn classes<K: Hash + Eq + 'a>(
        &'a self,
        spell: impl Fn(&CaseValue) -> K + 'a,
    ) -> Box<dyn Iterator<Item = usize> + 'a> {
        match &self.selected {
            Selected::Factors(factors) => {
                let varied = factors.iter().filter(|factor| factor.values.len() > 1);
                let spelled: Vec<(&Factor, Vec<usize>)> = varied
                    .map(|factor| (factor, numbered(factor.values.iter().map(&spell)).collect()))
                    .collect();
                let key = move |index: u64| {
                    let place = |(factor, numbers): &(&Factor, Vec<usize>)| {
                        (numbers[factor.position(index)] as u64).wrapping_mul(factor.stride)
                    };
                    spelled.iter().map(place).fold(0, u64::wrapping_add)
                };
                Box::new(numbered((0..self.count).map(key)))
            }
            Selected::Listed(list, is_wanted) => Box::new(numbered(list.iter().map(move |case| {
                let wanted = case.by_position().filter(|(position, _)| is_wanted[*position]);
                Box::<[_]>::from_iter(wanted.map(|(position, value)| (position, spell(value))))
            }))),
        }
    }

    /// What is selected of the cases, in their order and without repeats.
    pub fn distinct(&'a self) -> impl Iterator<Item = Case> + 'a {
        let mut seen = 0;
        self.classes(|value| value.0.to_string()).zip(0..).filter_map(move |(class, index)| {
            let is_new = class == seen;
            seen += usize::from(is_new);
            is_new.then(|| self.get(index))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_product_and_its_list_give_the_selected_part_of_each_case() {
        let product: Cases =
            serde_json::from_value(json!({"a": [1, 2, 1], "b": ["x", "y"], "c": 0, "d": [5, 6]})).unwrap();
        let list = Cases::List((0..12).map(|index| product.get(index)).collect());
        for cases in [product, list] {
            let selection = ParameterSelection::new(&cases, |name| name != "b");
            for index in 0..12 {
                let mut case = cases.get(index);
                case.remove("b");
                assert_eq!(selection.get(index), case);
            }
            assert_eq!(
                Vec::from_iter(selection.classes(CaseValue::words)),
                [0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1]
            );
            assert_eq!(Vec::from_iter(selection.distinct()), [0, 1, 4, 5].map(|index| selection.get(index)));
        }
    }
}
