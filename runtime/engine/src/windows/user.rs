//! Windows that the embedding program writes in Rust.

use hashbrown::HashMap;
use tickweir_compiler::plan::Scalar;
use tickweir_vm::{Fault, Row, Type, Value};

use super::Window;
use super::queue::RowQueue;
use crate::Engine;
use crate::input::Updates;
use crate::instance::Cx;

/// Decides when rows leave a window. The engine holds the rows themselves, and ignores the eviction of one that it
/// does not hold. Times are the engine's clock. A panic in any method is a fault of the statement.
///
/// ```
/// use tickweir::{Engine, Row, UserWindow};
///
/// /// Holds the current run of rising prices.
/// struct Rising(Vec<Row>);
///
/// impl UserWindow for Rising {
///     fn enter(&mut self, row: &Row, _now: i64, evicted: &mut Vec<Row>) {
///         let price = |row: &Row| row.get("price")?.as_f64();
///         if self.0.last().is_some_and(|last| price(last) > price(row)) {
///             evicted.append(&mut self.0);
///         }
///         self.0.push(row.clone());
///     }
///
///     fn remove(&mut self, row: &Row) {
///         self.0.retain(|held| held.identity() != row.identity());
///     }
/// }
///
/// let mut engine = Engine::new();
/// engine.register_window("rising", &[], |_| Ok(Rising(Vec::new())));
/// engine.deploy("create schema Tick(price double); select count(*) from Tick#rising")?;
/// # Ok::<(), tickweir::Error>(())
/// ```
pub trait UserWindow {
    /// A row has entered. Those that must leave, which may include this one, go in `evicted`.
    fn enter(&mut self, row: &Row, now: i64, evicted: &mut Vec<Row>);

    /// A row was taken away: deleted from a named window, or expired by a window that intersects with this one.
    fn remove(&mut self, row: &Row);

    /// When [`UserWindow::expire`] should next be called.
    fn deadline(&self) -> Option<i64> {
        None
    }

    /// The deadline has come.
    fn expire(&mut self, _now: i64, _evicted: &mut Vec<Row>) {}
}

const WHO: &str = "a window";

type Factory = Box<dyn Fn(&[Value]) -> Result<Box<dyn UserWindow>, Fault>>;

/// By lower-case name.
#[derive(Default)]
pub(crate) struct UserWindows(HashMap<String, Factory>);

impl UserWindows {
    pub(super) fn build(&self, cx: Cx<'_>, name: &str, arguments: &[Scalar]) -> Result<Box<dyn Window>, Fault> {
        let factory = self.0.get(name).ok_or_else(|| Fault::new(format!("there is no window `{name}`")))?;
        let arguments = Vec::from_iter(arguments.iter().map(|argument| cx.scalar(argument, &[])));
        let policy = Fault::catch(WHO, || factory(&arguments))??;
        let deadline = Fault::catch(WHO, || policy.deadline())?;
        Ok(Box::new(Hosted { policy, rows: RowQueue::default(), evicted: Vec::new(), deadline, earliest: i64::MIN }))
    }
}

impl Engine {
    /// Lets modules that are compiled from now on use `#name(…)`. `make` is given the arguments, and is called for
    /// each statement, context partition and `#groupwin` group.
    pub fn register_window<W: UserWindow + 'static>(
        &mut self,
        name: &str,
        parameters: &[Type],
        make: impl Fn(&[Value]) -> Result<W, Fault> + 'static,
    ) {
        self.compiler.extensions.windows.insert(name.to_lowercase(), parameters.to_vec());
        self.core.user_windows.0.insert(name.to_lowercase(), Box::new(move |arguments| Ok(Box::new(make(arguments)?))));
    }
}

struct Hosted {
    policy: Box<dyn UserWindow>,
    rows: RowQueue,
    evicted: Vec<Row>,
    deadline: Option<i64>,
    /// No deadline is earlier, so one that the policy fails to move on cannot stop the clock.
    earliest: i64,
}

impl Hosted {
    /// Takes out what the policy has evicted, and learns its next deadline.
    fn settle(&mut self, cx: Cx<'_>, leaving: &mut Vec<Row>) {
        self.rows.remove_all(&self.evicted, leaving);
        self.evicted.clear();
        self.deadline = None;
        cx.report(Fault::catch(WHO, || self.deadline = self.policy.deadline()));
    }
}

impl Window for Hosted {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let delta = out.post();
        self.rows.remove_all(leaving, &mut delta.leaving);
        delta.leaving.iter().for_each(|row| cx.report(Fault::catch(WHO, || self.policy.remove(row))));
        for row in entering {
            self.rows.push(row.clone(), ());
            delta.entering.push(row.clone());
            cx.report(Fault::catch(WHO, || self.policy.enter(row, cx.now(), &mut self.evicted)));
        }
        self.settle(cx, &mut delta.leaving);
        out.retract_if_empty();
    }

    fn deadline(&self) -> Option<i64> {
        self.deadline.map(|deadline| deadline.max(self.earliest))
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        self.earliest = cx.now().saturating_add(1);
        if self.rows.is_empty() {
            cx.count_recurrence();
        }
        cx.report(Fault::catch(WHO, || self.policy.expire(cx.now(), &mut self.evicted)));
        self.settle(cx, &mut out.post().leaving);
        out.retract_if_empty();
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds rows until an instant, and carelessly never moves its deadline on.
    struct Until(i64, Vec<Row>);

    impl UserWindow for Until {
        fn enter(&mut self, row: &Row, _: i64, _: &mut Vec<Row>) {
            self.1.push(row.clone());
        }

        fn remove(&mut self, _: &Row) {}

        fn deadline(&self) -> Option<i64> {
            Some(self.0)
        }

        fn expire(&mut self, _: i64, evicted: &mut Vec<Row>) {
            evicted.append(&mut self.1);
        }
    }

    #[test]
    fn a_careless_window_with_a_bound_parameter_intersects_and_expires() -> Result<(), crate::Error> {
        let mut engine = Engine::new();
        engine.register_window("upto", &[Type::Long], |given| Ok(Until(given[0].as_i64().unwrap_or(0), Vec::new())));
        let select = "@name('s') select count(*) from Tick#upto(?:cutoff:long)#length(?:size:int)";
        let mut module = engine.compile(&format!("@public @buseventtype create schema Tick(); {select}"))?;
        module.bind("cutoff", 100i64)?;
        module.bind("size", 2)?;
        engine.deploy_module(module)?;
        let tick = engine.event_type("Tick")?.row();
        (0..3).try_for_each(|_| engine.send_row(&tick))?;
        for (time, count) in [(99, 2i64), (105, 0)] {
            engine.advance_to(time)?;
            assert_eq!(engine.rows("s")?[0].values(), [count.into()]);
        }
        Ok(())
    }
}
