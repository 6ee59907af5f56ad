//! Annotations.

use std::rc::Rc;

use super::hints::Hint;
use super::{Binder, Bound, ensure, refuse};
use crate::catalog::Visibility;
use crate::plan::Annotations;
use crate::syntax::ast::{self, Annotation, ExprKind, Literal, StatementKind};
use crate::{Diagnostic, Span};

/// What annotations ask of the compiler itself.
#[derive(Default)]
pub(super) struct Directives {
    pub visibility: Visibility,
    pub iterable_unbound: bool,
    pub audited: bool,
    pub priority: i64,
    pub drops: bool,
    pub hints: Vec<Hint>,
}

impl Directives {
    /// The value of the hint of this name, and where it is.
    pub fn hint(&self, name: &str) -> Option<(&str, Span)> {
        self.hints.iter().find(|hint| hint.name == name).map(|hint| (hint.value.as_str(), hint.span))
    }
}

const KNOWN: [&str; 12] = [
    "Name",
    "Description",
    "Tag",
    "Priority",
    "Drop",
    "Audit",
    "Hint",
    "Public",
    "Protected",
    "Private",
    "BusEventType",
    "IterableUnbound",
];

/// These choose how Esper locks or represents events. Here there are no locks, and one representation.
const WITHOUT_MEANING: [&str; 6] =
    ["NoLock", "EventRepresentation", "JsonSchema", "JsonSchemaField", "AvroSchemaField", "SuppressWarnings"];

impl<'a> Binder<'a> {
    pub(super) fn annotations(&mut self, statement: &ast::Statement<'a>) -> Bound<Annotations> {
        let mut annotations = Annotations::default();
        let (mut visibility, mut priority) = (None, None);
        for annotation in statement.annotations {
            let mut show = |level| {
                let agrees = visibility.replace(level).is_none_or(|earlier| earlier == level);
                ensure(agrees, annotation.span, "a statement is only one of public, protected and private")
            };
            match annotation.name.text.to_lowercase().as_str() {
                "name" => (self.statement.name, annotations.named) = (text(annotation, "value")?.trim().into(), true),
                "description" => annotations.description = Some(text(annotation, "value")?),
                "tag" => annotations.tags.push((text(annotation, "name")?, text(annotation, "value")?)),
                "priority" => match argument(annotation, "value") {
                    Some(Literal::Int(level)) => priority = Some(level.into()),
                    _ => return refuse(annotation.span, "`@Priority` takes a whole number"),
                },
                "drop" => annotations.drop = true,
                "audit" => (annotations.audit, self.statement.directives.audited) = (true, true),
                "hint" => self.hints(&text(annotation, "value")?, annotation.span)?,
                "public" => show(Visibility::Public)?,
                "protected" => show(Visibility::Protected)?,
                "private" => show(Visibility::Private)?,
                "buseventtype" => {
                    let public = statement.annotations.iter().any(|other| other.name.is("public"));
                    let schema = matches!(statement.kind, StatementKind::CreateSchema(_));
                    ensure(public || !schema, annotation.span, "a `@buseventtype` must also be `@public`")?;
                }
                "iterableunbound" => self.statement.directives.iterable_unbound = true,
                _ if WITHOUT_MEANING.iter().any(|known| annotation.name.is(known)) => {}
                "hook" | "resilient" | "durable" | "transient" | "overflow" | "externaldw" => {
                    return Err(Diagnostic::unsupported(annotation.name.span, format!("`@{}`", annotation.name.text)));
                }
                _ => {
                    let unknown = Diagnostic::new(
                        annotation.name.span,
                        format!("there is no annotation `@{}`", annotation.name.text),
                    );
                    return Err(unknown.suggesting(annotation.name.text, KNOWN));
                }
            }
        }
        annotations.priority = priority.unwrap_or(annotations.drop.into());
        (self.statement.directives.priority, self.statement.directives.drops) =
            (annotations.priority, annotations.drop);
        self.statement.directives.visibility = visibility.unwrap_or_default();
        Ok(annotations)
    }
}

/// An argument without a name is called `value`.
fn argument<'a>(annotation: &Annotation<'a>, name: &str) -> Option<Literal<'a>> {
    let (_, value) = annotation.arguments.iter().find(|(key, _)| key.map_or("value", |key| key.text) == name)?;
    if let ExprKind::Literal(literal) = value.kind { Some(literal) } else { None }
}

fn text(annotation: &Annotation<'_>, name: &str) -> Bound<Rc<str>> {
    match argument(annotation, name) {
        Some(Literal::String(text)) => Ok(text.into()),
        _ => refuse(annotation.span, format!("`@{}` needs a string as its {name}", annotation.name.text)),
    }
}
