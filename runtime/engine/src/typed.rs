//! Rust structs as events.

use std::rc::Rc;

use tickweir_vm::{Decimal, Row, RowType, Type, Value};

use crate::event::fit;
use crate::{Engine, Error, EventRow, EventType};

/// A struct that can be sent as an event. Derive it.
///
/// `#[event(rename = "…")]` names the type or a property, and `#[event(skip)]` leaves a field out.
///
/// ```
/// #[derive(tickweir::Event)]
/// #[event(rename = "Fill")]
/// struct Execution {
///     #[event(rename = "qty")]
///     quantity: i32,
///     venue: Option<String>,
/// }
///
/// let mut engine = tickweir::Engine::new();
/// engine.deploy("create schema Fill(venue string, qty long); @name('total') select sum(qty) from Fill")?;
/// engine.send_all(&[Execution { quantity: 3, venue: None }, Execution { quantity: 4, venue: None }])?;
/// assert_eq!(engine.rows("total")?[0].values(), [7i64.into()]);
/// # Ok::<(), tickweir::Error>(())
/// ```
pub trait Event {
    /// Engines recognise the struct by this address, so it should be that of a `static`.
    fn shape() -> &'static Shape;

    /// Gives `put` the value of each property, in the order of the shape.
    fn write(&self, put: impl FnMut(Value) -> Result<(), Error>) -> Result<(), Error>;
}

/// The name and properties of an [`Event`].
pub struct Shape {
    pub name: &'static str,
    pub properties: fn() -> Vec<(&'static str, Type)>,
}

/// A Rust type that can be a field of an [`Event`].
pub trait Property {
    fn ty() -> Type;
    fn to_value(&self) -> Value;
}

macro_rules! scalar_properties {
    ($($rust:ty as $held:ty => $ty:ident),* $(,)?) => {$(
        impl Property for $rust {
            fn ty() -> Type {
                Type::$ty
            }

            #[inline]
            fn to_value(&self) -> Value {
                <$held>::from(*self).into()
            }
        }
    )*};
}

scalar_properties! {
    bool as bool => Bool,
    char as char => Char,
    i8 as i8 => Byte,
    i16 as i16 => Short,
    i32 as i32 => Int,
    i64 as i64 => Long,
    u8 as i16 => Short,
    u16 as i32 => Int,
    u32 as i64 => Long,
    f32 as f32 => Float,
    f64 as f64 => Double,
    Decimal as Decimal => Decimal,
}

/// A `long`. An event with a value that is too large for one is refused.
impl Property for u64 {
    fn ty() -> Type {
        Type::Long
    }

    #[inline]
    fn to_value(&self) -> Value {
        i64::try_from(*self).map_or_else(|_| Value::big_int((*self).into()), Value::from)
    }
}

impl Property for str {
    fn ty() -> Type {
        Type::String
    }

    #[inline]
    fn to_value(&self) -> Value {
        self.into()
    }
}

impl<T: Property> Property for [T] {
    fn ty() -> Type {
        Type::array_of(T::ty())
    }

    fn to_value(&self) -> Value {
        self.iter().map(T::to_value).collect()
    }
}

impl<T: Property> Property for Option<T> {
    fn ty() -> Type {
        T::ty()
    }

    #[inline]
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::NULL, T::to_value)
    }
}

macro_rules! pointer_properties {
    ($([$($generics:tt)*] $pointer:ty => $target:ty),* $(,)?) => {$(
        impl<$($generics)*> Property for $pointer {
            fn ty() -> Type {
                <$target>::ty()
            }

            #[inline]
            fn to_value(&self) -> Value {
                <$target>::to_value(self)
            }
        }
    )*};
}

pointer_properties! {
    [] String => str,
    [] std::borrow::Cow<'_, str> => str,
    [T: Property] Vec<T> => [T],
    [T: Property + ?Sized] &T => T,
    [T: Property + ?Sized] Box<T> => T,
    [T: Property + ?Sized] Rc<T> => T,
    [T: Property + ?Sized] std::sync::Arc<T> => T,
}

