//! The many small cases. What rustc makes of the expansion is tested in the `ui` tests.

mod messages;
mod mutation;
mod scripts;
mod soundness;

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

use crate::tokens::walk;

fn expand(workflow: TokenStream) -> TokenStream {
    crate::compile(quote!(facade #workflow))
}

/// The messages for a workflow with this between its braces.
fn errors(body: &str) -> Vec<String> {
    errors_in(expand(format!("W {{ {body} }}").parse().unwrap()))
}

fn errors_in(expansion: TokenStream) -> Vec<String> {
    let mut tokens = walk(expansion).map(|(_, token)| token);
    let mut messages = Vec::new();
    while tokens.any(|token| matches!(token, TokenTree::Ident(name) if name == "compile_error")) {
        let message = tokens.find(|token| matches!(token, TokenTree::Literal(_)));
        messages.push(syn::parse2::<syn::LitStr>(quote!(#message)).unwrap().value());
    }
    // An expansion gives the first one twice, and rustc shows it once.
    if messages.len() > 1 && messages[0] == messages[1] {
        messages.remove(0);
    }
    messages
}
