//! Events as callers build them.

use std::rc::Rc;

use tickweir_vm::{Column, Row, RowType, Type, Value};

use crate::Error;

/// A type of event that an engine can be sent.
#[derive(Clone, Debug)]
pub struct EventType(pub(crate) Rc<RowType>);

/// An event whose every value is known to fit its column.
///
/// ```
/// let mut engine = tickweir::Engine::new();
/// engine.deploy("create schema Quote(symbol string, bid double);
///                @name('best') select max(bid) as bid from Quote")?;
/// let quote = engine.event_type("Quote")?.row().with("symbol", "ACME")?.with("bid", 9.5)?;
/// engine.send(&quote)?;
/// assert_eq!(engine.rows("best")?[0].get("bid"), Some(&9.5.into()));
/// # Ok::<(), tickweir::Error>(())
/// ```
#[derive(Debug)]
pub struct EventRow(pub(crate) Row);

impl EventType {
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    /// An event whose every property is null.
    pub fn row(&self) -> EventRow {
        EventRow(Row::new(&self.0))
    }
}

impl EventRow {
    /// Sets the property called `name`.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Result<Self, Error> {
        let slot = self.0.ty().slot(name).ok_or_else(|| Error::unknown("property", name))?;
        self.set(slot, value.into())?;
        Ok(self)
    }

    /// Sets the property at a position among the type's columns.
    #[inline]
    pub fn set(&mut self, slot: usize, value: Value) -> Result<(), Error> {
        let column = self.0.ty().columns.get(slot).ok_or_else(|| Error::unknown("column", &slot.to_string()))?;
        let fitted = fit(column, value)?;
        self.0.make_mut()[slot] = fitted;
        Ok(())
    }

    pub fn values(&self) -> &[Value] {
        self.0.values()
    }
}

/// The value as the column holds it. Kernels trust the types of columns, so all that callers send passes through here.
#[inline]
pub(crate) fn fit(column: &Column, value: Value) -> Result<Value, Error> {
    // A narrow integer's tag does not vouch for its range.
    if !matches!(column.ty, Type::Byte | Type::Short | Type::Int) && column.ty.admits(&value) {
        return Ok(value);
    }
    column.ty.coerce(&value).map_err(|fault| Error::Refused(format!("property `{}`: {fault}", column.name)))
}

impl Clone for EventRow {
    /// A row of its own, since the engine copies a shared one each time that it is sent.
    fn clone(&self) -> Self {
        Self(self.0.duplicate())
    }
}
