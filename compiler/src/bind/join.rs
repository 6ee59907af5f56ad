//! Joins: which stream to look up next, and by what.

use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;
use tickweir_vm::{Column, RowType, Type};

use super::access::Split;
use super::input::{From, Rows, in_slots};
use super::results::{Clauses, Sources};
use super::scope::Stream;
use super::{Binder, Bound, Scope, ensure};
use crate::ir::{Expr, Var};
use crate::plan::{Join, JoinStep, JoinStream, Reader, Source};
use crate::syntax::ast::{self, BinaryOp, JoinKind};
use crate::{Purpose, Span};

/// The most streams in one join, whose plan grows with the cube of their number.
const STREAMS_MAX: usize = 64;

impl<'a> Binder<'a> {
    pub(super) fn join(&mut self, select: &ast::Select<'a>) -> Bound<(Source, Sources, Clauses)> {
        ensure(select.from.len() <= STREAMS_MAX, select.span, &format!("a join has at most {STREAMS_MAX} streams"))?;
        let froms = select.from.iter().enumerate().map(|(position, tree)| self.from(tree, Reader::Stream(position)));
        let froms = froms.collect::<Bound<Vec<_>>>()?;
        let streams = join_streams(select, &froms, self.purpose == Purpose::Query)?;
        let scope = Scope { history: true, ..Scope::of(froms.iter().map(|from| from.stream.clone()).collect()) };
        let on_clauses = self.on_clauses(select, &scope, &froms)?;

        let everything = self.record_of_streams(&scope, select.span)?;
        // Each arrival of a unidirectional stream is aggregated apart, so nothing leaves; yet it has a window's aggregates.
        let mut sources =
            Sources::new(scope, everything, in_slots(Area::Row, froms.iter().map(|from| from.var)), Leaving::AnyOrder);
        let mut clauses = self.clauses(select, &sources)?;
        if streams.iter().any(|stream| matches!(stream, JoinStream::Unidirectional(_))) {
            sources.leaving = Leaving::Never;
        }

        let kinds: Vec<_> =
            select.from[1..].iter().map(|tree| tree.join.map_or(JoinKind::Inner, |join| join.kind)).collect();
        let outer = kinds.iter().any(|kind| *kind != JoinKind::Inner);
        let unidirectional = sources.leaving == Leaving::Never;
        let mut conditions = on_clauses.concat();
        if !outer {
            // What reads a window's history or the clock is left to `where`, which sees each tuple as it enters and leaves.
            let terms = clauses.filter.iter().flat_map(Expr::conjuncts);
            let (early, late): (Vec<_>, Vec<_>) = terms.partition(|term| term.is_pure() || unidirectional);
            clauses.filter = (!late.is_empty()).then(|| Expr::and(late));
            conditions.extend(early);
            if let Some(input) = self.keyed_join(select, (&froms, &streams), &conditions, &mut sources, &mut clauses) {
                return Ok((Source::Input(input), sources, clauses));
            }
        }
        let edges = edges(&froms, &kinds, on_clauses);
        let steps_from = |start: usize| match streams[start] {
            JoinStream::Kept(_) | JoinStream::Passing(_) | JoinStream::Store(_) if unidirectional => Vec::new(),
            _ if outer => self.outer_steps(&froms, &edges, start, None),
            _ => self.inner_steps(&froms, start, &conditions),
        };
        let steps = (0..froms.len()).map(steps_from).collect();
        let tuple = RowType::anonymous(froms.iter().map(|_| Column::new("", Type::Object)).collect());
        Ok((Source::Join(Box::new(Join { tuple, streams, steps, outer })), sources, clauses))
    }

    /// What `*` selects from several streams: a column for each.
    pub(super) fn record_of_streams(&mut self, scope: &Scope, span: Span) -> Bound<Expr> {
        let named = |(position, stream): (usize, &Stream)| {
            (stream.alias.clone().unwrap_or_else(|| format!("stream_{position}").into()), stream.row.clone())
        };
        self.record_of(scope.streams.iter().enumerate().map(named).collect(), span)
    }

