//! A complex event processing engine that compiles Esper's EPL to native code.
//!
//! ```
//! #[derive(tickweir::Event)]
//! struct Trade<'a> { symbol: &'a str, price: f64, volume: i64 }
//!
//! fn main() -> Result<(), tickweir::Error> {
//!     let mut engine = tickweir::Engine::new();
//!     engine.register::<Trade>()?;
//!     engine.deploy("@name('vwap') select symbol, sum(price * volume) / sum(volume) as vwap
//!                    from Trade#time(30 sec) group by symbol")?;
//!     engine.listen("vwap", |batch| println!("{:?}", batch.entering()))?;
//!     engine.send(&Trade { symbol: "ACME", price: 10.0, volume: 300 })?;
//!     engine.advance_to(5_000)?;
//!     engine.send(&Trade { symbol: "ACME", price: 12.0, volume: 100 })
//! }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Start and stop rules | [`Engine::deploy`], [`Engine::undeploy`]; [`Engine::compile`] only checks them |
//! | Send events | [`Engine::send`] and [`Engine::send_all`], with an [`Event`](trait@Event) or an [`EventRow`] |
//! | Get results | [`Engine::listen`] has them pushed; [`Engine::rows`] and [`Engine::query`] pull them |
//! | Move time | [`Engine::advance_to`], or [`Clock::Wall`] |
//! | Extend EPL | [`Engine::register_function`], [`Engine::register_aggregate`], [`Engine::register_window`] |
//!
//! An engine stays on the thread that made it. A call that fails leaves it sound, and ready for the next.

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
mod reclaim;
mod recognize;
mod select;
mod store;
mod subquery;
mod typed;
mod variable;
mod windows;

pub use tickweir_compiler::{Diagnostic, MISTAKES_MAX, Settings, Span};
pub use tickweir_derive::Event;
pub use tickweir_vm::{
    Accumulator, Backend, COLUMNS_MAX, Column, Decimal, Fault, Row, RowType, Type, Value, ValueMap, View,
};

pub use self::context::ContextPartition;
pub use self::deployment::{Deployment, Module, Statement};
pub use self::engine::{Clock, Engine, Options};
pub use self::error::{CompileError, Error, StatementFault};
pub use self::event::{EventRow, EventType};
pub use self::explain::{ExplainedKernel, Explanation};
pub use self::listener::{Batch, ListenerId};
pub use self::query::PreparedQuery;
pub use self::typed::{Event, Property, Sendable, Shape};
pub use self::windows::UserWindow;
