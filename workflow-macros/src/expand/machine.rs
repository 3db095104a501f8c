//! The state struct and its `Machine`: dispatch to one function for each node, route and text.
//!
//! One large `async` match would take rustc several times as long to check.

use std::collections::HashSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use super::{Expander, alias, code::Context, slot};
use crate::{
    graph::{Place, Source},
    model::{Mode, Target, Text, Time},
    tokens::generated_at,
};

/// The arms of one of the trait's `match`es, and the functions that they call.
#[derive(Default)]
struct Dispatch {
    arms: TokenStream,
    functions: TokenStream,
}

impl Expander<'_> {
    pub fn machine(&self) -> TokenStream {
        let indices = 0..self.graph.nodes().len();
        let paths: Vec<_> = indices.clone().map(|node| self.path(node)).collect();
        let slots: Vec<_> = indices.clone().map(slot).collect();
        let choices = indices.filter_map(|node| {
            let keys = &self.graph.nodes()[node].keys;
            let field =
                self.graph.nodes()[node].branches().first().and(keys.choice_field().as_field())?;
            let (path, slot) = (self.path(node), slot(node));
            Some(quote!(#path => __rt::Some(self.#slot.optional()?.#field.as_str()),))
        });
        let all = [self.works(), self.routes(), self.item_lists(), self.timeouts(), self.texts()];
        let [work, route, items, timeout, text] = all.each_ref().map(|dispatch| &dispatch.arms);
        let functions = all.iter().map(|dispatch| &dispatch.functions);
        let (nodes, state) = (self.node_enum(), self.state());

        quote! {
            #nodes
            #state

            #[allow(unreachable_patterns, unreachable_code)]
            impl __rt::Machine for __State {
                type Input = __Input;
                type Node = __Node;

                const NODES: &'static [__Node] = &[#(#paths),*];

                fn new(input: ::std::sync::Arc<__Input>) -> Self {
                    Self { input, #(#slots: ::core::default::Default::default()),* }
                }

                fn slot(&mut self, __node: __Node) -> &mut dyn __rt::Slot {
                    match __node { #(#paths => &mut self.#slots,)* }
                }

                fn choice(&self, __node: __Node) -> __rt::Option<&'static str> {
                    match __node { #(#choices)* _ => __rt::None }
                }

                fn route(&self, __edge: usize, __cx: &__rt::Cx) -> __rt::Next {
                    match __edge { #route _ => ::core::unreachable!() }
                }

                fn work<'a>(&'a self, __node: __Node, __cx: &'a __rt::Cx) -> __rt::Pending<'a, __rt::Work<'a>> {
                    match __node { #work }
                }

                fn items(&self, __node: __Node, __cx: &__rt::Cx) -> __rt::Result<::std::vec::Vec<__rt::Json>> {
                    match __node { #items _ => __rt::Ok(::std::vec::Vec::new()) }
                }

                fn timeout(&self, __node: __Node, __cx: &__rt::Cx) -> __rt::Result<__rt::Option<::core::time::Duration>> {
                    match __node { #timeout _ => __rt::Ok(__rt::None) }
                }

                fn text<'a>(&'a self, __text: __rt::Text<__Node>, __cx: &'a __rt::Cx) -> __rt::Option<__rt::Pending<'a, ::std::string::String>> {
                    __rt::Some(match __text { #text _ => return __rt::None })
                }
            }

            #(#functions)*
        }
    }

    fn node_enum(&self) -> TokenStream {
        let nodes = self.graph.nodes().iter().enumerate();
        let variants = nodes.map(|(index, node)| {
            let (docs, variant) = (&node.attributes.docs, self.variant(index, node.name.span()));
            quote!(#docs #variant)
        });
        quote! {
            #[derive(::core::clone::Clone, ::core::marker::Copy)]
            #[allow(non_camel_case_types)]
            enum __Node { #(#variants),* }
        }
    }

    fn state(&self) -> TokenStream {
        let reads = self.graph.reads();
        let histories = reads.iter().filter(|(_, read)| read.mode == Mode::History);
        let histories: HashSet<_> = histories
            .filter_map(|(place, read)| match self.graph.source(read, *place)? {
                Source::Node(node) => Some(node),
                _ => None,
            })
            .collect();
        let slots = (0..self.graph.nodes().len()).map(|node| {
            let kind = if histories.contains(&node) { quote!(History) } else { quote!(Latest) };
            let (slot, ty) = (slot(node), self.held(node, alias(node).into_token_stream()));
            quote!(#slot: __rt::#kind<#ty>)
        });
        quote! {
            #[derive(::core::clone::Clone)]
            struct __State {
                #[allow(dead_code)]
                input: ::std::sync::Arc<__Input>,
                #(#slots),*
            }
        }
    }

    fn works(&self) -> Dispatch {
        let mut dispatch = Dispatch::default();
        let returns = quote!(__rt::Pending<'__a, __rt::Work<'__a>>);
        for node in 0..self.graph.nodes().len() {
            let (name, body) = (self.function_name("work", node), pending(&self.work(node)));
            dispatch.add(
                &self.path(node),
                &name,
                &self.function(&name, Place::Node(node), &returns, &body),
            );
        }
        dispatch
    }

    fn item_lists(&self) -> Dispatch {
        let mut dispatch = Dispatch::default();
        let returns = quote!(__rt::Result<::std::vec::Vec<__rt::Json>>);
        for (index, node) in self.graph.nodes().iter().enumerate() {
            let Some((items, each)) = self.items(index).zip(node.keys.each.as_ref()) else {
                continue;
            };
            let name = self.function_name("each", index);
            let body =
                quote_spanned!(generated_at(each.span)=> __rt::machine::each::encode(#items));
            dispatch.add(
                &self.path(index),
                &name,
                &self.function(&name, Place::Node(index), &returns, &body),
            );
        }
        dispatch
    }

    fn timeouts(&self) -> Dispatch {
        let mut dispatch = Dispatch::default();
        let returns = quote!(__rt::Result<__rt::Option<::core::time::Duration>>);
        for (index, node) in self.graph.nodes().iter().enumerate() {
            let Some(Time::Computed(closure)) = &node.keys.timeout else { continue };
            let (name, place) = (self.function_name("timeout", index), Place::Node(index));
            let value = self.value(closure, &quote!(_), Context::sync(place));
            let body = quote_spanned! {generated_at(closure.body_span)=>
                let __value = #value;
                __rt::Ok(__rt::machine::fit::IntoTimeout::into_timeout(__value))
            };
            dispatch.add(&self.path(index), &name, &self.function(&name, place, &returns, &body));
        }
        dispatch
    }

    fn texts(&self) -> Dispatch {
        let mut dispatch = Dispatch::default();
        let returns = quote!(__rt::Pending<'__a, ::std::string::String>);
        let mut add = |text: &Option<Text>, place, pattern, name: &dyn Fn() -> Ident| {
            if let Some(text) = text {
                let (name, body) =
                    (name(), pending(&self.text(text, Context::asynchronous(place))));
                dispatch.add(&pattern, &name, &self.function(&name, place, &returns, &body));
            }
        };
        let settings = &self.graph.workflow.settings;
        add(&settings.title, Place::Title, quote!(__rt::Text::Title), &|| format_ident!("__title"));
        add(&settings.present, Place::Present, quote!(__rt::Text::Present), &|| {
            format_ident!("__present")
        });
        for (index, node) in self.graph.nodes().iter().enumerate() {
            let path = self.path(index);
            add(&node.keys.status, Place::Node(index), quote!(__rt::Text::Status(#path)), &|| {
                self.function_name("status", index)
            });
        }
        dispatch
    }

    fn routes(&self) -> Dispatch {
        let mut dispatch = Dispatch::default();
        for id in 0..self.graph.arms.len() {
            let name = format_ident!("__route{id}");
            let function =
                self.function(&name, Place::Route(id), &quote!(__rt::Next), &self.route(id));
            dispatch.add(&quote!(#id), &name, &function);
        }
        dispatch
    }

    fn route(&self, id: usize) -> TokenStream {
        let (route, place) = (&self.graph.workflow.routes[id], Place::Route(id));
        let stops = route.arms.iter().zip(&*self.graph.arms[id]);
        let nexts = stops.map(|(arm, stop)| {
            let next = match (&arm.target, stop.node()) {
                (Target::Fail(Some(text)), _) => {
                    let text = self.text(text, Context::sync(place));
                    quote!(__rt::machine::eval::fail(|| __rt::Ok(#text)))
                }
                (_, Some(index)) => quote!(__rt::Next::Node(#index)),
                _ => quote!(__rt::Next::End),
            };
            // rustc offers to add a missing arm after the last, so each ends where the user's does.
            quote_spanned!(arm.end=> (#next,).0)
        });
        let Some((scrutinee, braces)) = &route.scrutinee else { return nexts.collect() };
        let bindings = self.graph.mentions(id).map(|read| {
            let (name, value) = (read.name.as_field(), self.read(read, place));
            name.map(|name| quote!(#[allow(unused_variables)] let #name = #value;))
        });
        // Lints would advise an `if`, which an edge cannot be.
        let keyword = quote_spanned!(generated_at(route.keyword.span())=> match);
        let patterns = route.arms.iter().map(|arm| &arm.pattern);
        let lost = route
            .has_lost_arms
            .then(|| quote!(#[allow(unreachable_patterns)] _ => __rt::Next::End));
        let arms = quote_spanned!(*braces=> { #(#patterns => #nexts,)* #lost });
        quote!(#(#bindings)* #keyword #scrutinee #arms)
    }

    /// Holds the node's name for the sake of backtraces.
    fn function_name(&self, purpose: &str, node: usize) -> Ident {
        format_ident!(
            "__{purpose}_{}",
            self.variant(node, Span::call_site()),
            span = Span::call_site()
        )
    }

    fn function(
        &self,
        name: &Ident,
        place: Place,
        returns: &TokenStream,
        body: &TokenStream,
    ) -> TokenStream {
        let (lints, output) = match place {
            Place::Node(node) => {
                (Some(&self.graph.nodes()[node].attributes.others), Some(alias(node)))
            }
            Place::Present => (None, Some(format_ident!("__Output"))),
            Place::Title | Place::Route(_) => (None, None),
        };
        let output = output.map(|output| quote!(#[allow(dead_code)] type Output = #output;));
        quote! {
            #lints
            fn #name<'__a>(__state: &'__a __State, __cx: &'__a __rt::Cx) -> #returns {
                #output
                #body
            }
        }
    }
}

impl Dispatch {
    fn add(&mut self, pattern: &TokenStream, name: &Ident, function: &TokenStream) {
        self.arms.extend(quote!(#pattern => #name(self, __cx),));
        self.functions.extend(function.clone());
    }
}

fn pending(value: &TokenStream) -> TokenStream {
    quote!(::std::boxed::Box::pin(async move { __rt::Ok(#value) }))
}
