//! The public functions of the library crates, as others' programs call them.
//!
//! `unreachable_pub` is denied, so whatever is written `pub` is public.

use greenrail_testkit::recorded::assert_recorded;
use quote::ToTokens;
use std::{fs, path::Path};
use syn::{FnArg, ImplItem, Item, Signature, TraitItem, Visibility};

const CRATES: [&str; 6] = ["agents", "core", "engine", "exec", "git", "store"];

fn written(syntax: &impl ToTokens) -> String {
    let spaced = syntax.to_token_stream().to_string();
    let tight = [(" :: ", "::"), (" <", "<"), ("< ", "<"), (" >", ">"), ("& ", "&"), (" ,", ",")];
    tight.iter().fold(spaced, |text, (loose, tight)| text.replace(loose, tight))
}

/// Without the names of parameters, which no caller sees.
fn fact(owner: &str, function: &Signature) -> String {
    let kind = |parameter: &FnArg| match parameter {
        FnArg::Receiver(receiver) => written(&receiver.ty),
        FnArg::Typed(parameter) => written(&parameter.ty),
    };
    let parameters = function.inputs.iter().map(kind).collect::<Vec<_>>().join(", ");
    let (name, generics, result) = (&function.ident, written(&function.generics), written(&function.output));
    format!("{owner}::{name}{generics}({parameters}) {result}").trim_end().to_owned()
}

fn functions_in(name: &str, items: &[Item], facts: &mut Vec<String>) {
    let is_public = |visibility: &Visibility| matches!(visibility, Visibility::Public(_));
    for item in items {
        match item {
            Item::Fn(it) if is_public(&it.vis) => facts.push(fact(name, &it.sig)),
            Item::Impl(block) => facts.extend(block.items.iter().filter_map(|item| match item {
                ImplItem::Fn(it) if is_public(&it.vis) => {
                    Some(fact(&format!("{name} {}", written(&block.self_ty)), &it.sig))
                }
                _ => None,
            })),
            Item::Trait(block) if is_public(&block.vis) => facts.extend(block.items.iter().filter_map(|item| {
                let TraitItem::Fn(it) = item else { return None };
                Some(fact(&format!("{name} {}", block.ident), &it.sig))
            })),
            Item::Mod(module) => module.content.iter().for_each(|(_, items)| functions_in(name, items, facts)),
            _ => {}
        }
    }
}

fn functions_under(name: &str, dir: &Path, facts: &mut Vec<String>) {
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            functions_under(name, &path, facts);
        } else if path.extension().is_some_and(|it| it == "rs") {
            functions_in(name, &syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap().items, facts);
        }
    }
}

#[test]
fn public_functions_keep_their_names_and_types() {
    let (package, mut facts) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    for name in CRATES {
        functions_under(name, &package.with_file_name(name).join("src"), &mut facts);
    }
    assert_recorded(&package.join("tests/contracts/functions.txt"), facts);
}
