//! What a `parallel` and an `each` add to the expansion.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};

use super::{Expander, alias, bounds::Bound, code::Context, definition::constant};
use crate::{
    graph::Place,
    model::{DataType, Kind},
    tokens::generated_at,
};

impl Expander<'_> {
    /// What a node's slot holds, if one step or item of it gives `output`.
    pub fn held(&self, node: usize, output: TokenStream) -> TokenStream {
        let (keys, runtime) = (&self.graph.nodes()[node].keys, &self.runtime);
        match (keys.given("each"), keys.keep_going) {
            (None, _) => output,
            (Some(_), false) => quote!(::std::vec::Vec<#output>),
            (Some(_), true) => {
                quote!(::std::vec::Vec<::core::result::Result<#output, #runtime::Failure>>)
            }
        }
    }

    /// The node's `Option<Group>`.
    pub fn group(&self, index: usize) -> TokenStream {
        let (node, output) = (&self.graph.nodes()[index], alias(index));
        let members = self.graph.members(index);
        let parts = match (node.kind, &node.keys.each) {
            (Kind::Parallel, _) => quote!(Members(&[#(#members),*])),
            (_, Some(_)) => quote!(Items { fits: __rt::machine::each::fits::<#output> }),
            _ => return quote!(__rt::None),
        };
        let (limit, keep_going) =
            (constant(node.keys.limit.as_ref(), quote!(4)), node.keys.keep_going);
        quote!(__rt::Some(__rt::machine::Group { parts: __rt::machine::Parts::#parts, limit: #limit, keep_going: #keep_going }))
    }

    /// The node's `each`, as a function that gives its items.
    pub fn items(&self, node: usize) -> Option<TokenStream> {
        let each = self.graph.nodes()[node].keys.each.as_ref()?;
        let items = self.value(each, &quote!(::std::vec::Vec<_>), Context::sync(Place::Node(node)));
        Some(quote!(|| __rt::Ok(#items)))
    }

    /// Binds `__item`. Nobody names an item's type, so it is taken from `each`, which is not run.
    pub fn item_binding(&self, node: usize) -> Option<TokenStream> {
        let (items, span) =
            (self.items(node)?, generated_at(self.graph.nodes()[node].keys.each.as_ref()?.span));
        Some(
            quote_spanned!(span=> #[allow(unused_imports)] use __rt::machine::each::Owned as _; let __item = __rt::machine::each::of(#items).item(__cx)?;),
        )
    }

    /// The output of a `parallel`: a field for each member.
    pub fn members_struct(&self, index: usize, name: &Ident, about: &str) -> TokenStream {
        let (nodes, visibility) = (self.graph.nodes(), &self.graph.workflow.visibility);
        let members = self.graph.members(index).iter();
        let members: Vec<_> =
            members.filter_map(|&member| Some((member, nodes[member].name.as_field()?))).collect();
        let (mut fields, mut types, mut declarations) = (Vec::new(), Vec::new(), Vec::new());
        for (member, mut field) in members {
            field.set_span(generated_at(field.span()));
            let mut ty = self.node_type(member);
            types.push(ty.clone());
            let mut start = quote!(pub #field:);
            if nodes[index].keys.keep_going {
                let present = format!("{}::machine::eval::member", self.runtime);
                ty = quote!(::core::option::Option<#ty>);
                start = quote! {
                    #[serde(default, deserialize_with = #present, skip_serializing_if = "::core::option::Option::is_none")]
                    #start
                };
            }
            declarations.push(match nodes[member].keys.output {
                Some(DataType::Named(_)) => self.part(&start, &ty, Bound::Saved),
                _ => quote!(#start #ty,),
            });
            fields.push(field);
        }
        let (label, labels) = (name.to_string(), fields.iter().map(ToString::to_string));
        let clone = quote!(Self { #(#fields: ::core::clone::Clone::clone(&self.#fields)),* });
        let debug = quote!(f.debug_struct(#label) #(.field(#labels, &self.#fields))* .finish());
        let (head, traits) = (
            self.bare_head(&nodes[index].attributes.docs, about, false),
            lent_traits(name, &types, &clone, &debug),
        );
        quote!(#head #visibility struct #name { #(#declarations)* } #traits)
    }
}

/// `Clone` and `Debug` for a type that holds other nodes' outputs, if those have them.
/// The `for<'a>` makes it no error if they do not.
pub fn lent_traits(
    name: &Ident,
    held: &[TokenStream],
    clone: &TokenStream,
    debug: &TokenStream,
) -> TokenStream {
    quote! {
        #[automatically_derived]
        #[allow(private_bounds)]
        impl ::core::clone::Clone for #name where #(for<'a> #held: ::core::clone::Clone),* {
            fn clone(&self) -> Self { #clone }
        }

        #[automatically_derived]
        #[allow(private_bounds)]
        impl ::core::fmt::Debug for #name where #(for<'a> #held: ::core::fmt::Debug),* {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { #debug }
        }
    }
}
