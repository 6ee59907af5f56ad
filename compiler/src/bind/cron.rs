//! Crontabs.

use std::cell::Cell;

use tickweir_vm::{Type, Value};

use super::{Binder, Bound, Scope, ensure, refuse};
use crate::Span;
use crate::ir::Placement;
use crate::plan::{CRON_FIELDS, Cron, CronTerm, Scalar};
use crate::syntax::ast::{self, CronField, ExprKind};

const REQUIRED_FIELDS: usize = 5;
const ZONE_POSITION: usize = 6;

impl<'a> Binder<'a> {
    /// The fields may use `scope`, whose variables `placement` finds in the frame's `other`.
    pub(super) fn cron(
        &mut self,
        scope: &Scope,
        placement: &Placement,
        fields: &[ast::Expr<'a>],
        span: Span,
    ) -> Bound<Cron> {
        let complete = (REQUIRED_FIELDS..=CRON_FIELDS.len() + 1).contains(&fields.len());
        ensure(complete, span, "a crontab has from 5 to 9 fields")?;
        let scope = &scope.without_aggregates().without_subqueries("a crontab");
        let mut cron = Cron { fields: Vec::new(), zone: None, fixed: None };
        for (position, field) in fields.iter().enumerate() {
            match field.kind {
                ExprKind::Wildcard if position == ZONE_POSITION => {}
                _ if position == ZONE_POSITION => {
                    let zone = self.expr(scope, field)?;
                    ensure(matches!(zone.ty, Type::String | Type::Null), field.span, "a time zone is a string")?;
                    cron.zone = Some(self.scalar("time zone", zone, placement));
                }
                ExprKind::Cron(CronField::List(terms)) => {
                    let terms = terms.iter().map(|term| self.cron_term(scope, placement, term));
                    cron.fields.push(terms.collect::<Bound<_>>()?);
                }
                _ => cron.fields.push(vec![self.cron_term(scope, placement, field)?]),
            }
        }
        let computed = Cell::new(false);
        let resolved = cron.resolve(&|scalar| match scalar {
            Scalar::Constant(value) => value.clone(),
            Scalar::Computed(_) => {
                computed.set(true);
                Value::NULL
            }
        });
        if !computed.get() {
            cron.fixed = Some(resolved.or_else(|message| refuse(span, message))?);
        }
        Ok(cron)
    }

    fn cron_term(&mut self, scope: &Scope, placement: &Placement, term: &ast::Expr<'a>) -> Bound<CronTerm> {
        let mut number = |tree| self.real(scope, tree).map(|value| self.scalar("crontab", value, placement));
        Ok(match term.kind {
            ExprKind::Wildcard => CronTerm::Any,
            ExprKind::Cron(CronField::Range(low, high)) => CronTerm::Range(number(low)?, number(high)?),
            ExprKind::Cron(CronField::Every(step)) => CronTerm::Every(number(step)?),
            ExprKind::Cron(CronField::Last(day)) => CronTerm::Last(day.map(number).transpose()?),
            ExprKind::Cron(CronField::Weekday(day)) => CronTerm::NearestWeekday(number(day)?),
            ExprKind::Cron(CronField::LastWeekday) => CronTerm::LastWeekday,
            _ => CronTerm::One(number(term)?),
        })
    }
}
