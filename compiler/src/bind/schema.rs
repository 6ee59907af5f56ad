//! Type names, and `create schema`.

use std::rc::Rc;

use indexmap::IndexMap;
use tickweir_vm::{COLUMNS_MAX, Column, Extent, RowType, Type};

use super::module::Planned;
use super::{Binder, Bound, ensure, refuse};
use crate::catalog::{Kind, Namespace};
use crate::ir::common_type;
use crate::plan::Body;
use crate::syntax::NESTING_MAX;
use crate::syntax::ast::{self, Name, TypeName};
use crate::{Diagnostic, Span};

/// The most columns of a row together with those of the rows within it.
const PARTS_MAX: usize = 1_000_000;
const SUPERTYPES_MAX: usize = 100;

const SCALARS: [(&str, Type); 21] = [
    ("string", Type::String),
    ("char", Type::Char),
    ("character", Type::Char),
    ("bool", Type::Bool),
    ("boolean", Type::Bool),
    ("byte", Type::Byte),
    ("short", Type::Short),
    ("int", Type::Int),
    ("integer", Type::Int),
    ("long", Type::Long),
    ("float", Type::Float),
    ("double", Type::Double),
    ("biginteger", Type::BigInt),
    ("bigdecimal", Type::Decimal),
    ("object", Type::Object),
    ("number", Type::Object),
    ("null", Type::Null),
    ("date", Type::Date),
    ("calendar", Type::Date),
    ("localdatetime", Type::Date),
    ("zoneddatetime", Type::Date),
];

/// A class's name without its package, if that is one of Java's own.
pub(super) fn without_java_package(name: &str) -> &str {
    ["java.lang.", "java.math.", "java.util.", "java.time."]
        .iter()
        .find_map(|package| name.strip_prefix(package))
        .unwrap_or(name)
}

impl<'a> Binder<'a> {
    pub(super) fn type_named(&mut self, name: &TypeName<'a>) -> Bound<Type> {
        let simple = without_java_package(name.name.text).to_lowercase();
        let parameters =
            name.parameters.iter().map(|parameter| self.type_named(parameter)).collect::<Bound<Vec<_>>>()?;
        let is_keyword =
            !name.name.text.contains(char::is_uppercase) && SCALARS.iter().any(|(known, _)| *known == simple);
        let defined = if is_keyword { None } else { self.find(Namespace::Stream, name.name)? };
        let ty = match (defined.as_ref().and_then(|definition| definition.row_type()), simple.as_str()) {
            (Some(_), _) if parameters.is_empty() => Type::Row(self.event_type(name.name)?),
            (Some(_), _) => return refuse(name.name.span, "an event type takes no type parameters"),
            (_, "map" | "hashmap" | "linkedhashmap" | "treemap") => Type::Map,
            (_, "list" | "arraylist" | "collection" | "set" | "hashset" | "iterable" | "deque") => {
                Type::collection_of(parameters.first().cloned().unwrap_or(Type::Object))
            }
            _ => match SCALARS.iter().find(|(known, _)| *known == simple) {
                Some((_, scalar)) if parameters.is_empty() => scalar.clone(),
                Some(_) => return refuse(name.name.span, format!("`{}` takes no type parameters", name.name.text)),
                None if name.name.text.starts_with("java.") => {
                    return Err(Diagnostic::unsupported(
                        name.name.span,
                        format!("the Java class `{}`", name.name.text),
                    ));
                }
                None => {
                    let known =
                        SCALARS.iter().map(|(known, _)| Rc::from(*known)).chain(self.known_names(Namespace::Stream));
                    let unknown = Diagnostic::new(name.name.span, format!("unknown type `{}`", name.name.text));
                    return Err(unknown.suggesting(name.name.text, known));
                }
            },
        };
        ensure(
            !name.primitive || ty.kind().is_some(),
            name.name.span,
            "only numbers, booleans and chars are primitive",
        )?;
        ensure(name.dimensions == 0 || ty != Type::Null, name.name.span, "there are no arrays of `null`")?;
        Ok((0..name.dimensions).fold(ty, |item, _| Type::array_of(item)))
    }

    pub(super) fn columns(&mut self, columns: &[ast::Column<'a>]) -> Bound<Vec<Column>> {
        let mut names = hashbrown::HashSet::new();
        let column = |column: &ast::Column<'a>| {
            ensure(names.insert(column.name.text), column.name.span, "this name is given to two columns")?;
            Ok(Column::new(column.name.text, self.type_named(&column.ty)?))
        };
        columns.iter().map(column).collect()
    }

    pub(super) fn row_type(&self, name: &str, columns: Vec<Column>, span: Span) -> Bound<RowType> {
        ensure(columns.len() <= COLUMNS_MAX, span, &format!("a row has at most {COLUMNS_MAX} columns"))?;
        let ty = RowType::new(name, columns);
        let Extent { parts, depth } = ty.extent();
        ensure(depth <= NESTING_MAX, span, &format!("a type nests at most {NESTING_MAX} levels deep"))?;
        ensure(parts <= PARTS_MAX, span, &format!("with those of its events, a row has at most {PARTS_MAX} columns"))?;
        Ok(ty)
    }

