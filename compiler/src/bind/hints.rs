//! The hints within `@Hint`.

use tickweir_vm::Type;

use super::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::{Kind, Namespace};
use crate::ir::Expr;
use crate::plan::{Reclaim, Scalar};
use crate::syntax::ast::{self, StatementKind};
use crate::{Diagnostic, Purpose, Span, syntax};

pub(super) struct Hint {
    /// In lower case.
    pub name: String,
    /// What follows its `=`, or stands between its brackets.
    pub value: String,
    pub span: Span,
}

const HINTS_WITH_VALUE: [&str; 6] =
    ["reclaim_group_aged", "reclaim_group_freq", "max_filter_width", "index", "exclude_plan", "filterindex"];

/// Most steer Esper's planner, and cannot change a result; tickweir's planner makes its own choice.
const HINTS: [&str; 12] = [
    "iterate_only",
    "silent_delete",
    "disable_reclaim_group",
    "enable_window_subquery_indexshare",
    "disable_window_subquery_indexshare",
    "set_noindex",
    "force_nested_iter",
    "prefer_merge_join",
    "disable_unique_implicit_idx",
    "disable_whereexpr_moveto_filter",
    "enable_outputlimit_opt",
    "disable_outputlimit_opt",
];

impl<'a> Binder<'a> {
    pub(super) fn hints(&mut self, text: &str, span: Span) -> Bound<()> {
        for hint in between_commas(text) {
            let (name, rest) = hint.split_at(hint.find(['=', '(']).unwrap_or(hint.len()));
            let name = name.trim().to_lowercase();
            if !HINTS.iter().chain(&HINTS_WITH_VALUE).any(|known| *known == name) {
                let unknown = Diagnostic::new(span, format!("there is no hint `{name}`"));
                return Err(unknown.suggesting(&name, HINTS.iter().chain(&HINTS_WITH_VALUE)));
            }
            let value = rest.strip_prefix('=').filter(|value| !value.trim().is_empty()).or_else(|| bracketed(rest));
            let needs_value = format!("the hint `{name}` needs a value, after `=` or between brackets");
            ensure(value.is_some() || HINTS.contains(&name.as_str()), span, &needs_value)?;
            let value = value.unwrap_or_default().trim();
            if name == "exclude_plan" && !value.is_empty() {
                self.check_exclusion(value).map_err(|mistake| Diagnostic { span, ..mistake })?;
            }
            self.statement.directives.hints.push(Hint { name, value: value.to_owned(), span });
        }
        Ok(())
    }

    /// `exclude_plan` takes a condition on the lookups that Esper's planner considers.
    fn check_exclusion(&mut self, text: &str) -> Bound<()> {
        let properties = [
            ("exprs", Type::array_of(Type::String)),
            ("opname", Type::String),
            ("from_streamname", Type::String),
            ("to_streamname", Type::String),
            ("from_streamnum", Type::Int),
            ("to_streamnum", Type::Int),
        ];
        let locals = properties.map(|(name, ty)| (name.into(), Expr::var(self.new_var(), ty)));
        let condition = syntax::parse_expression(self.arena, self.arena.text(text))?;
        self.condition(&Scope::bare("a hint").with_locals(locals), &condition).map(drop)
    }

    /// With `bust`, an `index` hint insists on a declared index: one that it names, or with `explicit`, any.
    pub(super) fn check_index_hints(&self, tree: &ast::Statement<'a>) -> Bound<()> {
        let is_store = |kind: &Kind| matches!(kind, Kind::Window(_) | Kind::Table(_));
        let stores = || self.statement.uses.iter().filter(|used| is_store(&used.kind));
        let looks_up = matches!(tree.kind, StatementKind::On { .. })
            || self.purpose == Purpose::Query
            || !self.statement.subqueries.is_empty();
        // An index serves every module, whichever declared it.
        let indexes = || self.own.all(Namespace::Index).chain(self.compiler.catalog.all(Namespace::Index));
        let is_declared = |choice: &str| {
            stores().any(|store| match choice.eq_ignore_ascii_case("explicit") {
                true => self.indexes_on(store).next().is_some(),
                false => indexes().any(|index| *index.name == format!("{choice} on {}", store.name)),
            })
        };
        for Hint { value, span, .. } in self.statement.directives.hints.iter().filter(|hint| hint.name == "index") {
            let choices: Vec<_> = between_commas(value).map(str::trim).collect();
            let mut numbers = choices.iter().filter_map(|choice| bracketed(choice.strip_prefix("subquery")?));
            ensure(numbers.all(|number| number.trim().parse::<u32>().is_ok()), *span, "`subquery` takes a number")?;
            let insists = choices.iter().any(|choice| choice.eq_ignore_ascii_case("bust"));
            if insists && looks_up && stores().next().is_some() && !choices.iter().copied().any(is_declared) {
                return refuse(*span, "this hint insists on an index that no `create index` has declared");
            }
        }
        Ok(())
    }

    pub(super) fn reclaim(&mut self) -> Bound<Option<Reclaim>> {
        let Some(age) = self.hinted_seconds("reclaim_group_aged")? else { return Ok(None) };
        Ok(Some(Reclaim { every: self.hinted_seconds("reclaim_group_freq")?.unwrap_or(age.clone()), age }))
    }

    /// A hint's value, which is a number or names a variable.
    fn hinted_seconds(&mut self, hint: &str) -> Bound<Option<Scalar>> {
        let Some((text, span)) = self.statement.directives.hint(hint) else { return Ok(None) };
        let seconds = match text.parse::<f64>() {
            Ok(seconds) if seconds > 0.0 => Some(Expr::constant(seconds, Type::Double)),
            _ => self.variable(self.arena.name(text, span))?.filter(|variable| variable.ty.is_numeric()),
        };
        let Some(seconds) = seconds else {
            return refuse(span, format!("`{hint}` takes a positive number of seconds, or a numeric variable"));
        };
        Ok(Some(self.scalar("seconds", seconds, &[])))
    }
}

/// Splits at the commas that are outside brackets.
fn between_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    })
}

fn bracketed(text: &str) -> Option<&str> {
    text.trim().strip_prefix('(')?.strip_suffix(')')
}
