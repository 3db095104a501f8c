//! The rules. Each reports only mistakes of its own, never what follows from another's.

mod edges;
mod groups;
mod keys;
mod names;
mod paths;
mod reads;
mod scripts;

use crate::{errors::Errors, graph::Graph};

const RULES: &[fn(&Graph, &mut Errors)] = &[
    names::workflow_name_is_free,
    names::node_names_are_not_reserved,
    names::nodes_are_declared_once,
    names::generated_names_are_distinct,
    keys::required_keys_are_given,
    keys::asks_have_one_form_of_answer,
    keys::defaults_can_be_used,
    keys::limits_let_a_run_proceed,
    keys::only_what_may_wait_is_async,
    edges::edges_name_known_nodes,
    edges::terminals_stand_in_their_place,
    edges::there_is_a_start,
    edges::checkpoints_have_no_way_on,
    edges::choice_edges_name_choices,
    edges::each_case_has_one_edge,
    edges::nodes_have_a_way_on,
    groups::members_can_run_side_by_side,
    groups::members_have_no_edges,
    groups::one_writer_at_a_time,
    groups::limits_have_something_to_limit,
    groups::lists_make_no_choice,
    paths::nodes_are_reachable,
    paths::endings_are_reachable,
    reads::reads_are_safe,
    reads::holes_name_fields,
    scripts::holes_stay_out_of_scripts,
];

pub fn all(graph: &Graph, errors: &mut Errors) {
    for rule in RULES {
        rule(graph, errors);
    }
}

pub use names::is_reserved;
