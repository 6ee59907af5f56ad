//! A generated program: modules, and the events and clock steps that they are given.

use std::collections::HashSet;

use tickweir::{Settings, Value};

/// The event types that programs read. All have the same columns, and `Sub` inherits from `A`.
pub(crate) const TYPES: [&str; 5] = ["A", "B", "C", "D", "Sub"];

pub(crate) const COLUMNS: [(&str, &str); 20] = [
    ("id", "int"),
    ("k", "string"),
    ("g", "int"),
    ("r", "int"),
    ("i", "int"),
    ("l", "long"),
    ("d", "double"),
    ("s", "string"),
    ("b", "boolean"),
    ("t", "long"),
    ("f", "float"),
    ("m", "BigDecimal"),
    ("h", "short"),
    ("y", "byte"),
    ("z", "BigInteger"),
    ("xs", "int[]"),
    ("n", "Part"),
    ("ns", "Part[]"),
    ("o", "java.lang.Object"),
    ("mp", "java.util.Map"),
];

#[derive(Clone)]
pub struct Program {
    pub(crate) settings: Settings,
    pub(crate) steps: Vec<Step>,
    /// Whether listeners hold on to result rows, which the engine then must not reuse.
    pub(crate) keeps_results: bool,
    /// The alternatives of the grammar that made it.
    pub(crate) taken: Vec<usize>,
}

#[derive(Clone)]
pub(crate) enum Step {
    Deploy { id: &'static str, statements: Vec<Statement> },
    Undeploy(&'static str),
    Send { ty: &'static str, cells: Vec<(&'static str, Value)> },
    Advance(i64),
    Jump(i64),
    Iterate(String),
    Query(String),
}

#[derive(Clone)]
pub(crate) struct Statement {
    pub name: String,
    /// Without its `@name`.
    pub epl: String,
    /// Some shortcuts are taken only where nobody listens.
    pub listened: bool,
}

pub(crate) fn module_text(statements: &[Statement]) -> String {
    statements.iter().map(|Statement { name, epl, .. }| format!("@name('{name}') {epl};\n")).collect()
}

pub(crate) fn listened(statements: &[Statement]) -> impl Iterator<Item = &str> {
    statements.iter().filter(|statement| statement.listened).map(|statement| statement.name.as_str())
}

/// Declares types with some of the columns.
pub(crate) struct Schemas {
    pub types: Vec<&'static str>,
    pub columns: Vec<(&'static str, &'static str)>,
}

impl Schemas {
    pub fn all() -> Self {
        Self { types: TYPES.to_vec(), columns: COLUMNS.to_vec() }
    }

    /// Only what the texts name, so that layouts vary and cases are short.
    pub fn named_in<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut words: HashSet<_> = texts.flat_map(|text| text.split(|it: char| !it.is_ascii_alphanumeric())).collect();
        words.extend(["A", "id"]);
        let mut schemas = Self::all();
        schemas.types.retain(|ty| words.contains(ty));
        schemas.columns.retain(|(name, _)| words.contains(name));
        schemas
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|(known, _)| *known == name)
    }

    pub fn text(&self) -> String {
        let columns = Vec::from_iter(self.columns.iter().map(|(name, ty)| format!("{name} {ty}"))).join(", ");
        let part = columns.contains("Part").then(|| "@public create schema Part(x int, w string);\n".to_owned());
        let declare = |ty: &&str| match *ty {
            "Sub" => "@public @buseventtype create schema Sub(extra int) inherits A;\n".to_owned(),
            _ => format!("@public @buseventtype create schema {ty}({columns});\n"),
        };
        part.into_iter().chain(self.types.iter().map(declare)).collect()
    }
}

impl Step {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let (statements, query) = match self {
            Step::Deploy { statements, .. } => (&statements[..], None),
            Step::Query(epl) => (&[][..], Some(epl)),
            _ => (&[][..], None),
        };
        statements.iter().map(|statement| &statement.epl).chain(query).map(String::as_str)
    }
}

impl Program {
    pub(crate) fn schemas(&self) -> Schemas {
        let sent = self.steps.iter().filter_map(|step| if let Step::Send { ty, .. } = step { Some(*ty) } else { None });
        Schemas::named_in(self.steps.iter().flat_map(Step::texts).chain(sent.map(|ty| -> &str { ty })))
    }

    pub(crate) fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.steps
            .iter()
            .flat_map(|step| if let Step::Deploy { statements, .. } = step { &statements[..] } else { &[] })
    }
}