/// What [`Engine::send`] takes: an [`Event`] or an [`EventRow`].
pub trait Sendable {
    fn send_to(&self, engine: &mut Engine) -> Result<(), Error>;
}

impl Sendable for EventRow {
    #[inline]
    fn send_to(&self, engine: &mut Engine) -> Result<(), Error> {
        engine.send_row(self)
    }
}

impl<E: Event> Sendable for E {
    #[inline]
    fn send_to(&self, engine: &mut Engine) -> Result<(), Error> {
        engine.keep_time();
        let position = engine.binding(E::shape())?;
        let Binding { ty, slots, row, .. } = &mut engine.bindings.all[position];
        let (cells, mut slots) = (row.recycle(), slots.iter());
        let miscounted = || Error::Refused(format!("`{}` does not write one value for each property", ty.name));
        self.write(|value| {
            let slot = *slots.next().ok_or_else(miscounted)?;
            cells[slot] = fit(&ty.columns[slot], value)?;
            Ok(())
        })?;
        if slots.next().is_some() { Err(miscounted()) } else { engine.core.send(row) }
    }
}

/// The structs that have been matched with event types.
#[derive(Default)]
pub(crate) struct Bindings {
    all: Vec<Binding>,
    /// How many modules were deployed when they were matched, and the newest. Ids only grow, so any change shows here.
    deployed: (usize, Option<u64>),
}

struct Binding {
    shape: &'static Shape,
    ty: Rc<RowType>,
    /// Where each of the struct's properties goes. Other slots stay null.
    slots: Vec<usize>,
    /// Overwritten by each event, unless a window has kept it.
    row: Row,
}

impl Engine {
    /// Declares the struct as a `@public` event type, for the modules that are deployed afterwards.
    pub fn register<E: Event>(&mut self) -> Result<EventType, Error> {
        let Shape { name, properties } = E::shape();
        let columns: Vec<_> = properties().iter().map(|(name, ty)| format!("`{name}` {ty}")).collect();
        self.deploy(&format!("@public @buseventtype create schema `{name}`({})", columns.join(", ")))?;
        self.event_type(name)
    }

    #[inline]
    fn binding(&mut self, shape: &'static Shape) -> Result<usize, Error> {
        let deployed = (self.deployments.len(), self.deployments.last().map(|(id, _)| *id));
        if self.bindings.deployed != deployed {
            self.bindings = Bindings { all: Vec::new(), deployed };
        }
        let known = self.bindings.all.iter().position(|binding| std::ptr::eq(binding.shape, shape));
        known.map_or_else(|| self.bind(shape), Ok)
    }

    #[cold]
    fn bind(&mut self, shape: &'static Shape) -> Result<usize, Error> {
        let EventType(ty) = self.event_type(shape.name)?;
        let slot = |(name, field): (&str, Type)| {
            let slot = ty.slot(name).ok_or_else(|| Error::unknown("property", &format!("{}.{name}", ty.name)))?;
            let column = &ty.columns[slot].ty;
            let mismatch =
                || Error::Refused(format!("`{}.{name}` is of type {column}, but the field is {field}", ty.name));
            holds_all(column, &field).then_some(slot).ok_or_else(mismatch)
        };
        let slots = (shape.properties)().into_iter().map(slot).collect::<Result<_, _>>()?;
        self.bindings.all.push(Binding { shape, slots, row: Row::new(&ty), ty });
        Ok(self.bindings.all.len() - 1)
    }
}

/// Whether a column holds every value of a field's type without loss.
fn holds_all(column: &Type, field: &Type) -> bool {
    use Type::*;
    match (field, column) {
        (_, Object) | (Char, String) | (Float, Double) | (Byte, Short) | (Byte | Short, Int | Float) => true,
        (Byte | Short | Int, Double) | (Byte | Short | Int | Long, Long | Date | BigInt | Decimal) => true,
        (Array(field), Array(column) | Collection(column)) => holds_all(column, field),
        _ => field == column,
    }
}
