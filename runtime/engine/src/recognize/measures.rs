//! The result of a match.

use tickweir_compiler::plan::Measures;
use tickweir_vm::{Frame, Row, State, Value};

use crate::instance::Cx;

/// Room for the aggregates, if there are any.
pub(super) fn state(measures: &Measures) -> Option<State> {
    let mut state = State::new(&measures.fold.as_ref()?.layout);
    state.reserve(1);
    Some(state)
}

/// The measures, unless computing them faults. `rows` gives each row of the match with its variable.
#[inline]
pub(super) fn measure<'r>(
    cx: Cx<'_>,
    measures: &Measures,
    mut state: Option<&mut State>,
    other: &[Value],
    rows: impl Iterator<Item = (u32, &'r Row)>,
) -> Option<Row> {
    if let (Some(fold), Some(state)) = (&measures.fold, &mut state) {
        state.reset(0);
        for (variable, row) in rows.filter(|(variable, _)| fold.variables.contains(variable)) {
            let saved = &mut [i64::from(variable).into()];
            let mut frame = Frame { row: Some(row), other, saved, state: Some(state), ..cx.frame() };
            cx.run(&fold.enter, &mut frame).then_some(())?;
        }
    }
    cx.select(&measures.select, &measures.shape, Frame { other, state, ..cx.frame() })
}
