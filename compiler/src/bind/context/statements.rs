//! Statements within a context: its properties, which events reach a partition, and what may run there.

use std::rc::Rc;

use tickweir_vm::{RowType, Type};

use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::{Definition, Kind, Namespace};
use crate::ir::{Expr, Node};
use crate::plan::{COMMON_PROPERTIES, ContextShape, Request, Segment};
use crate::syntax::ast::{self, OnAction, Source, StatementKind};
use crate::{Purpose, Span};

fn shape_of(context: &Option<Rc<Definition>>) -> Option<&ContextShape> {
    if let Kind::Context(shape) = &context.as_ref()?.kind { Some(shape) } else { None }
}

impl Segment {
    /// One of its expressions on `row`, whose type has the columns of its own, though perhaps in other slots.
    pub(super) fn applied(&self, expr: &Expr, row: &Expr) -> Expr {
        let Some(ty) = row.ty.row().filter(|ty| **ty != self.ty) else {
            return expr.substitute(&[(self.subject, row.clone())]);
        };
        let fields = self.ty.columns.iter().map(|column| match ty.slot(&column.name) {
            Some(slot) => row.field(slot).convert(&column.ty),
            None => Expr::null(column.ty.clone()),
        });
        expr.substitute(&[(self.subject, Expr::record(&self.ty, fields.collect()))])
    }
}

impl<'a> Binder<'a> {
    /// The row that `context.` reads, within a context.
    pub(in crate::bind) fn context_properties(&mut self) -> Option<Expr> {
        let ty = shape_of(&self.statement.context).filter(|shape| !shape.unfinished)?.properties.clone();
        Some(self.ask(Request::Context, Vec::new(), Type::Row(ty)))
    }

    /// What makes `row` one of the current partition's: expressions on it alone, each with the value that it must have.
    /// One whose value is `true` is a condition, and may read more than the row.
    pub(in crate::bind) fn context_keys(&mut self, row: &Expr) -> Bound<Vec<(Expr, Expr)>> {
        let context = self.statement.context.clone();
        let (Some(shape), Some(ty)) = (shape_of(&context), row.ty.row()) else { return Ok(Vec::new()) };
        let ty = self.partitioned_as(ty);
        let mut pairs = Vec::new();
        for segment in shape.segments.iter().filter(|segment| ty.is_a(&segment.ty)) {
            let all = self.ask(Request::Context, Vec::new(), Type::Row(shape.properties.clone()));
            let level = if shape.nested { all.field(COMMON_PROPERTIES + segment.level) } else { all };
            let keys = segment.keys.iter().map(|key| segment.applied(key, row));
            pairs.extend(keys.zip((COMMON_PROPERTIES..).map(|slot| level.field(slot))));
            // The context's own filters serve all its partitions, so guards test their conditions later.
            if !shape.unfinished {
                let conditions = segment.conditions.iter().map(|condition| self.imported(condition, shape));
                let own = Segment { conditions: conditions.collect::<Bound<_>>()?, ..segment.clone() };
                let condition = own.condition(&level.field(COMMON_PROPERTIES));
                pairs.extend(condition.map(|condition| (segment.applied(&condition, row), Expr::truth(true))));
            }
        }
        Ok(pairs)
    }

    /// `expr` with each column that is the partition's key read from the context, where it is known without a row.
    pub(in crate::bind) fn with_partition_keys(&mut self, scope: &Scope, expr: &Expr) -> Bound<Expr> {
        let mut keys = Vec::new();
        if shape_of(&self.statement.context).is_some_and(|shape| !shape.nested) {
            for stream in &scope.streams {
                let input = stream.input.map(|input| &self.statement.inputs[input.0 as usize]);
                if input.is_some_and(|input| input.is_plain_filter()) {
                    keys.extend(self.context_keys(&stream.row)?);
                }
            }
        }
        keys.retain(|(part, value)| matches!(*part.node, Node::Field(..)) && value.as_constant().is_none());
        Ok(expr.rewrite(&mut |part| keys.iter().find(|(key, _)| key == part).map(|(_, value)| value.clone())))
    }

    /// Whether `part` reads properties that change when the partition ends.
    pub(in crate::bind) fn changes_at_end(&self, part: &Expr) -> bool {
        self.request_of(part) == Some(&Request::Context)
            && shape_of(&self.statement.context).is_some_and(|shape| shape.has_end_tags)
    }

    /// The rows of a named window in a context are shared out like those of the type that it was declared `as`.
    fn partitioned_as(&self, ty: &Rc<RowType>) -> Rc<RowType> {
        let catalogs = [&self.own, &self.compiler.catalog];
        let mut namesakes = catalogs.into_iter().flat_map(|catalog| catalog.named(Namespace::Stream, &ty.name));
        let model = namesakes.find_map(|definition| match &definition.kind {
            Kind::Window(window) if window.ty == *ty && definition.context.is_some() => window.model.clone(),
            _ => None,
        });
        model.unwrap_or_else(|| ty.clone())
    }

