//! An instance's operator, and the quickest way for an event to reach it.

use tickweir_compiler::plan::{Body, PrunedWindow};
use tickweir_vm::Row;

use super::{Instance, Operator, Port, Signal};
use crate::dispatch::Core;
use crate::pruned::{Batched, Partitioned, Rolling, Sliding, Unwindowed};
use crate::store::{Keeper, Triggered};
use crate::{context, select, variable};

/// Gives an event to one of an instance's ports.
pub(super) type Entrance = fn(&Instance, &Core, Port, &Row);

/// Each listed operator gets an entrance of its own, in which its `arrive` is inlined.
macro_rules! held {
    ($($operator:ident($storage:ty)),*) => {
        #[repr(u8)]
        pub(super) enum Held {
            $($operator($storage),)*
            Other(Box<dyn Operator>),
        }

        impl Held {
            pub fn get(&mut self) -> &mut dyn Operator {
                match self {
                    $(Self::$operator(operator) => std::borrow::BorrowMut::<$operator>::borrow_mut(operator),)*
                    Self::Other(operator) => operator.as_mut(),
                }
            }

            pub fn entrance(&self) -> Entrance {
                match self {
                    $(Self::$operator(_) => |instance, core, _, event| {
                        if let Self::$operator(operator) = &mut *instance.operator.borrow_mut() {
                            operator.arrive(instance.cx(core), event);
                        }
                    },)*
                    Self::Other(_) => |instance, core, port, event| {
                        if let Self::Other(operator) = &mut *instance.operator.borrow_mut() {
                            operator.signal_at(instance.cx(core), port, Signal::Event(event));
                        }
                    },
                }
            }
        }
    };
}

// The small operators, which rule sets have thousands of, lie within the instance.
held!(
    Rolling(Rolling),
    Unwindowed(Unwindowed),
    Sliding(Box<Sliding>),
    Batched(Box<Batched>),
    Partitioned(Box<Partitioned>),
    Triggered(Box<Triggered>)
);

impl Held {
    pub fn new(body: &Body) -> Self {
        match body {
            Body::Pruned(plan) => match (plan.window, &plan.replace) {
                _ if let Some((_, key)) = &plan.partitions => Self::Partitioned(Box::new(Partitioned::new(plan, key))),
                (PrunedWindow::None, _) => Self::Unwindowed(Unwindowed::new(plan)),
                (_, Some(replace)) => Self::Rolling(Rolling::new(plan, replace)),
                (window, _) if window.is_batch() => Self::Batched(Box::new(Batched::new(plan))),
                _ => Self::Sliding(Box::new(Sliding::new(plan))),
            },
            Body::Trigger(trigger) => Self::Triggered(Box::new(Triggered::new(trigger))),
            Body::Query(query) => Self::Other(Box::new(select::Select::new(query))),
            Body::Variable { .. } => Self::Other(Box::new(variable::Keeper)),
            Body::Context(plan) => Self::Other(Box::new(context::Controller::new(plan))),
            Body::Inert | Body::Window { .. } | Body::Table { .. } | Body::Index { .. } | Body::UpdateIstream(_) => {
                Self::Other(Box::new(Keeper))
            }
        }
    }
}