    pub(super) fn event_type(&mut self, name: Name<'a>) -> Bound<Rc<RowType>> {
        let definition = self.expect(Namespace::Stream, name, "event type")?;
        ensure(!matches!(definition.kind, Kind::Table(_)), name.span, "this is a table, not an event type")?;
        Ok(definition.row_type().expect("all that is in the namespace of streams has rows").clone())
    }

    pub(super) fn create_schema(&mut self, schema: &ast::CreateSchema<'a>) -> Bound<Planned> {
        let kind = match (schema.representation, schema.members) {
            (Some(word), _) if word.is("variant") => self.variant(schema)?,
            (Some(word), _) if word.is("xml") => return Err(Diagnostic::unsupported(word.span, "XML schemas")),
            (_, [class, ..]) => {
                return Err(Diagnostic::unsupported(class.span, "a schema made from a Java class")
                    .with_help("list its columns"));
            }
            _ => Kind::Type(Rc::new(self.plain_schema(schema)?)),
        };
        let definition = self.define(schema.name, kind)?;
        Ok((Body::Inert, definition.row_type().cloned()))
    }

    fn plain_schema(&mut self, schema: &ast::CreateSchema<'a>) -> Bound<RowType> {
        let span = schema.name.span;
        let parents = schema.inherits.iter().map(|name| self.event_type(*name)).collect::<Bound<Vec<_>>>()?;
        let models = schema.copy_from.iter().map(|name| self.event_type(*name)).collect::<Bound<Vec<_>>>()?;
        let named = |column: Column| (column.name.clone(), column);
        let mut columns: IndexMap<_, _> = self.columns(schema.columns)?.into_iter().map(named).collect();
        let own = columns.len();
        for (inherited, source) in parents.iter().map(|ty| (true, ty)).chain(models.iter().map(|ty| (false, ty))) {
            for column in &source.columns {
                let narrows = |ty: &Type| {
                    inherited && column.ty.kind().is_none() && common_type(ty, &column.ty).as_ref() == Some(&column.ty)
                };
                let known = &columns.entry(column.name.clone()).or_insert_with(|| column.clone()).ty;
                if *known != column.ty && !narrows(known) {
                    let (name, theirs, source) = (&column.name, &column.ty, &source.name);
                    return refuse(span, format!("`{name}` is of type {known} here, but {theirs} in `{source}`"));
                }
            }
        }
        // Inherited columns come first.
        let mut columns = Vec::from_iter(columns.into_values());
        columns.rotate_left(own);
        let mut ty = self.row_type(schema.name.text, columns, span)?;
        let too_many = format!("a type has at most {SUPERTYPES_MAX} supertypes");
        for ancestor in parents.iter().chain(parents.iter().flat_map(|parent| &parent.supertypes)) {
            if !ty.supertypes.contains(ancestor) {
                ty.supertypes.push(ancestor.clone());
            }
            ensure(ty.supertypes.len() <= SUPERTYPES_MAX, span, &too_many)?;
        }
        ty.start_timestamp = timestamp(&ty, schema.start_timestamp, |parent| parent.start_timestamp)?;
        ty.end_timestamp = timestamp(&ty, schema.end_timestamp, |parent| parent.end_timestamp)?;
        ensure(
            ty.end_timestamp.is_none() || ty.start_timestamp.is_some(),
            span,
            "an `endtimestamp` needs a `starttimestamp`",
        )?;
        Ok(ty)
    }

    /// Its columns are those that all of its members have.
    fn variant(&mut self, schema: &ast::CreateSchema<'a>) -> Bound<Kind> {
        let span = schema.name.span;
        let only_members = schema.columns.is_empty() && schema.inherits.is_empty() && schema.copy_from.is_empty();
        ensure(only_members && !schema.members.is_empty(), span, "a variant lists event types, or `*`")?;
        let takes_any = schema.members.iter().any(|member| member.text == "*");
        let members = schema.members.iter().filter(|_| !takes_any).map(|name| self.event_type(*name));
        let members = members.collect::<Bound<Vec<_>>>()?;
        let shared = |column: &Column| {
            let in_member = |member: &Rc<RowType>| Some(member.columns[member.slot(&column.name)?].ty.clone());
            let types = members.iter().map(in_member).collect::<Option<Vec<_>>>()?;
            let widest = types.iter().try_fold(Type::Null, |ty, next| common_type(&ty, next));
            Some(Column::new(&column.name, widest.unwrap_or(Type::Object)))
        };
        let columns = members.first().map(|first| first.columns.iter().filter_map(shared).collect());
        let mut ty = self.row_type(schema.name.text, columns.unwrap_or_default(), span)?;
        ty.variant = true;
        Ok(Kind::Variant { ty: Rc::new(ty), members })
    }
}

/// The slot of a timestamp that is declared here or inherited.
fn timestamp(ty: &RowType, declared: Option<Name<'_>>, of: impl Fn(&RowType) -> Option<usize>) -> Bound<Option<usize>> {
    let inherited = ty.supertypes.iter().find_map(|parent| ty.slot(&parent.columns[of(parent)?].name));
    let Some(name) = declared else { return Ok(inherited) };
    let slot = ty.slot(name.text).filter(|slot| matches!(ty.columns[*slot].ty, Type::Long | Type::Date));
    ensure(slot.is_some(), name.span, "a timestamp must be a column that holds a long or a date")?;
    ensure(inherited.is_none() || inherited == slot, name.span, "the supertype has another timestamp")?;
    Ok(slot)
}