    /// The conditions of each stream's `on` clause.
    fn on_clauses(&mut self, select: &ast::Select<'a>, scope: &Scope, froms: &[From]) -> Bound<Vec<Vec<Expr>>> {
        let scope = scope.without_subqueries("an `on` clause");
        let mut clauses = Vec::new();
        for (position, tree) in select.from.iter().enumerate() {
            let (mut conditions, mut partner) = (Vec::new(), None);
            for (left, right) in tree.join.iter().flat_map(|join| join.on) {
                let (span, sides) = (left.span.to(right.span), [self.expr(&scope, left)?, self.expr(&scope, right)?]);
                let mut owners =
                    sides.each_ref().map(|side| froms.iter().position(|from| side.free_vars() == [from.var]));
                owners.sort();
                let joins_earlier = owners[1] == Some(position) && owners[0].is_some_and(|earlier| earlier < position);
                ensure(
                    joins_earlier,
                    span,
                    "`on` compares a property of the joined stream with one of an earlier stream",
                )?;
                ensure(
                    *partner.get_or_insert(owners[0]) == owners[0],
                    span,
                    "all of an `on` clause must be about the same two streams",
                )?;
                let [left, right] = sides;
                conditions.push(self.binary(BinaryOp::Equal, left, right, span)?);
            }
            clauses.push(conditions);
        }
        let missing = select.from[1..].iter().find(|tree| tree.join.is_some_and(|join| join.on.is_empty()));
        let some_have = clauses.iter().any(|conditions| !conditions.is_empty());
        missing.map_or(Ok(()), |tree| {
            ensure(!some_have, tree.span, "either every join has an `on` clause, or none has")
        })?;
        Ok(clauses)
    }

    /// Takes next the stream that the best index finds, and checks each condition as soon as its streams are there.
    fn inner_steps(&mut self, froms: &[From], start: usize, conditions: &[Expr]) -> Vec<JoinStep> {
        let mut unchecked = [conditions, own_conditions(&froms[start])].concat();
        let mut joined = vec![froms[start].var];
        let mut steps = Vec::new();
        while joined.len() < froms.len() {
            let is_ready =
                |term: &Expr, next: Var| term.free_vars().iter().all(|var| *var == next || joined.contains(var));
            let candidates =
                froms.iter().enumerate().filter(|(_, from)| !joined.contains(&from.var)).map(|(stream, from)| {
                    let ready = unchecked.iter().filter(|term| is_ready(term, from.var)).chain(own_conditions(from));
                    (stream, ready.cloned().collect::<Vec<_>>())
                });
            // The order of the streams is that of the results, so it must not depend on whether indexes are used.
            let selectivity =
                |(stream, ready): &(usize, Vec<_>)| Split::new(froms[*stream].var, ready, |_| true).selectivity();
            let (stream, ready) = candidates.rev().max_by_key(selectivity).expect("a stream is left");
            let split = self.split(froms[stream].var, &ready, |_| true);
            unchecked.retain(|term| !is_ready(term, froms[stream].var));
            joined.push(froms[stream].var);
            let lookup = self.lookup(split, &froms[stream].stream.row, &in_tuple(froms));
            steps.push(JoinStep { stream, lookup, descendants: froms.len() - joined.len(), optional: false });
        }
        steps
    }

    /// Follows the edges away from `stream`. As in Esper, no result lacks a stream that has an inner join.
    fn outer_steps(&mut self, froms: &[From], edges: &[Edge], stream: usize, parent: Option<usize>) -> Vec<JoinStep> {
        let mut steps = Vec::new();
        for edge in edges {
            let (next, preserving) = match edge.streams {
                [left, right] if left == stream => (right, JoinKind::Left),
                [left, right] if right == stream => (left, JoinKind::Right),
                _ => continue,
            };
            if Some(next) != parent {
                let split = self.split(froms[next].var, &[&edge.on, own_conditions(&froms[next])].concat(), |_| true);
                let lookup = self.lookup(split, &froms[next].stream.row, &in_tuple(froms));
                let descendants = self.outer_steps(froms, edges, next, Some(stream));
                let is_required =
                    |stream| edges.iter().any(|other| other.kind == JoinKind::Inner && other.streams.contains(&stream));
                let required = is_required(next) || descendants.iter().any(|step| is_required(step.stream));
                let optional = [preserving, JoinKind::Full].contains(&edge.kind) && !required;
                steps.push(JoinStep { stream: next, lookup, descendants: descendants.len(), optional });
                steps.extend(descendants);
            }
        }
        steps
    }
}

