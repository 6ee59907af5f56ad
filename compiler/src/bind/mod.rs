//! Syntax trees to plans: names are resolved, types checked, and expressions lowered to kernels.
//!
//! [`Binder`] holds what one compilation knows. Each file adds to it the methods for one part of the language.

mod access;
mod aggregates;
mod annotations;
mod budget;
mod chain;
mod collections;
mod comparison;
mod contained;
mod context;
mod cron;
mod declared;
mod expr;
mod functions;
mod grouping;
mod hints;
mod history;
mod input;
mod join;
mod kernels;
mod module;
mod names;
mod output;
mod pattern;
mod period;
mod projection;
mod pruned;
mod query;
mod recognize;
mod results;
mod schema;
mod scope;
mod store;
mod subquery;
mod trigger;
mod variable;
mod views;

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use tickweir_vm::{Type, Value};

use self::annotations::Directives;
use self::budget::Spent;
use self::scope::Scope;
use crate::catalog::{Catalog, Definition};
use crate::ir::{Expr, Node, Var};
use crate::plan::{self, Request};
use crate::syntax::Arena;
use crate::syntax::ast::{self, Name};
use crate::{Compiler, Diagnostic, Purpose, Span};

type Bound<T> = Result<T, Diagnostic>;

fn refuse<T>(span: Span, message: impl Into<String>) -> Bound<T> {
    Err(Diagnostic::new(span, message))
}

/// Refuses unless `holds`.
fn ensure(holds: bool, span: Span, message: &str) -> Bound<()> {
    if holds { Ok(()) } else { refuse(span, message) }
}

/// The position of an item that is the `same` as `new`, which is added if there is none.
fn position_or_push<T>(items: &mut Vec<T>, new: T, same: impl Fn(&T, &T) -> bool) -> usize {
    items.iter().position(|known| same(known, &new)).unwrap_or_else(|| {
        items.push(new);
        items.len() - 1
    })
}

pub(crate) struct Binder<'a> {
    compiler: &'a mut Compiler,
    arena: &'a Arena,
    source: &'a str,
    purpose: Purpose,
    module: plan::Module,
    /// The names after `uses`.
    preferred_modules: &'a [Name<'a>],
    /// What this module has defined so far.
    own: Catalog,
    /// The addresses of the module's dependencies.
    dependencies: HashSet<*const Definition>,
    /// The trees of the `create expression`s that it has used.
    parsed_declarations: HashMap<*const Definition, ast::Declaration<'a>>,
    /// How many more expressions the module's statements may come to.
    expressions_left: usize,
    statement: Draft<'a>,
}

/// The statement being bound.
#[derive(Default)]
struct Draft<'a> {
    name: Rc<str>,
    directives: Directives,
    declarations: &'a [ast::Declaration<'a>],
    /// The declared expressions being expanded, outermost first.
    expanding: Vec<Name<'a>>,
    context: Option<Rc<Definition>>,
    params: Vec<Value>,
    requests: Vec<Request>,
    uses: Vec<Rc<Definition>>,
    inputs: Vec<plan::Input>,
    /// What the filter of the last stream to be bound was made from.
    last_filter: Option<input::Terms>,
    subqueries: Vec<plan::Subquery>,
    /// Where each subquery begins, in the order in which they were met.
    subquery_spans: Vec<Span>,
    /// The tests of which it matters only whether they are true.
    required_tests: HashSet<Span>,
    /// Expressions that give one result, each with its twin that gives the collection of all.
    collections: Vec<(Expr, Expr)>,
    vars: u32,
    spent: Spent,
    explanation: plan::Explanation,
    /// Mistakes that binding went on past.
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Binder<'a> {
    pub fn new(compiler: &'a mut Compiler, arena: &'a Arena, source: &'a str, purpose: Purpose) -> Self {
        let (module, own, dependencies, parsed_declarations, statement) = Default::default();
        let (preferred_modules, expressions_left) = (&[], budget::for_module(source));
        Self {
            compiler,
            arena,
            source,
            purpose,
            module,
            preferred_modules,
            own,
            dependencies,
            parsed_declarations,
            expressions_left,
            statement,
        }
    }

    fn ask(&mut self, request: Request, arguments: Vec<Expr>, ty: Type) -> Expr {
        let steady = matches!(request, Request::Context | Request::Parameter(_));
        let position = position_or_push(&mut self.statement.requests, request, Request::eq);
        Expr::new(ty, Node::Ask { request: position as u32, arguments, steady })
    }

    fn request_of(&self, expr: &Expr) -> Option<&Request> {
        if let Node::Ask { request, .. } = *expr.node { self.statement.requests.get(request as usize) } else { None }
    }

    fn new_var(&mut self) -> Var {
        self.statement.vars += 1;
        Var(self.statement.vars)
    }

    /// Lets `body` use `value` many times, while it is computed once.
    fn sharing(&mut self, value: Expr, body: impl FnOnce(&mut Self, &Expr) -> Bound<Expr>) -> Bound<Expr> {
        fn is_plain(expr: &Expr) -> bool {
            match &*expr.node {
                Node::Field(row, _) => is_plain(row),
                node => {
                    matches!(node, Node::Const(_) | Node::Var(_) | Node::Record { .. } | Node::Ask { steady: true, .. })
                }
            }
        }
        if is_plain(&value) {
            return body(self, &value);
        }
        let var = self.new_var();
        let body = body(self, &Expr::var(var, value.ty.clone()))?;
        Ok(Expr::new(body.ty.clone(), Node::Let { var, value, body }))
    }

    /// As `sharing`, for several values.
    fn sharing_all(&mut self, values: &[Expr], body: impl FnOnce(&mut Self, &[Expr]) -> Bound<Expr>) -> Bound<Expr> {
        type Body<'b, 'a> = Box<dyn FnOnce(&mut Binder<'a>, &[Expr]) -> Bound<Expr> + 'b>;
        fn share<'a>(binder: &mut Binder<'a>, shared: &[Expr], rest: &[Expr], body: Body<'_, 'a>) -> Bound<Expr> {
            let [next, rest @ ..] = rest else { return body(binder, shared) };
            binder.sharing(next.clone(), |binder, next| {
                share(binder, &[shared, std::slice::from_ref(next)].concat(), rest, body)
            })
        }
        share(self, &[], values, Box::new(body))
    }

    /// The collection of `body` for each item of `list`. It is given the item and its index.
    fn map(&mut self, list: &Expr, body: impl FnOnce(&mut Self, Expr, Expr) -> Bound<Expr>) -> Bound<Expr> {
        let vars = [(); 3].map(|()| self.new_var());
        let item = Expr::var(vars[0], list.ty.item().cloned().unwrap_or(Type::Object));
        Ok(list.collect(vars, body(self, item, Expr::var(vars[1], Type::Int))?, None))
    }

    /// Adds a line to the statement's explanation.
    fn note(&mut self, text: impl FnOnce() -> String) {
        if self.purpose == Purpose::Explain {
            self.statement.explanation.notes.push(text());
        }
    }

    /// The source text, on one line.
    fn text(&self, span: Span) -> String {
        self.source.get(span.range()).unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    }
}
