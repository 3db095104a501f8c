//! What a run that reaches `end` gives.

use std::collections::HashSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use super::{Expander, alias, bounds::Bound, types::distinct};
use crate::{
    graph::{Goal, Graph, Link, When},
    model::{DataType, Kind, Outcome},
    tokens::generated_at,
};

/// A step into `end`.
pub struct Exit<'a> {
    link: &'a Link,
    /// Of the word `end`.
    span: Span,
}

impl Exit<'_> {
    /// The node whose output the run gives, if it gives one.
    fn giver(&self) -> Option<usize> {
        self.link.from.filter(|_| self.link.is_success())
    }
}

/// At most one success and one failure for each node, in the order of the nodes.
pub fn exits(graph: &Graph) -> Vec<Exit<'_>> {
    // A cancelled run has no output, wherever its edge leads.
    let links = graph.links.iter().filter(|link| link.when != When::On(Some(Outcome::Cancelled)));
    let mut exits: Vec<_> = links
        .filter_map(|link| {
            let end = link.stops.iter().find(|stop| stop.goal == Goal::End)?;
            Some(Exit { link, span: end.name.as_ref()?.span() })
        })
        .collect();
    let key = |exit: &Exit| (exit.link.from, exit.giver().is_none());
    exits.sort_by_key(key);
    exits.dedup_by_key(|exit| key(exit));
    exits
}

impl Expander<'_> {
    pub fn has_output_enum(&self) -> bool {
        self.graph.workflow.settings.output.is_none() && self.exits.len() > 1
    }

    pub fn output_type(&self) -> TokenStream {
        let own = &self.names.output;
        match (&self.graph.workflow.settings.output, &self.exits[..]) {
            (Some(output), _) => self.declared(output, own),
            (None, []) if self.is_broken => self.unknown_type(),
            (None, []) => quote!(()),
            (None, [only]) => {
                only.giver().map_or_else(|| quote!(()), |node| alias(node).into_token_stream())
            }
            (None, _) => quote!(#own),
        }
    }

    pub fn output_enum(&self) -> TokenStream {
        if !self.has_output_enum() {
            return TokenStream::new();
        }
        let mut taken = HashSet::from(["Start".to_owned()]);
        let variants = self.exits.iter().filter_map(|exit| {
            let index = exit.link.from?;
            let (node, name) = (&self.graph.nodes()[index], &self.graph.nodes()[index].name);
            let mut variant = |suffix| {
                Ident::new(
                    &distinct(name.variant() + suffix, &mut taken),
                    generated_at(name.span()),
                )
            };
            if exit.giver().is_none() {
                let (variant, tag) = (variant("Failed"), format!("{name} failed"));
                let doc = format!("`{name}` did not succeed, and its `on` edge led to `end`.");
                return Some(quote!(#[doc = #doc] #[serde(rename = #tag)] #variant));
            }
            let (variant, tag, ty) = (variant(""), &name.text, self.node_type(index));
            let field = match (node.kind, &node.keys.output) {
                // The child's output may hold this very enum.
                (Kind::Call, _) => quote!(::std::boxed::Box<#ty>),
                (_, Some(DataType::Named(_))) => {
                    self.part(&TokenStream::new(), &ty, Bound::SavedPart)
                }
                _ => ty,
            };
            let doc = format!("`{name}` led to `end`.");
            Some(quote!(#[doc = #doc] #[serde(rename = #tag)] #variant(#field)))
        });
        let variants: Vec<_> = variants.collect();
        let start = self.exits[0].link.from.is_none().then(|| {
            quote!(
                #[doc = "`start` led straight to `end`."]
                #[serde(untagged)]
                Start
            )
        });
        let about = format!("The output of [`{}`]: that of the step that led to `end`.", self.name);
        let head = self.head(&TokenStream::new(), &about, false);
        let (visibility, name) = (&self.graph.workflow.visibility, &self.names.output);
        quote!(#head #visibility enum #name { #(#variants,)* #start })
    }

    /// Asks rustc whether each step into `end` gives the declared `output`.
    pub fn output_checks(&self) -> TokenStream {
        let exits = self.exits.iter().filter(|_| self.graph.workflow.settings.output.is_some());
        let checks = exits.map(|exit| match exit.giver() {
            Some(node) => {
                let mut given = alias(node);
                given.set_span(exit.span);
                quote_spanned!(exit.span=> const _: usize = <#given as __rt::machine::fit::Gives<__Output>>::CHECK;)
            }
            None => quote_spanned!(exit.span=> const _: usize = <__Output as __rt::machine::fit::NoOutput>::CHECK;),
        });
        checks.collect()
    }
}