/// Two streams that a `join` keyword ties together, the earlier first.
struct Edge {
    streams: [usize; 2],
    kind: JoinKind,
    on: Vec<Expr>,
}

/// Without an `on` clause, a stream is tied to the one before it.
fn edges(froms: &[From], kinds: &[JoinKind], on_clauses: Vec<Vec<Expr>>) -> Vec<Edge> {
    let edge = |((stream, on), kind): ((usize, Vec<Expr>), &JoinKind)| {
        let partner = (0..stream).find(|earlier| on.iter().any(|term| term.uses(froms[*earlier].var)));
        Edge { streams: [partner.unwrap_or(stream - 1), stream], kind: *kind, on }
    };
    on_clauses.into_iter().enumerate().skip(1).zip(kinds).map(edge).collect()
}

fn in_tuple(froms: &[From]) -> Vec<(Var, Expr)> {
    in_slots(Area::Other, froms.iter().map(|from| from.var))
}

fn own_conditions(from: &From) -> &[Expr] {
    if let Rows::Stored(_, conditions) = &from.rows { conditions } else { &[] }
}

fn join_streams<'t>(select: &ast::Select<'t>, froms: &[From], is_query: bool) -> Bound<Vec<JoinStream>> {
    let unidirectional = select.from.iter().filter(|tree| tree.unidirectional).count();
    let all_full = select.from[1..].iter().all(|tree| tree.join.is_some_and(|join| join.kind == JoinKind::Full));
    ensure(
        unidirectional <= 1 || (unidirectional == froms.len() && all_full),
        select.span,
        "one stream may be `unidirectional`, or in a full outer join all",
    )?;
    let pushed = froms.iter().filter(|from| matches!(from.rows, Rows::Pushed(_))).count();
    // Streams of one type join within each event, and need no window, if they unpack it or all take it as it is.
    let filter_of =
        |tree: &ast::Stream<'t>| if let ast::Source::Filter(filter) = tree.source { Some(filter) } else { None };
    let joins_itself = |tree: &ast::Stream<'t>| {
        let Some(own) = filter_of(tree) else { return false };
        let alike: Vec<_> = select.from.iter().filter_map(filter_of).filter(|other| other.name == own.name).collect();
        let unpacked = alike.len() > 1 && alike.iter().any(|other| !other.contained.is_empty());
        let bare = alike.len() == froms.len() && froms.iter().all(|from| !from.retains);
        unpacked || (bare && alike.iter().all(|other| other.conditions.is_empty()))
    };
    let stream = |(tree, from): (&ast::Stream<'t>, &From)| {
        let repeated = froms
            .iter()
            .filter(|other| other.stream.alias.is_some() && other.stream.alias == from.stream.alias)
            .count()
            > 1;
        ensure(!repeated, from.span, "two streams have this name")?;
        Ok(match from.rows {
            Rows::Stored(store, ref conditions) => {
                ensure(!tree.unidirectional || is_query, from.span, "a table cannot be `unidirectional`")?;
                ensure(conditions.is_empty() || is_query, from.span, "a table in a join takes no filter; use `where`")?;
                JoinStream::Store(store)
            }
            Rows::Pushed(input) if tree.unidirectional => {
                ensure(!from.stream.windowed, from.span, "a `unidirectional` stream cannot have a window")?;
                JoinStream::Unidirectional(input)
            }
            Rows::Pushed(input) if from.retains => JoinStream::Kept(input),
            Rows::Pushed(input) if pushed == 1 => JoinStream::Unidirectional(input),
            Rows::Pushed(input) => {
                ensure(joins_itself(tree), from.span, "a stream in a join needs a window, or `unidirectional`")?;
                JoinStream::Passing(input)
            }
        })
    };
    select.from.iter().zip(froms).map(stream).collect()
}
