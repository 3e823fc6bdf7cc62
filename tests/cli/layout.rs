//! Imports run down the layout: never up, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::common::REPO;

const LAYOUT: &str = "simulation cli tui web api eval ops runner driver review audit view provider exec catalog store \
                      process format contract ledger rules evidence base";

type Module = Vec<String>;

/// Each module of both crates with its source, less its comments and its tests.
fn modules() -> BTreeMap<Module, String> {
    let root = Path::new(REPO).join("src");
    let files = glob::glob(&format!("{}/*/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()))).unwrap();
    let read = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let name = name.strip_prefix("core").unwrap_or(&name);
        let module =
            name.iter().map(|part| part.to_str().unwrap().to_owned()).filter(|part| part != "mod").collect();
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim().starts_with("//"));
        (module, code.collect::<Vec<_>>().join("\n"))
    };
    let is_a_module =
        |file: &std::path::PathBuf| file.parent() != Some(&root.join("core")) && !file.ends_with("tests.rs");
    files.flatten().filter(is_a_module).map(read).collect()
}

/// The paths that the start of `text` names, as in `a::{b, c::d}`, and the text after them.
fn paths(text: &str) -> (Vec<Module>, &str) {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        let mut all = Vec::new();
        while !rest.trim_start().starts_with('}') {
            let (some, after) = paths(rest);
            all.extend(some);
            rest = after[after.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        return (all, &rest.trim_start()[1..]);
    }
    let (word, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    let (tails, rest) = rest.strip_prefix("::").map_or((vec![Vec::new()], rest), paths);
    (tails.into_iter().map(|tail| [vec![word.to_owned()], tail].concat()).collect(), rest)
}

/// What each module imports. A folder's `mod.rs` counts as importing each of its files.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let modules = modules();
    let of = |own: &Module, code: &str| {
        let starts = ["crate::", "super::"].into_iter().flat_map(|start| code.match_indices(start));
        let named = starts
            .filter(|(at, _)| !code[..*at].ends_with([':', '$']))
            .flat_map(|(at, _)| paths(&code[at..]).0);
        let absolute = named.map(|path| {
            let mut module = own.clone();
            path.into_iter().for_each(|part| match part.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                _ => module.push(part),
            });
            while !module.is_empty() && !modules.contains_key(&module) {
                module.pop();
            }
            module
        });
        let children =
            modules.keys().filter(|other| other.len() == own.len() + 1 && other.starts_with(own)).cloned();
        absolute.chain(children).filter(|other| other != own && !other.is_empty()).collect()
    };
    modules.iter().map(|(own, code)| (own.clone(), of(own, code))).collect()
}

#[test]
fn imports_run_down_the_layout_and_never_up() {
    let rank =
        |module: &Module| LAYOUT.split_whitespace().position(|known| known == module[0]).expect(&module[0]);
    let imports = imports();
    assert!(imports.values().map(BTreeSet::len).sum::<usize>() > 1000);
    for (own, others) in &imports {
        others.iter().for_each(|other| assert!(rank(other) >= rank(own), "{own:?} imports {other:?}"));
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = imports();
    loop {
        let known: BTreeSet<Module> = left.keys().cloned().collect();
        let imported: BTreeSet<Module> = left.values().flatten().cloned().collect();
        left.retain(|own, others| imported.contains(own) && !others.is_disjoint(&known));
        if left.len() == known.len() {
            break;
        }
    }
    assert_eq!(left.keys().map(|module| module.join("/")).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn only_a_rules_own_files_and_its_two_registries_ask_which_rule_it_is() {
    let names_a_rule =
        |code: &str| code.split("RuleSpec::").skip(1).any(|rest| rest.starts_with(char::is_uppercase));
    let asking =
        modules().into_iter().filter(|(_, code)| names_a_rule(code)).map(|(module, _)| module.join("/"));
    let expected = [
        "evidence/improve",
        "evidence/statement",
        "format/v1/words",
        "rules/deciders/best",
        "rules/deciders/mean",
        "rules/deciders/threshold",
        "rules/registry",
        "view/rules/registry",
    ];
    assert_eq!(asking.collect::<Vec<_>>(), expected);
}

#[test]
fn only_the_format_the_store_and_verify_know_format_1() {
    for (own, others) in imports() {
        let reads_it = others.iter().any(|other| other.starts_with(&["format".to_owned(), "v1".to_owned()]));
        assert!(!reads_it || ["format", "store", "audit"].contains(&own[0].as_str()), "{own:?}");
    }
}
