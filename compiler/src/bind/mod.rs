//! Syntax trees to plans: names are resolved, types checked, and expressions lowered to kernels.
//!
//! [`Binder`] holds what one compilation knows. Each file adds to it the methods for one part of the language.

mod access;
mod aggregates;
mod annotations;
mod assignment;
mod chain;
mod contained;
mod context;
mod cron;
mod expr;
mod functions;
mod grouping;
mod history;
mod index;
mod input;
mod join;
mod kernels;
mod keyed_join;
mod module;
mod output;
mod pattern;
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
mod views;

use std::rc::Rc;

use tickweir_vm::{Type, Value};

use self::annotations::Directives;
use self::scope::Scope;
use crate::catalog::{Catalog, Definition, Kind, Namespace};
use crate::ir::{Expr, Node, Var};
use crate::plan::{self, Request, UseId};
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
    subqueries: Vec<plan::Subquery>,
    /// Where each subquery begins, in the order in which they were met.
    subquery_spans: Vec<Span>,
    /// The subqueries of `in` tests of which it matters only whether they are true.
    required_subqueries: Vec<Span>,
    /// Expressions that give one result, each with its twin that gives the collection of all.
    collections: Vec<(Expr, Expr)>,
    vars: u32,
    /// How many expressions have been bound, which declared expressions can multiply.
    size: usize,
    explanation: plan::Explanation,
    /// Mistakes that binding went on past.
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Binder<'a> {
    pub fn new(compiler: &'a mut Compiler, arena: &'a Arena, source: &'a str, purpose: Purpose) -> Self {
        let (module, own, statement) = Default::default();
        Self { compiler, arena, source, purpose, module, preferred_modules: &[], own, statement }
    }

    /// The definition that `name` means here, if any. The module comes to depend on it.
    fn find(&mut self, namespace: Namespace, name: Name<'_>) -> Bound<Option<Rc<Definition>>> {
        if let Some(own) = self.own.named(namespace, name.text).next() {
            return Ok(Some(own.clone()));
        }
        let module = self.module.name.as_deref();
        let mut visible: Vec<_> =
            self.compiler.catalog.named(namespace, name.text).filter(|it| it.is_visible_to(module)).collect();
        if visible.len() > 1 {
            let preferred =
                |owner: &str| Some(owner) == module || self.preferred_modules.iter().any(|used| used.text == owner);
            let noun = visible[0].noun();
            visible.retain(|definition| definition.module.as_deref().is_some_and(preferred));
            if visible.len() != 1 {
                let message = format!("several modules have a {noun} called `{}`", name.text);
                return Err(Diagnostic::new(name.span, message).with_help("choose one with `uses`"));
            }
        }
        let found = visible.pop().cloned();
        if let Some(found) = &found
            && !self.module.dependencies.iter().any(|known| Rc::ptr_eq(known, found))
        {
            self.module.dependencies.push(found.clone());
        }
        Ok(found)
    }

    /// As `find`, but it must exist.
    fn expect(&mut self, namespace: Namespace, name: Name<'_>, noun: &str) -> Bound<Rc<Definition>> {
        self.find(namespace, name)?.ok_or_else(|| {
            let unknown = Diagnostic::new(name.span, format!("unknown {noun} `{}`", name.text));
            match self.compiler.catalog.named(namespace, name.text).next() {
                Some(_) => unknown.with_help("another module has one, but it is not `@public`"),
                None => unknown.suggesting(name.text, self.known_names(namespace)),
            }
        })
    }

    fn known_names(&self, namespace: Namespace) -> impl Iterator<Item = Rc<str>> {
        self.own.all(namespace).chain(self.compiler.catalog.all(namespace)).map(|definition| definition.name.clone())
    }

    /// Defines a name with the statement's visibility.
    fn define(&mut self, name: Name<'_>, kind: Kind) -> Bound<Rc<Definition>> {
        let partitioned =
            matches!(kind, Kind::Window(_) | Kind::Table(_) | Kind::Variable(_) | Kind::Constant(_, None));
        let definition = Rc::new(Definition {
            name: name.text.into(),
            module: self.module.name.clone(),
            visibility: self.statement.directives.visibility,
            context: self.statement.context.clone().filter(|_| partitioned),
            kind,
        });
        let own = self.own.named(definition.namespace(), name.text).next();
        if let Some(earlier) = own.or(self.compiler.catalog.clash(&definition)) {
            return refuse(
                name.span,
                format!("`{}` is already the name of a {}", name.text, earlier.noun()).replace("a e", "an e"),
            );
        }
        self.own.add(&definition);
        self.module.definitions.push(definition.clone());
        Ok(definition)
    }

    /// Lets the statement reach a variable, named window or table at run time.
    fn use_of(&mut self, definition: &Rc<Definition>, span: Span) -> Bound<UseId> {
        // A query reads every partition.
        if let Some(owner) = definition.context.as_ref().filter(|_| self.purpose != Purpose::Query)
            && !self.statement.context.as_ref().is_some_and(|context| Rc::ptr_eq(context, owner))
        {
            let (noun, name) = (definition.noun(), &definition.name);
            return refuse(span, format!("the {noun} `{name}` can be used only within the context `{}`", owner.name));
        }
        let uses = &mut self.statement.uses;
        Ok(UseId(uses.iter().position(|known| Rc::ptr_eq(known, definition)).unwrap_or_else(|| {
            uses.push(definition.clone());
            uses.len() - 1
        })))
    }

    fn ask(&mut self, request: Request, arguments: Vec<Expr>, ty: Type) -> Expr {
        let steady = matches!(request, Request::Context | Request::Parameter(_));
        let requests = &mut self.statement.requests;
        let position = requests.iter().position(|known| *known == request).unwrap_or_else(|| {
            requests.push(request);
            requests.len() - 1
        });
        Expr::new(ty, Node::Ask { request: position as u32, arguments, steady })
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

    /// The collection of `body` for each item of `list`. It is given the item and its index.
    fn map(&mut self, list: &Expr, body: impl FnOnce(&mut Self, Expr, Expr) -> Bound<Expr>) -> Bound<Expr> {
        let vars = [(); 3].map(|()| self.new_var());
        let item = Expr::var(vars[0], list.ty.item().cloned().unwrap_or(Type::Object));
        Ok(list.map(vars, body(self, item, Expr::var(vars[1], Type::Int))?))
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
