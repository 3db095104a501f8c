//! The user's types, each checked once for the traits that its place needs.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::{Expander, alias, child};
use crate::{
    model::{DataType, Kind, Node},
    tokens::idents,
};

/// A trait in the runtime's `fit` module.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Saved,
    Submitted,
    SavedPart,
    SubmittedPart,
    Shared,
    Callable,
}

/// A type made only of these has every trait, so it is spared the cost of a check.
const PLAIN: &[&str] = &[
    "String", "Vec", "Option", "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "isize",
    "u8", "u16", "u32", "u64", "usize",
];

impl Expander<'_> {
    /// Generated code uses only these, so a misspelt type is one error, and a user's type may be
    /// called `Output`.
    pub fn aliases(&self) -> TokenStream {
        let settings = &self.graph.workflow.settings;
        let if_needed =
            |ty: &Option<DataType>, bound| self.needs_check(ty.as_ref()?).then_some(bound);
        let deps = self.deps().unwrap_or_else(|| quote!(()));
        let mut aliases = TokenStream::from_iter([
            self.alias(
                &format_ident!("__Input"),
                &self.input_type(),
                if_needed(&settings.input, Bound::Submitted),
            ),
            self.alias(
                &format_ident!("__Output"),
                &self.output_type(),
                if_needed(&settings.output, Bound::Saved),
            ),
            self.alias(&format_ident!("__Deps"), &deps, Some(Bound::Shared)),
        ]);
        for (index, node @ Node { kind, keys, .. }) in self.graph.nodes().iter().enumerate() {
            let (alias, child) = (alias(index), child(index));
            if *kind == Kind::Call {
                let workflow = keys.workflow.clone().unwrap_or_else(|| self.unknown_type());
                aliases.extend(self.alias(&child, &workflow, Some(Bound::Callable)));
                aliases.extend(quote!(type #alias = <#child as __rt::Workflow>::Output;));
            } else {
                let bound = if node.is_submitted() { Bound::Submitted } else { Bound::Saved };
                aliases.extend(self.alias(
                    &alias,
                    &self.node_type(index),
                    if_needed(&keys.output, bound),
                ));
            }
        }
        aliases
    }

    /// A field of a generated type: `start` and then its type.
    pub fn part(&self, start: &TokenStream, ty: &TokenStream, bound: Bound) -> TokenStream {
        self.checked(start, ty, (!self.may_recur(ty)).then_some(bound), &quote!(,))
    }

    /// An inline type's fields have their own checks, but those leave out `Send` and `Sync`.
    fn needs_check(&self, ty: &DataType) -> bool {
        match ty {
            DataType::Named(_) => true,
            DataType::Inline { fields, .. } => {
                let mut types = fields.iter().filter_map(|field| field.ty.as_ref());
                !types.clone().all(is_plain) && !types.any(|ty| self.may_recur(ty))
            }
            DataType::Broken => false,
        }
    }

    /// Checking a type that holds the one being defined would be a cycle.
    fn may_recur(&self, ty: &TokenStream) -> bool {
        idents(ty.clone()).any(|word| word == "Self" || self.names.is_generated(&word))
    }

    fn alias(&self, name: &Ident, ty: &TokenStream, bound: Option<Bound>) -> TokenStream {
        self.checked(&quote!(type #name =), ty, bound, &quote!(;))
    }

    /// `ty` between `start` and `end`. rustdoc is shown it as it was written.
    fn checked(
        &self,
        start: &TokenStream,
        ty: &TokenStream,
        bound: Option<Bound>,
        end: &TokenStream,
    ) -> TokenStream {
        let Some(bound) = bound.filter(|bound| *bound == Bound::Callable || !is_plain(ty)) else {
            return quote!(#start #ty #end);
        };
        let (runtime, bound) = (&self.runtime, format_ident!("{bound:?}"));
        let check = quote!(<#ty as #runtime::machine::fit::#bound>::CHECK);
        quote! {
            #[cfg(doc)] #start #ty #end
            #[cfg(not(doc))] #start #runtime::machine::fit::Checked<#ty, { #check }> #end
        }
    }
}

fn is_plain(ty: &TokenStream) -> bool {
    idents(ty.clone()).all(|word| PLAIN.contains(&word.to_string().as_str()))
}
