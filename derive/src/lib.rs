//! The `PlayerState` derive macro. Use it through the `gamenode` crate.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataStruct, DeriveInput, Error, Field, Fields, LitStr, parse_macro_input};

/// Makes a struct of SeaORM models the state of a player. See the trait of the same name.
#[proc_macro_derive(PlayerState, attributes(gamenode))]
pub fn derive_player_state(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let fields = match &input.data {
        Data::Struct(DataStruct { fields: Fields::Named(fields), .. })
            if !fields.named.is_empty() =>
        {
            &fields.named
        }
        _ => {
            let advice = "a player's state is a struct whose first field is his root model";
            return Err(Error::new_spanned(&input.ident, advice));
        }
    };
    let names: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let types = fields.iter().map(|field| &field.ty);
    let owners = fields.iter().map(owner_column).collect::<syn::Result<Vec<_>>>()?;
    let state = &input.ident;
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let internal = quote!(::gamenode::__derive);

    Ok(quote! {
        #[automatically_derived]
        impl #generics ::gamenode::PlayerState for #state #arguments #bounds {
            fn describe(tables: &mut #internal::Describe) {
                #(tables.part::<#types, _>(#owners);)*
            }

            fn load(rows: &mut #internal::Load<'_>) -> ::gamenode::Result<Self> {
                ::core::result::Result::Ok(Self { #(#names: rows.part()?,)* })
            }

            fn draft(&self) -> Self {
                Self { #(#names: ::core::clone::Clone::clone(&self.#names),)* }
            }

            fn diff(
                &mut self,
                before: ::core::option::Option<&Self>,
                diff: &mut #internal::Diff<'_>,
            ) -> ::gamenode::Result<()> {
                #(diff.part(&mut self.#names, before.map(|before| &before.#names))?;)*
                ::core::result::Result::Ok(())
            }

            fn adopt(&mut self, draft: Self, adopt: &mut #internal::Adopt<'_>) {
                #(adopt.part(&mut self.#names, draft.#names);)*
            }

            fn part(&self, index: usize) -> &dyn #internal::Stored {
                [#(#internal::Part::stored(&self.#names)),*][index]
            }

            fn part_mut(&mut self, index: usize) -> &mut dyn #internal::Stored {
                let parts = [#(#internal::Part::stored_mut(&mut self.#names)),*];
                parts.into_iter().nth(index).expect("each table has a field")
            }
        }
    })
}

/// Reads `#[gamenode(owner = "column")]`.
fn owner_column(field: &Field) -> syn::Result<TokenStream> {
    let mut owner = quote!(::core::option::Option::None);
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("gamenode")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("owner") {
                return Err(meta.error("expected `owner = \"column\"`"));
            }
            let column: LitStr = meta.value()?.parse()?;
            owner = quote!(::core::option::Option::Some(#column));
            Ok(())
        })?;
    }
    Ok(owner)
}
