//! `#[derive(Event)]`. Use it through the `tickweir` crate.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DataStruct, DeriveInput, Error, Fields, Ident, LitStr, Result, parse_macro_input};

/// Lets a struct with named fields be sent as an event.
///
/// `#[event(rename = "…")]` names the type or a property, and `#[event(skip)]` leaves a field out.
#[proc_macro_derive(Event, attributes(event))]
pub fn derive_event(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(ident, "an event is a struct with named fields"));
    };
    if input.generics.lifetimes().count() < input.generics.params.len() {
        return Err(Error::new_spanned(
            &input.generics,
            "an event has one schema, so it is generic only over lifetimes",
        ));
    }
    let name = epl_name(ident, &input.attrs)?.ok_or_else(|| Error::new_spanned(ident, "only fields can be skipped"))?;
    let (mut names, mut members, mut types) = (Vec::new(), Vec::new(), Vec::new());
    for (member, field) in fields.named.iter().filter_map(|field| Some((field.ident.as_ref()?, field))) {
        let Some(name) = epl_name(member, &field.attrs)? else { continue };
        if names.contains(&name) {
            return Err(Error::new_spanned(member, format!("another field is also called `{name}`")));
        }
        names.push(name);
        members.push(member);
        types.push(&field.ty);
    }
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    // A static cannot name the struct's lifetimes, so it reaches the fields' types through a method.
    Ok(quote! {
        impl #generics #ident #arguments #bounds {
            #[doc(hidden)]
            fn __tickweir_properties() -> ::std::vec::Vec<(&'static str, ::tickweir::Type)> {
                ::std::vec![#((#names, <#types as ::tickweir::Property>::ty())),*]
            }
        }

        impl #generics ::tickweir::Event for #ident #arguments #bounds {
            #[inline]
            fn shape() -> &'static ::tickweir::Shape {
                static SHAPE: ::tickweir::Shape =
                    ::tickweir::Shape { name: #name, properties: #ident::__tickweir_properties };
                &SHAPE
            }

            #[inline]
            fn write(
                &self,
                mut put: impl FnMut(::tickweir::Value) -> ::std::result::Result<(), ::tickweir::Error>,
            ) -> ::std::result::Result<(), ::tickweir::Error> {
                #(put(::tickweir::Property::to_value(&self.#members))?;)*
                ::std::result::Result::Ok(())
            }
        }
    })
}

/// What EPL calls a struct or a field, or `None` if it is skipped.
fn epl_name(ident: &Ident, attributes: &[Attribute]) -> Result<Option<String>> {
    let (mut name, mut skipped) = (ident.unraw().to_string(), false);
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("event")) {
        attribute.parse_nested_meta(|option| {
            if option.path.is_ident("rename") {
                name = option.value()?.parse::<LitStr>()?.value();
            } else if option.path.is_ident("skip") {
                skipped = true;
            } else {
                return Err(option.error("the options are `rename = \"…\"` and `skip`"));
            }
            Ok(())
        })?;
    }
    if name.is_empty() || name.contains('`') {
        return Err(Error::new_spanned(ident, "a name in EPL is not empty, and has no backtick"));
    }
    Ok((!skipped).then_some(name))
}
