//! Windows side by side. An intersection holds a row while all of them do, and a union while any does.

use hashbrown::HashSet;
use tickweir_compiler::plan::View;
use tickweir_vm::Row;

use super::queue::RowQueue;
use super::{Window, build, is_due};
use crate::input::{Delta, Updates};
use crate::instance::Cx;

struct Member {
    window: Box<dyn Window>,
    batches: bool,
}

/// The windows, and what the last one to run has posted.
struct Members {
    all: Vec<Member>,
    posted: Updates,
}

impl Members {
    fn new<'v>(cx: Cx<'_>, views: impl IntoIterator<Item = &'v View>) -> Self {
        let member = |view| Member { window: build(cx, view, &[]), batches: view.batches() };
        Self { all: views.into_iter().map(member).collect(), posted: Updates::default() }
    }

    /// Runs `change` on each window in turn, and shows `seen` what that one posts.
    fn each(&mut self, mut change: impl FnMut(&mut dyn Window, &mut Updates), mut seen: impl FnMut(&Member, &[Delta])) {
        for member in &mut self.all {
            change(&mut *member.window, &mut self.posted);
            seen(member, self.posted.posted());
            self.posted.clear();
        }
    }

    fn deadline(&self) -> Option<i64> {
        self.all.iter().filter_map(|member| member.window.deadline()).min()
    }

    fn reconsider(&mut self, cx: Cx<'_>) {
        self.all.iter_mut().for_each(|member| member.window.reconsider(cx));
    }

    fn is_blank(&self) -> bool {
        self.all.iter().all(|member| member.window.is_blank())
    }
}

/// Those of `offered` that a window did not let in. It posts the others in the order in which it was given them.
fn refused<'r>(offered: &'r [Row], posted: &[Delta]) -> impl Iterator<Item = &'r Row> {
    let mut admitted = posted.iter().flat_map(|delta| &delta.entering).peekable();
    offered.iter().filter(move |row| admitted.next_if(|next| next.identity() == row.identity()).is_none())
}

fn expired(posted: &[Delta]) -> impl Iterator<Item = &Row> {
    posted.iter().flat_map(|delta| &delta.leaving)
}

fn expire_if_due(cx: Cx<'_>) -> impl FnMut(&mut dyn Window, &mut Updates) {
    move |window, posted| {
        if is_due(window, cx) {
            window.expire(cx, posted);
        }
    }
}

/// With a batch window, the others only thin out the rows that wait in it, and start afresh with each batch.
pub(super) struct Intersection {
    members: Members,
    batch: Option<Box<dyn Window>>,
    /// The rows that a member has refused or expired in this step, each once.
    dropped: Vec<Row>,
    known: HashSet<usize>,
    /// Those of the step's new rows that its readers will not see.
    unseen: HashSet<usize>,
    admitted: Vec<Row>,
}

impl Intersection {
    pub fn new(cx: Cx<'_>, views: &[View]) -> Self {
        let members = Members::new(cx, views.iter().filter(|view| !view.batches()));
        let batch = views.iter().find(|view| view.batches()).map(|view| build(cx, view, &[]));
        let (dropped, known, unseen, admitted) = Default::default();
        Self { members, batch, dropped, known, unseen, admitted }
    }

    /// Runs `change` on each member, and collects what they drop.
    fn collect(&mut self, offered: &[Row], change: impl FnMut(&mut dyn Window, &mut Updates)) {
        self.members.each(change, |_, posted| {
            self.unseen.extend(refused(offered, posted).map(Row::identity));
            let dropped = refused(offered, posted).chain(expired(posted));
            self.dropped.extend(dropped.filter(|row| self.known.insert(row.identity())).cloned());
        });
    }

    /// Takes what one member has dropped out of them all, which may make an `#expr` window drop more.
    fn spread(&mut self, cx: Cx<'_>) {
        let mut done = 0;
        while done < self.dropped.len() {
            self.admitted.extend_from_slice(&self.dropped[done..]);
            done = self.dropped.len();
            let mut round = std::mem::take(&mut self.admitted);
            self.collect(&[], |window, posted| window.update(cx, &[], &round, posted));
            round.clear();
            self.admitted = round;
        }
    }

