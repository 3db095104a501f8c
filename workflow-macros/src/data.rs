//! `#[data]`, and the derives that it shares with generated types.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Path, Token, parse::ParseStream, parse::Parser};

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let is_type =
        |token| matches!(token, TokenTree::Ident(word) if word == "struct" || word == "enum");
    let facade = facade.parse2(arguments).and_then(|facade| {
        if item.clone().into_iter().any(is_type) {
            return Ok(facade);
        }
        Err(syn::Error::new_spanned(&item, "`#[data]` goes on a struct or an enum"))
    });
    let derives = match facade {
        Ok(facade) => derives(&quote!(#facade::__private), true),
        Err(error) => error.into_compile_error(),
    };
    quote!(#derives #item)
}

fn facade(input: ParseStream) -> syn::Result<TokenStream> {
    if input.is_empty() {
        return Ok(quote!(::typed_workflow));
    }
    if input.parse::<Option<Token![crate]>>()?.is_none() {
        return Err(input.error("`#[data]` takes only `crate = path`"));
    }
    input.parse::<Token![=]>()?;
    let path: Path = match input.parse::<Option<syn::LitStr>>()? {
        Some(quoted) => quoted.parse()?,
        None => input.parse()?,
    };
    Ok(path.into_token_stream())
}

/// `runtime` is a path to `__private` that still resolves when written in a string.
pub fn derives(runtime: &TokenStream, with_schema: bool) -> TokenStream {
    let (serde, schemars) = (format!("{runtime}::serde"), format!("{runtime}::schemars"));
    let schema = with_schema.then(|| {
        quote! {
            #[derive(#runtime::schemars::JsonSchema)]
            #[schemars(crate = #schemars)]
        }
    });
    quote! {
        #[derive(#runtime::serde::Serialize, #runtime::serde::Deserialize)]
        #schema
        #[serde(crate = #serde)]
    }
}
