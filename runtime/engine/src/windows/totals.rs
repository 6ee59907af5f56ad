//! The running aggregates of a derived view, or of a window's expiry expression.

use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan;
use tickweir_vm::{Frame, Row, State, Value};

use crate::instance::Cx;

type Inputs = SmallVec<[Value; 2]>;

pub(super) struct Totals {
    plan: Rc<plan::Totals>,
    pub state: State,
    /// What each row added, where that cannot be computed again. The row is held so that its identity stays its own.
    added: HashMap<usize, (Row, Inputs)>,
}

impl Totals {
    pub fn new(plan: &Rc<plan::Totals>) -> Self {
        let mut state = State::new(&plan.layout);
        state.reserve(1);
        Self { plan: plan.clone(), state, added: HashMap::new() }
    }

    #[inline]
    pub fn enter(&mut self, cx: Cx<'_>, row: &Row) {
        let mut saved: Inputs = smallvec![Value::NULL; self.plan.saved.unwrap_or(0)];
        let mut frame = Frame { row: Some(row), saved: &mut saved, state: Some(&mut self.state), ..cx.frame() };
        if cx.run(&self.plan.enter, &mut frame) && self.plan.saved.is_some() {
            self.added.insert(row.identity(), (row.clone(), saved));
        }
    }

    #[inline]
    pub fn leave(&mut self, cx: Cx<'_>, row: &Row) {
        let mut saved = match self.plan.saved.map(|_| self.added.remove(&row.identity())) {
            None => Inputs::new(),
            Some(Some((_, saved))) => saved,
            Some(None) => return,
        };
        // A row whose inputs faulted never entered; it faults again here, and that is no news.
        _ = self.plan.leave.run(&mut Frame {
            row: Some(row),
            saved: &mut saved,
            state: Some(&mut self.state),
            ..cx.frame()
        });
    }

    pub fn reset(&mut self) {
        self.state.reset(0);
        self.added.clear();
    }
}
