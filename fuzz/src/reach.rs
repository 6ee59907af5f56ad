//! What generated programs reach: the opcodes of their kernels, the operators of their plans, and the grammar's forms.

use std::collections::{BTreeMap, BTreeSet};

use tickweir_compiler::{Compiler, Purpose};
use tickweir_vm::bytecode::Op;

use crate::grammar::Grammar;
use crate::operators;
use crate::program::Program;

/// For each thing of a kind, how many programs had it.
pub struct Counts(pub BTreeMap<String, u64>);

pub struct Reach<'g> {
    grammar: &'g Grammar,
    pub opcodes: Counts,
    pub operators: Counts,
    pub forms: Counts,
}

impl Counts {
    fn of(things: impl IntoIterator<Item = impl ToString>) -> Self {
        Self(things.into_iter().map(|thing| (thing.to_string(), 0)).collect())
    }

    fn add<'a>(&mut self, things: impl Iterator<Item = &'a str>) {
        BTreeSet::from_iter(things).into_iter().for_each(|thing| *self.0.entry(thing.to_owned()).or_default() += 1);
    }

    pub fn missed(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, count)| **count == 0).map(|(thing, _)| thing.as_str()).collect()
    }
}

impl<'g> Reach<'g> {
    pub fn new(grammar: &'g Grammar) -> Self {
        let operators = Counts::of(operators::FAMILIES.concat());
        Self { grammar, opcodes: Counts::of(Op::MNEMONICS), operators, forms: Counts::of(&grammar.sources) }
    }

    /// Counts a program that has run.
    pub fn add(&mut self, program: &Program) {
        self.forms.add(program.taken.iter().map(|form| self.grammar.sources[*form].as_str()));
        // A module that comes and goes counts once.
        let mut names = BTreeSet::new();
        let statements = program.statements().filter(|statement| names.insert(&statement.name));
        let text = statements.fold(program.schemas().text(), |text, statement| text + &statement.epl + ";");
        let mut compiler = Compiler { settings: program.settings, ..Compiler::default() };
        compiler.extensions.windows.insert("pairs".to_owned(), Vec::new());
        // Only an engine has the function and the aggregate in Rust, so the plans that use those are not counted.
        let Ok(module) = compiler.compile(&text, Purpose::Explain) else { return };
        let kernels = module.statements.iter().flat_map(|statement| &statement.explanation.kernels);
        self.opcodes.add(kernels.flat_map(|(_, kernel)| kernel.program().ops()).map(Op::mnemonic));
        self.operators.add(module.statements.iter().flat_map(operators::of));
    }
}
