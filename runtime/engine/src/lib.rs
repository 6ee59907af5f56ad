//! A complex event processing engine that compiles Esper's EPL to native code.

#![forbid(unsafe_code)]

mod collections;
mod context;
mod cron;
mod deployment;
mod dispatch;
mod engine;
mod error;
mod event;
mod explain;
mod extension;
mod input;
mod instance;
mod join;
mod listener;
mod pattern;
mod pruned;
mod query;
mod recognize;
mod select;
mod store;
mod subquery;
mod variable;
mod windows;

pub use tickweir_compiler::{Diagnostic, Settings, Span};
pub use tickweir_vm::{Accumulator, Backend, Column, Decimal, Fault, Row, RowType, Type, Value, ValueMap, View};

pub use self::deployment::{Deployment, Module, Statement};
pub use self::engine::{Clock, Engine, Options};
pub use self::error::{CompileError, Error, StatementFault};
pub use self::event::{EventRow, EventType};
pub use self::explain::{ExplainedKernel, Explanation};
pub use self::listener::{Batch, ListenerId};
pub use self::query::PreparedQuery;
