//! The order in which nodes are drawn, such that only a loop leads upwards.

use std::collections::HashSet;

use super::links::{Link, Links};

/// The names that can be reached from `start`, which is the first.
pub fn order<'a>(links: &Links<'a>) -> Vec<&'a str> {
    let mut leads_out = HashSet::from(["end"]);
    for node in finishing_order(links, |_| ()) {
        let leads = |out: &Vec<Link>| out.iter().any(|link| leads_out.contains(link.to));
        if node != "fail" && links.get(node).is_none_or(leads) {
            leads_out.insert(node);
        }
    }
    // A loop's body stays together, above the way out, and what handles a failure comes last.
    let mut order = finishing_order(links, |link| (link.on_failure, leads_out.contains(link.to)));
    order.reverse();
    order
}

/// A depth-first search that takes the links of the highest rank first.
fn finishing_order<'a, R: Ord>(links: &Links<'a>, rank: impl Fn(&Link) -> R) -> Vec<&'a str> {
    let visit = |node: &'a str| {
        let mut out: Vec<_> = links.get(node).into_iter().flatten().collect();
        out.sort_by_key(|link| rank(link));
        (node, out)
    };
    let (mut seen, mut path, mut finished) =
        (HashSet::from(["start"]), vec![visit("start")], vec![]);
    while let Some((node, out)) = path.last_mut() {
        match out.pop() {
            Some(link) if seen.insert(link.to) => path.push(visit(link.to)),
            Some(_) => {}
            None => {
                finished.push(*node);
                path.pop();
            }
        }
    }
    finished
}
