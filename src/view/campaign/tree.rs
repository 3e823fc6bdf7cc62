//! Claims as a tree, parents before children.

use std::collections::BTreeMap;

use super::overview::ClaimView;

use crate::base::collections::Inserted;

/// Deeper claims are drawn at this depth, so that a long chain stays on the screen.
const DEEPEST: usize = 12;

pub struct TreeRow<'a> {
    pub claim: &'a ClaimView,
    /// The lines that lead to it, such as "│ └ ".
    pub prefix: String,
}

/// The claims that `include` accepts. One whose parent is missing, as in a damaged import, is a root.
pub fn branches<'a>(claims: &'a [ClaimView], include: impl Fn(&ClaimView) -> bool) -> Vec<TreeRow<'a>> {
    let claims: Vec<&ClaimView> = claims.iter().filter(|claim| include(claim)).collect();
    let positions: BTreeMap<&str, usize> =
        claims.iter().enumerate().map(|(at, claim)| (claim.id.as_str(), at)).inserted();
    let parent = |at: usize| positions.get(claims[at].parent_id.as_deref()?).copied();
    let mut children = vec![Vec::new(); claims.len()];
    (0..claims.len())
        .filter_map(|at| Some((parent(at)?, at)))
        .for_each(|(parent, at)| children[parent].push(at));
    let mut found = Vec::new();
    let mut placed = vec![false; claims.len()];
    // The second pass picks up claims whose parents form a circle.
    for root in (0..claims.len()).filter(|at| parent(*at).is_none()).chain(0..claims.len()) {
        let mut stack = vec![(root, String::new(), "")];
        while let Some((at, indent, joint)) = stack.pop() {
            if std::mem::replace(&mut placed[at], true) {
                continue;
            }
            found.push(TreeRow { claim: claims[at], prefix: format!("{indent}{joint}") });
            let below: String = format!("{indent}{}", joint.replace('├', "│").replace('└', " "))
                .chars()
                .take(DEEPEST * 2)
                .collect();
            let joints = std::iter::once("└ ").chain(std::iter::repeat("├ "));
            stack.extend(
                children[at].iter().rev().zip(joints).map(|(child, joint)| (*child, below.clone(), joint)),
            );
        }
    }
    found
}
