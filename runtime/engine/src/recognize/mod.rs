//! `match_recognize` at run time.

use std::rc::Rc;

use tickweir_compiler::plan::Recognize;
use tickweir_vm::Row;

use crate::input::Updates;
use crate::instance::Cx;
use crate::windows::Window;

pub(crate) struct Recognizer {}

impl Recognizer {
    pub fn new(_cx: Cx<'_>, _plan: &Rc<Recognize>) -> Self {
        Self {}
    }
}

impl Window for Recognizer {
    fn update(&mut self, _: Cx<'_>, _: &[Row], _: &[Row], _: &mut Updates) {}

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        Vec::new()
    }
}
