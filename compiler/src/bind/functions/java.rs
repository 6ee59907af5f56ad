//! Calls of Java's methods and constructors, resolved against the tables in the `vm` crate.

use tickweir_vm::Type;
use tickweir_vm::intrinsics::java::{self, Method};
use tickweir_vm::intrinsics::{matching, structure};

use super::cast::cast_to;
use super::expect_arguments;
use super::matching::call_with_pattern;
use crate::bind::chain::Resolved;
use crate::bind::schema::without_java_package;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::Namespace;
use crate::ir::{Expr, Node};
use crate::syntax::ast::{self, Call, Link, Name};
use crate::{Diagnostic, Span};

/// Methods that Java has and we lack, as opposed to mistakes. Most would change a value in place.
const OTHER_METHODS: &str = "add addAll chars clear codePointAt entrySet getBytes getClass hashCode iterator put \
    putAll remove setTime stream subList toArray toCharArray toInstant";

impl<'a> Binder<'a> {
    /// A chain that begins with a Java class, such as `Math.abs(x)`.
    pub(in crate::bind) fn static_member(&mut self, scope: &Scope, links: &[Link<'a>]) -> Bound<Resolved> {
        let path: Vec<_> =
            links.iter().map_while(|link| if let Link::Name(name) = link { Some(*name) } else { None }).collect();
        let Some(position) = path.iter().position(|name| name.text.starts_with(char::is_uppercase)) else {
            return Ok(None);
        };
        let class = path[..=position].iter().map(|name| name.text).collect::<Vec<_>>().join(".");
        let (member, arguments) = match links.get(position + 1) {
            Some(Link::Name(constant)) => (*constant, None),
            Some(Link::Call(call)) => (call.name, Some(call.arguments)),
            _ => return Ok(None),
        };
        let span = path[0].span.to(member.span);
        let class = without_java_package(&class);
        let Some(methods) = java::statics(class) else {
            let is_class = is_java_package(path[0].text)
                || (position == 0 && arguments.is_some() && self.find(Namespace::Stream, path[0])?.is_none());
            return if is_class { Err(unsupported(span, &format!("class `{class}`"))) } else { Ok(None) };
        };
        let arguments = self.exprs(scope, arguments.unwrap_or_default())?;
        let value = match (class, member.text, &arguments[..]) {
            ("String", "format", [template, ..]) if template.ty == Type::String => {
                Expr::call_with_nulls(java::printf(), arguments, Type::String)
            }
            ("Arrays", "asList", [array]) if let Some(item) = array.ty.item() => {
                array.retyped(Type::collection_of(item.clone()))
            }
            ("Arrays", "asList", _) if let Some((item, items)) = Expr::unify(&arguments) => {
                Expr::list(items, Type::collection_of(item))
            }
            ("Math", "abs", [x]) if x.ty.is_floating() => Expr::new(x.ty.clone(), Node::Abs(x.clone())).folded(),
            ("Math", "sqrt", [x]) if let Some(x) = x.assign(&Type::Double) => {
                Expr::new(Type::Double, Node::Sqrt(x)).folded()
            }
            // The result of int arithmetic keeps all of its 64 bits.
            ("Math", "abs" | "min" | "max", _) if let Some((Type::WideInt, wide)) = Expr::unify(&arguments) => {
                let longs: Vec<_> = wide.iter().map(|x| x.convert(&Type::Long)).collect();
                overload(methods, member.text, &longs, span)?.convert(&Type::WideInt)
            }
            ("BigDecimal", name, []) if let Some(mode) = name.strip_prefix("ROUND_") => {
                overload(java::statics("RoundingMode").unwrap_or_default(), mode, &[], span)?
            }
            _ => overload(methods, member.text, &arguments, span)?,
        };
        Ok(Some((value, position + 2)))
    }

    pub(super) fn new_object(
        &mut self,
        scope: &Scope,
        class: Name<'a>,
        arguments: &[ast::Expr<'a>],
        span: Span,
    ) -> Bound<Expr> {
        match java::statics(without_java_package(class.text)) {
            Some(methods) => overload(methods, "new", &self.exprs(scope, arguments)?, span),
            None if class.text.contains('.') => Err(unsupported(span, &format!("class `{}`", class.text))),
            None => Err(Diagnostic::new(class.span, format!("unknown class `{}`", class.text)).with_help(ADVICE)),
        }
    }

    pub(super) fn java_method(&mut self, scope: &Scope, owner: &Expr, call: &Call<'a>) -> Bound<Option<Expr>> {
        let name = call.name.text;
        let mut operands =
            |parameters: &[Type]| Ok([vec![owner.clone()], self.arguments(scope, call, parameters)?].concat());
        let value = match (&owner.ty, name) {
            (Type::String, "matches") => {
                call_with_pattern(matching::regexp(), operands(&[Type::String])?, Type::Bool, call.span)?
            }
            (Type::String, "replaceAll" | "replaceFirst") => {
                let operands = operands(&[Type::String, Type::String])?;
                call_with_pattern(matching::replace(name == "replaceAll"), operands, Type::String, call.span)?
            }
            (Type::String, "split") => {
                expect_arguments(call, 1..=2)?;
                let mut operands = operands(&[Type::String, Type::Int][..call.arguments.len()])?;
                operands.resize(3, Expr::constant(0, Type::Int));
                call_with_pattern(matching::split(), operands, Type::array_of(Type::String), call.span)?
            }
            (Type::Array(item) | Type::Collection(item), "get") => {
                Expr::call(structure::item_or_null(), operands(&[Type::Long])?, Type::clone(item))
            }
            (Type::Row(row), "get") => {
                let operands = operands(&[Type::String])?;
                match operands[1].as_constant().and_then(|name| row.slot(name.as_str()?)) {
                    Some(slot) => owner.field(slot),
                    None => Expr::call(structure::member_or_null(), operands, Type::Object),
                }
            }
            (ty, _) if let Some(target) = unboxed_by(name) => {
                ensure(*ty == target || ty.is_numeric() || *ty == Type::Object, call.span, "expected a number")?;
                cast_to(operands(&[])?.remove(0), target)
            }
            (ty, _) if java::methods_of(ty).any(|method| method.name == name) => {
                let operands = [vec![owner.clone()], self.exprs(scope, call.arguments)?].concat();
                overload(java::methods_of(ty), name, &operands, call.span)?
            }
            _ if OTHER_METHODS.split_whitespace().any(|known| known == name) => {
                return Err(unsupported(call.name.span, &format!("method `{name}`")));
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }
}

/// Calls the first method of this name that takes the operands.
fn overload<'m>(
    methods: impl IntoIterator<Item = &'m Method>,
    name: &str,
    operands: &[Expr],
    span: Span,
) -> Bound<Expr> {
    let mut namesakes = methods.into_iter().filter(|method| method.name == name).peekable();
    if namesakes.peek().is_none() {
        return Err(unsupported(span, &format!("member `{name}`")));
    }
    for method in namesakes.filter(|method| method.parameters.len() == operands.len()) {
        let passed = |(operand, parameter): (&Expr, &fn() -> Type)| match parameter() {
            // Any list will do as it is.
            Type::Collection(_) if operand.ty.item().is_some() => Some(operand.clone()),
            ty => operand.assign(&ty),
        };
        if let Some(arguments) = operands.iter().zip(method.parameters).map(passed).collect() {
            return Ok(Expr::call_with_nulls(method.function(), arguments, (method.result)()));
        }
    }
    let types: Vec<_> = operands.iter().map(|operand| operand.ty.to_string()).collect();
    refuse(span, format!("there is no `{name}` for ({})", types.join(", ")))
}

/// The type that a method such as `intValue` gives.
fn unboxed_by(method: &str) -> Option<Type> {
    let primitive = method.strip_suffix("Value")?;
    let all = [Type::Bool, Type::Char, Type::Byte, Type::Short, Type::Int, Type::Long, Type::Float, Type::Double];
    all.into_iter().find(|ty| ty.to_string() == primitive)
}

fn is_java_package(root: &str) -> bool {
    matches!(root, "java" | "javax" | "com" | "org" | "net" | "io")
}

const ADVICE: &str = "there is no JVM here: register a Rust function and call that";

fn unsupported(span: Span, what: &str) -> Diagnostic {
    Diagnostic::unsupported(span, format!("the Java {what}")).with_help(ADVICE)
}
