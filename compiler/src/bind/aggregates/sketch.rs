//! `countMinSketch`, which only a table can hold, and the functions that feed and read it.

use tickweir_vm::accumulators::{Sketch, SketchQuery, SketchSettings};
use tickweir_vm::{Column, RowType, Type};

use super::methods::query;
use super::site::{Place, Site};
use super::{Applied, read_with};
use crate::Diagnostic;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{AggregateFunction, Expr};
use crate::syntax::ast::{self, Call, ExprKind, Name};

pub(super) const NAMES: &[&str] = &["countminsketch", "countminsketchadd"];

const DEFAULTS: SketchSettings = SketchSettings { error: 0.0001, confidence: 0.99, seed: 123_456, top: 0 };
/// 128 MiB, for each row of the table.
const COUNTERS_MAX: usize = 1 << 24;

impl<'a> Binder<'a> {
    pub(super) fn sketch_aggregate(&mut self, site: &Site<'a>) -> Bound<Applied> {
        site.ensure(!site.distinct, "cannot be `distinct`")?;
        let mut settings = DEFAULTS;
        let input = if site.name == "countminsketch" {
            site.ensure(site.place == Place::Column, "only declares a column of a table")?;
            let members = match site.arguments[..] {
                [] => &[][..],
                [ast::Expr { kind: ExprKind::Array([]), .. }] => &[],
                [ast::Expr { kind: ExprKind::NewStruct(members), .. }] => members,
                _ => return site.refuse("takes nothing, or settings such as `{topk: 10}`"),
            };
            for (name, tree) in members {
                self.sketch_setting(&mut settings, *name, tree.as_ref())?;
            }
            site.ensure(settings.counters() <= COUNTERS_MAX, &format!("has at most {COUNTERS_MAX} counters"))?;
            Expr::null(Type::String)
        } else {
            site.ensure(site.place == Place::IntoTable, "only feeds a table, with `into table`")?;
            site.takes(1..=1, "one string")?;
            self.aggregate_input(site, &site.arguments[0])?
        };
        let function = AggregateFunction::new("countminsketch", Type::Object, move |_| Box::new(Sketch::new(settings)));
        Ok(Applied::new(AggregateFunction { remembers: true, ..function }, vec![input]))
    }

    fn sketch_setting(
        &mut self,
        settings: &mut SketchSettings,
        name: Name<'a>,
        tree: Option<&ast::Expr<'a>>,
    ) -> Bound<()> {
        let Some(tree) = tree else { return refuse(name.span, "a setting needs a value") };
        let value = self.expr(&Scope::bare("the settings of a sketch"), tree)?;
        let value = self.constant(&value, tree.span, "a setting")?;
        let expected = |what: &str| Diagnostic::new(tree.span, format!("`{}` is {what}", name.text));
        let share =
            || value.as_f64().filter(|x| 0.0 < *x && *x < 1.0).ok_or_else(|| expected("a number between 0 and 1"));
        match &*name.text.to_lowercase() {
            "epsoftotalcount" => settings.error = share()?,
            "confidence" => settings.confidence = share()?,
            "seed" => settings.seed = value.as_i64().ok_or_else(|| expected("a whole number"))? as u64,
            "topk" if value.is_null() => settings.top = 0,
            "topk" => {
                let top = value.as_i64().and_then(|top| usize::try_from(top).ok());
                settings.top = top.ok_or_else(|| expected("a whole number that is not negative"))?;
            }
            "agent" => {
                let counts_strings =
                    value.as_str().is_some_and(|class| class.contains(".CountMinSketchAgentStringUTF16"));
                ensure(
                    counts_strings,
                    tree.span,
                    "there is no such agent; a sketch counts strings, so cast other values",
                )?;
            }
            _ => {
                return refuse(name.span, "a sketch's settings are `epsOfTotalCount`, `confidence`, `seed` and `topk`");
            }
        }
        Ok(())
    }

    pub(super) fn sketch_method(&mut self, scope: &Scope, owner: &Expr, call: &Call<'a>) -> Bound<Option<Expr>> {
        let (asked, parameters, result) = if call.name.is("countMinSketchFrequency") {
            (SketchQuery::Frequency, &[Type::String][..], Type::Long)
        } else if call.name.is("countMinSketchTopk") {
            let row =
                RowType::anonymous(vec![Column::new("frequency", Type::Long), Column::new("value", Type::String)]);
            (SketchQuery::Top(row.clone()), &[][..], Type::array_of(Type::Row(row)))
        } else {
            return Ok(None);
        };
        let arguments = [vec![query(asked)], self.arguments(scope, call, parameters)?].concat();
        Ok(Some(read_with(owner, arguments, result)))
    }
}
