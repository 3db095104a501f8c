//! The checked graph to Rust.
//!
//! Public types stand where the macro was called, since a generated module could not see the
//! types of an enclosing function. All else is inside one `const _`, where `__rt` is the runtime.

mod code;
mod definition;
mod docs;
mod machine;
mod output;
mod returns;
mod types;
mod work;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use self::{output::Exit, types::TypeNames};
use crate::{
    check::is_reserved,
    errors::Errors,
    graph::Graph,
    model::{DataType, Kind},
    tokens::span_of,
};

pub fn workflow(graph: &Graph, facade: TokenStream, errors: Errors) -> TokenStream {
    let workflow = &graph.workflow;
    let (name, visibility) = (&workflow.name, &workflow.visibility);
    let expander = Expander {
        graph,
        name: &name.ident,
        runtime: format_ident!("__{}_rt", name.text),
        unknown: format_ident!("__{}_Unknown", name.text),
        names: TypeNames::new(graph),
        exits: output::exits(graph),
        is_broken: !errors.is_empty(),
    };
    let Expander { name, runtime, unknown, .. } = &expander;
    let mut errors = errors.into_iter();
    // rustc says nothing more about a value whose type is an error, so whatever a mistake leaves
    // unknown is given this type.
    let first_error = errors.next().map(|error| {
        quote! {
            #[allow(non_camel_case_types, dead_code)]
            type #unknown = #error;
        }
    });
    let (docs, lints) = (&workflow.attributes.docs, &workflow.attributes.others);
    let outline = docs::outline(graph);
    let public = [expander.inline_types(), expander.output_enum()];
    let private = [
        expander.aliases(),
        expander.workflow_impls(),
        expander.output_checks(),
        expander.definition(),
        expander.machine(),
    ];
    quote! {
        #first_error
        #(#errors)*

        #docs
        #[doc = #outline]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        #lints
        #visibility struct #name;

        #[allow(unused_imports)]
        use #facade::__private as #runtime;
        #(#public)*

        #lints
        const _: () = {
            use #facade::__private as __rt;
            #(#private)*
        };
    }
}

struct Expander<'a> {
    graph: &'a Graph,
    name: &'a Ident,
    /// An alias of the runtime beside the public types. serde takes its path in a string, which
    /// `$crate` would not survive.
    runtime: Ident,
    /// A type that exists only if `is_broken`.
    unknown: Ident,
    names: TypeNames,
    exits: Vec<Exit<'a>>,
    is_broken: bool,
}

impl Expander<'_> {
    /// Each type is spelled out once, so a misspelt one is one error, and a user's type may be
    /// called `Output`.
    fn aliases(&self) -> TokenStream {
        let (input, output) = (self.input_type(), self.output_type());
        let deps = self.deps().unwrap_or_else(|| quote!(()));
        let nodes = (0..self.graph.nodes().len()).map(|node| {
            let (alias, ty) = (alias(node), self.node_type(node));
            quote!(#[allow(dead_code)] type #alias = #ty;)
        });
        quote! {
            type __Input = #input;
            type __Output = #output;
            type __Deps = #deps;
            #(#nodes)*
        }
    }

    /// `None` for a workflow that can run with any.
    fn deps(&self) -> Option<TokenStream> {
        match self.graph.workflow.settings.deps.as_ref()? {
            DataType::Named(ty) => (ty.to_string() != "()").then(|| ty.clone()),
            _ => Some(self.unknown_type()),
        }
    }

    fn workflow_impls(&self) -> TokenStream {
        let name = self.name;
        let needs = match self.deps() {
            Some(_) => quote!(impl __rt::Needs<__Deps> for #name {}),
            None => quote!(impl<__D> __rt::Needs<__D> for #name {}),
        };
        let input = respan("__Input", &self.input_type());
        let output = respan("__Output", &self.output_type());
        let deps = respan("__Deps", &self.deps().unwrap_or_default());
        let handles = (0..self.graph.nodes().len()).filter_map(|node| self.handle(node));
        quote! {
            impl __rt::Workflow for #name {
                type Input = #input;
                type Output = #output;
                type Deps = #deps;

                fn definition() -> &'static __rt::Definition {
                    &__DEFINITION
                }
            }

            #needs

            #[allow(non_upper_case_globals, dead_code, private_interfaces)]
            impl #name {
                #(#handles)*
            }
        }
    }

    /// `W::node`, by which a typed script names a node.
    fn handle(&self, index: usize) -> Option<TokenStream> {
        let (node, workflow) = (&self.graph.nodes()[index], self.name);
        let (ident, text, output) = (node.name.as_field()?, &node.name.text, alias(index));
        let (handle, ty) = match node.kind {
            Kind::Agent | Kind::Decision | Kind::Broken => {
                (quote!(__rt::AgentNode), quote!(#output))
            }
            Kind::Call => (quote!(__rt::CallNode), self.child(index)),
            _ => return None,
        };
        let doc = format!("Names the {} `{text}` in a `Script`.", node.kind.name());
        Some(quote! {
            #[doc = #doc]
            pub const #ident: #handle<#workflow, #ty> = #handle::new(#text);
        })
    }

    /// The workflow that a `call` runs.
    fn child(&self, node: usize) -> TokenStream {
        self.graph.nodes()[node].keys.workflow.clone().unwrap_or_else(|| self.unknown_type())
    }

    fn unknown_type(&self) -> TokenStream {
        let unknown = &self.unknown;
        quote!(#unknown)
    }

    /// Stands for a value that a mistake has left out.
    fn unknown_value(&self) -> TokenStream {
        let unknown = &self.unknown;
        quote!(__rt::unknown::<#unknown>())
    }

    /// The node's variant of `__Node`, at `span` so that an editor can go from there to the node.
    fn variant(&self, node: usize, span: Span) -> Ident {
        let name = &self.graph.nodes()[node].name;
        let mut variant =
            if is_reserved(name) { format_ident!("__{node}") } else { name.ident.clone() };
        variant.set_span(span);
        variant
    }

    /// The node's variant where the user wrote nothing.
    fn path(&self, node: usize) -> TokenStream {
        let variant = self.variant(node, Span::call_site());
        quote!(__Node::#variant)
    }
}

/// The alias of a node's output type.
fn alias(node: usize) -> Ident {
    format_ident!("__Output{node}")
}

/// The field of `__State` that holds a node's output.
fn slot(node: usize) -> Ident {
    format_ident!("slot{node}")
}

/// An alias, placed so that an unmet bound is blamed on the type that it stands for.
fn respan(alias: &str, ty: &TokenStream) -> TokenStream {
    let span = span_of(ty);
    let alias = Ident::new(alias, span);
    quote_spanned!(span=> #alias)
}
