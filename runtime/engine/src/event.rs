//! Events as callers build them.

use std::rc::Rc;

use tickweir_vm::{Column, Row, RowType, Value};

use crate::Error;

/// A type of event that an engine can be sent.
#[derive(Clone, Debug)]
pub struct EventType(pub(crate) Rc<RowType>);

/// An event whose every value is known to fit its column.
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
        let fitted =
            column.ty.coerce(&value).map_err(|fault| Error::Refused(format!("property `{}`: {fault}", column.name)))?;
        self.0.make_mut()[slot] = fitted;
        Ok(())
    }

    pub fn values(&self) -> &[Value] {
        self.0.values()
    }
}

impl Clone for EventRow {
    /// A row of its own, since the engine copies a shared one each time that it is sent.
    fn clone(&self) -> Self {
        Self(self.0.duplicate())
    }
}
