//! Chooses the values that a knocked-out Rust function returns, going by how its return type is written.

use crate::source::syntax::{File, Function, children, walk};
use tree_sitter::Node;

const DEFAULT: &str = "Default::default()";
/// Types inside types are followed this far.
const MAX_DEPTH: usize = 8;

/// One or two values. Literals are preferred, since a `const fn` can return them too.
pub(super) fn of(file: &File, function: &Function) -> Vec<String> {
    match function.node.child_by_field_name("return_type") {
        Some(returned) => Values { file, function }.of(returned, 0),
        None if function.node.kind() == "closure_expression" => vec![DEFAULT.into(), format!("Ok({DEFAULT})")],
        None => vec!["()".into()],
    }
}

struct Values<'a> {
    file: &'a File<'a>,
    function: &'a Function<'a>,
}

impl Values<'_> {
    fn of(&self, node: Node, depth: usize) -> Vec<String> {
        let list = |values: &[&str]| values.iter().map(|value| (*value).to_owned()).collect();
        let text = self.file.text_of(node);
        let name = text.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or(text);
        let mut arguments = node.child_by_field_name("type_arguments").map(children).unwrap_or_default();
        arguments.retain(|argument| argument.kind() != "lifetime");
        let inner = || arguments.first().map_or_else(|| list(&[DEFAULT]), |it| self.of(*it, depth + 1));
        match (node.kind(), name) {
            _ if depth > MAX_DEPTH => list(&[DEFAULT]),
            ("unit_type", _) => list(&["()"]),
            ("reference_type", _) => match node.child_by_field_name("type").map(|it| self.file.text_of(it)) {
                Some("str") => list(&["\"\"", "\"x\""]),
                Some("Self") => list(&["self"]),
                Some(slice) if slice.starts_with('[') => list(&[if text.contains("mut ") { "&mut []" } else { "&[]" }]),
                _ => list(&["Box::leak(Default::default())"]),
            },
            ("tuple_type", _) => {
                let parts: Vec<_> = children(node).into_iter().map(|it| self.of(it, depth + 1)).collect();
                let tuple =
                    |at: usize| parts.iter().map(|it| format!("{},", it[at.min(it.len() - 1)])).collect::<String>();
                (0..parts.iter().map(Vec::len).max().unwrap_or(1)).map(|at| format!("({})", tuple(at))).collect()
            }
            (_, "bool") => list(&["false", "true"]),
            (_, "char") => list(&["'\\0'", "'x'"]),
            (_, "f32" | "f64") => list(&["0.0", "1.0"]),
            ("primitive_type", _) => list(&["0", "1"]),
            (_, "Cow") if !text.ends_with("str>") => list(&[DEFAULT]),
            (_, "String" | "PathBuf" | "OsString" | "Cow") => list(&[DEFAULT, "\"x\".into()"]),
            (_, "Vec") => vec!["Vec::new()".into(), format!("[{}].into()", inner()[0])],
            (_, "Ordering") => list(&["core::cmp::Ordering::Equal", "core::cmp::Ordering::Less"]),
            (_, "Option") => vec!["None".into(), format!("Some({})", inner()[0])],
            (_, name) if name.ends_with("Result") => {
                let mut values: Vec<_> = inner().iter().map(|value| format!("Ok({value})")).collect();
                if values.len() == 1 {
                    values.push(self.error(text, arguments.get(1).map(|it| self.file.text_of(*it))));
                }
                values
            }
            _ => self.of_own_type(name),
        }
    }

    /// A type of the project may have no default. Variants that the function names will do, as will a builder's `self`.
    fn of_own_type(&self, name: &str) -> Vec<String> {
        let is_variant = |node: Node| {
            node.kind() == "scoped_identifier"
                && self.file.field(node, "path") == Some(name)
                && self.file.field(node, "name").is_some_and(|it| it.starts_with(char::is_uppercase))
                && node.parent().is_some_and(|it| !["call_expression", "tuple_struct_pattern"].contains(&it.kind()))
        };
        let variants = self.file.find_in(self.function.body, is_variant);
        let mut values: Vec<String> = variants.into_iter().map(|it| self.file.text_of(it).to_owned()).collect();
        values.dedup();
        values.truncate(2);
        let parameters = self.function.node.child_by_field_name("parameters").map(children).unwrap_or_default();
        let takes_self = parameters.first().is_some_and(|it| ["self", "mut self"].contains(&self.file.text_of(*it)));
        if values.is_empty() {
            values.push(if name == "Self" && takes_self { "self" } else { DEFAULT }.to_owned());
        }
        values
    }

    /// An `Err`. One that the function makes from constants has the right type, as has one elsewhere that names it.
    fn error(&self, result: &str, error: Option<&str>) -> String {
        let is_constant_error = |node: Node| {
            if node.kind() != "call_expression" || self.file.field(node, "function") != Some("Err") {
                return false;
            }
            let mut is_constant = true;
            walk(node, |part| {
                let is_variable = ["identifier", "self"].contains(&part.kind())
                    && !self.file.text_of(part).starts_with(char::is_uppercase);
                is_constant &= !is_variable;
                part.kind() != "scoped_identifier"
            });
            is_constant
        };
        let mut found = self.file.find_in(self.function.body, is_constant_error).first().copied();
        if let Some(error) = error {
            let start = format!("Err({error}::");
            walk(self.file.root(), |node| {
                if found.is_none() && self.file.text_of(node).starts_with(&start) && is_constant_error(node) {
                    found = Some(node);
                }
                found.is_none()
            });
        }
        match (found, error) {
            (Some(found), _) => self.file.tokens(found).join(" "),
            _ if result.contains("fmt::") => "Err(core::fmt::Error)".to_owned(),
            (_, Some("()")) => "Err(())".to_owned(),
            (_, Some(error)) if error == "String" || error.ends_with("str") => "Err(\"x\".into())".to_owned(),
            _ => "Err(std::io::Error::from(std::io::ErrorKind::Other).into())".to_owned(),
        }
    }
}