    /// Ends a step in which the members were offered `entering`.
    fn finish(&mut self, cx: Cx<'_>, entering: &[Row], out: &mut Updates) {
        self.spread(cx);
        let excluded = if self.batch.is_some() { &self.known } else { &self.unseen };
        let admitted = entering.iter().filter(|row| !excluded.contains(&row.identity())).cloned();
        if let Some(batch) = &mut self.batch {
            let before = out.posted().len();
            self.admitted.extend(admitted);
            batch.update(cx, &self.admitted, &self.dropped, out);
            self.admitted.clear();
            self.forget_released(cx, &out.posted()[before..]);
        } else {
            let delta = out.post();
            delta.entering.extend(admitted);
            delta.leaving.extend(self.dropped.iter().filter(|row| !self.unseen.contains(&row.identity())).cloned());
            out.retract_if_empty();
        }
        // Clearing a set costs its capacity, which one large step would leave high for good.
        for row in self.dropped.drain(..) {
            self.known.remove(&row.identity());
            self.unseen.remove(&row.identity());
        }
    }

    fn forget_released(&mut self, cx: Cx<'_>, batches: &[Delta]) {
        for batch in batches {
            self.members.each(|window, posted| window.update(cx, &[], &batch.entering, posted), |_, _| {});
        }
    }
}

impl Window for Intersection {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        self.collect(entering, |window, posted| window.update(cx, entering, leaving, posted));
        self.finish(cx, entering, out);
    }

    fn deadline(&self) -> Option<i64> {
        self.members.deadline().into_iter().chain(self.batch.as_ref().and_then(|batch| batch.deadline())).min()
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        self.collect(&[], expire_if_due(cx));
        self.finish(cx, &[], out);
        if let Some(batch) = self.batch.as_mut().filter(|batch| is_due(&***batch, cx)) {
            let before = out.posted().len();
            batch.expire(cx, out);
            self.forget_released(cx, &out.posted()[before..]);
        }
    }

    fn reconsider(&mut self, cx: Cx<'_>) {
        self.members.reconsider(cx);
        self.batch.iter_mut().for_each(|batch| batch.reconsider(cx));
    }

    fn rows(&self, cx: Cx<'_>, upstream: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.batch.as_ref().unwrap_or(&self.members.all[0].window).rows(cx, upstream)
    }

    fn is_blank(&self) -> bool {
        self.members.is_blank() && self.batch.as_ref().is_none_or(|batch| batch.is_blank())
    }
}

/// A row enters at once, even if only a batch window holds it.
pub(super) struct Union {
    members: Members,
    /// With the number of members that hold each.
    rows: RowQueue<usize>,
    expired: Vec<Row>,
}

impl Union {
    pub fn new(cx: Cx<'_>, views: &[View]) -> Self {
        Self { members: Members::new(cx, views), rows: RowQueue::default(), expired: Vec::new() }
    }

    /// Runs `change` on each member, and posts the rows that any admitted and those that the last has let go.
    fn step(&mut self, offered: &[Row], change: impl FnMut(&mut dyn Window, &mut Updates), delta: &mut Delta) {
        offered.iter().for_each(|row| self.rows.push(row.clone(), self.members.all.len()));
        self.members.each(change, |member, posted| {
            refused(offered, posted).filter(|_| !member.batches).for_each(|row| drop(let_go(&mut self.rows, row)));
            self.expired.extend(expired(posted).cloned());
        });
        delta.entering.extend(offered.iter().filter(|row| self.rows.note_mut(row).is_some()).cloned());
        delta.leaving.extend(self.expired.drain(..).filter_map(|row| let_go(&mut self.rows, &row)));
    }
}

/// Counts one holder fewer, and gives the row if that was the last.
fn let_go(rows: &mut RowQueue<usize>, row: &Row) -> Option<Row> {
    let holders = rows.note_mut(row)?;
    *holders -= 1;
    (*holders == 0).then(|| rows.remove(row))?
}

impl Window for Union {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let delta = out.post();
        self.rows.remove_all(leaving, &mut delta.leaving);
        self.step(entering, |window, posted| window.update(cx, entering, leaving, posted), delta);
        out.retract_if_empty();
    }

    fn deadline(&self) -> Option<i64> {
        self.members.deadline()
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        self.step(&[], expire_if_due(cx), out.post());
        out.retract_if_empty();
    }

    fn reconsider(&mut self, cx: Cx<'_>) {
        self.members.reconsider(cx);
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }

    fn is_blank(&self) -> bool {
        self.members.is_blank()
    }
}