    /// An expression of the context's declaration, with its requests made this statement's.
    fn imported(&mut self, expr: &Expr, shape: &ContextShape) -> Bound<Expr> {
        let mut failure = None;
        let imported = expr.rewrite(&mut |part| {
            let Node::Ask { request, arguments, .. } = &*part.node else { return None };
            let request = self.imported_request(&shape.requests[*request as usize], arguments, &part.ty, shape);
            request.map_err(|diagnostic| failure = Some(diagnostic)).ok()
        });
        failure.map_or(Ok(imported), Err)
    }

    fn imported_request(
        &mut self,
        request: &Request,
        arguments: &[Expr],
        ty: &Type,
        shape: &ContextShape,
    ) -> Bound<Expr> {
        let span = Span::default();
        let request = match *request {
            Request::Variable(id) => Request::Variable(self.use_of(&shape.uses[id.0], span)?),
            Request::TableRow(id) => Request::TableRow(self.use_of(&shape.uses[id.0], span)?),
            Request::AllRows(id) => Request::AllRows(self.use_of(&shape.uses[id.0], span)?),
            Request::Parameter(_) if !self.statement.context.iter().all(|context| self.own.contains(context)) => {
                return Err(crate::Diagnostic::unsupported(span, "another module's parameter in a context's filter"));
            }
            ref other => other.clone(),
        };
        let arguments = arguments.iter().map(|argument| self.imported(argument, shape)).collect::<Bound<_>>()?;
        Ok(self.ask(request, arguments, ty.clone()))
    }

    /// Refuses a bound statement that cannot run in its context.
    pub(in crate::bind) fn check_context_use(&mut self, tree: &ast::Statement<'a>) -> Bound<()> {
        let (context, Some(name)) = (self.statement.context.clone(), tree.context) else { return Ok(()) };
        let target = match tree.kind {
            StatementKind::UpdateIstream(_) => return refuse(name.span, "`update istream` cannot be in a context"),
            StatementKind::On { action, .. } => target_of(&action),
            _ => None,
        };
        if let Some(target) = target {
            let outside = format!("`{}` is outside the context, so this statement must be too", target.text);
            ensure(self.store_named(target)?.context.is_some(), target.span, &outside)?;
        }
        let Some(shape) = shape_of(&context).filter(|_| self.purpose != Purpose::Query) else { return Ok(()) };
        let types = self.filtered_types(tree)?;
        let is_window = matches!(tree.kind, StatementKind::CreateWindow(_));
        for level in shape.segments.chunk_by(|a, b| a.level == b.level) {
            let shared_out = |ty: &Rc<RowType>| level.iter().any(|segment| self.partitioned_as(ty).is_a(&segment.ty));
            if !(types.is_empty() || types.iter().any(shared_out)) {
                let names: Vec<_> = level.iter().map(|segment| format!("`{}`", segment.ty.name)).collect();
                let need = if is_window { "a named window must be declared `as`" } else { "a statement must read" };
                return refuse(name.span, format!("in this context, {need} {}", names.join(" or ")));
            }
        }
        Ok(())
    }

    /// The types of the events that the statement's filters take.
    fn filtered_types(&mut self, tree: &ast::Statement<'a>) -> Bound<Vec<Rc<RowType>>> {
        let filters = self.statement.inputs.iter().flat_map(|input| input.origin.filters());
        let mut types: Vec<_> = filters.map(|filter| filter.ty.clone()).collect();
        // Some operators take their filters out of the inputs.
        let streams = match tree.kind {
            StatementKind::Select(select) => select.from,
            StatementKind::On { trigger, .. } => std::slice::from_ref(trigger),
            _ => &[],
        };
        for stream in streams {
            if let Source::Filter(filter) = stream.source
                && let Kind::Type(ty) | Kind::Variant { ty, .. } =
                    &self.expect(Namespace::Stream, filter.name, "event type")?.kind
            {
                types.push(ty.clone());
            }
        }
        Ok(types)
    }
}

/// The named window or table that an `on` statement works on.
fn target_of<'a>(action: &OnAction<'a>) -> Option<ast::Name<'a>> {
    match action {
        OnAction::Delete(change) | OnAction::Update(change) => Some(change.target),
        OnAction::Merge(merge) => Some(merge.target),
        OnAction::Select { select, .. } => match select.from.first()?.source {
            Source::Filter(filter) => Some(filter.name),
            Source::Pattern { .. } => None,
        },
        OnAction::Split { .. } | OnAction::Set(_) => None,
    }
}
