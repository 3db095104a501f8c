//! Parses, checks and expands `workflow!`. Use it through the `typed-workflow` crate.
//!
//! Every stage goes on after a mistake, so that one compile shows them all and a broken workflow
//! still expands to its types and closures. The macro decides the graph; rustc decides the types.

mod check;
mod data;
mod errors;
mod expand;
mod flow;
mod graph;
mod model;
mod names;
mod parse;
#[cfg(test)]
mod tests;
mod tokens;

use proc_macro2::TokenStream;

use crate::{errors::Errors, graph::Graph};

/// Takes the path of the `typed-workflow` crate as one token, then what the user wrote.
#[doc(hidden)]
#[proc_macro]
pub fn workflow(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    compile(input.into()).into()
}

/// Lets a struct or enum be a workflow's input or a node's output.
///
/// It derives `Serialize`, `Deserialize` and `JsonSchema` without a dependency on serde or
/// schemars. Where `typed-workflow` has another name, give it: `#[flow::data(crate = flow)]`.
#[proc_macro_attribute]
pub fn data(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    data::expand(arguments.into(), item.into()).into()
}

fn compile(input: TokenStream) -> TokenStream {
    let mut input = input.into_iter();
    let facade = input.next();
    let mut errors = Errors::default();
    let Some(workflow) = parse::workflow(input.collect(), &mut errors) else {
        return errors.into_iter().collect();
    };
    let graph = Graph::resolve(workflow, &mut errors);
    check::all(&graph, &mut errors);
    expand::workflow(&graph, facade.into_iter().collect(), errors)
}
