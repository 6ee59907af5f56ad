//! The types of values, and the layouts of rows.

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::rc::Rc;

use hashbrown::HashMap;

use crate::row::Pool;
use crate::{Extent, Kind, Value, View};

/// The columns of a wider row are found by hash.
const SCANNED_COLUMNS_MAX: usize = 32;

/// What a slot or an expression holds. Every type has null among its values.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// The type of the literal `null`.
    Null,
    Bool,
    Byte,
    Short,
    Int,
    /// The result of arithmetic on ints: 64 bits wide, yet assignable to an `int` column when it fits.
    WideInt,
    Long,
    Float,
    Double,
    BigInt,
    Decimal,
    Char,
    String,
    /// An instant, held as a `long` of epoch milliseconds.
    Date,
    /// Known only at run time.
    Object,
    Map,
    Array(Rc<Type>),
    /// What enumeration methods and subqueries give; held as a list, like an array.
    Collection(Rc<Type>),
    Row(Rc<RowType>),
}

impl Type {
    pub fn array_of(item: Type) -> Type {
        Type::Array(Rc::new(item))
    }

    pub fn collection_of(item: Type) -> Type {
        Type::Collection(Rc::new(item))
    }

    /// The tag of a type whose values fit one word.
    pub fn kind(&self) -> Option<Kind> {
        Some(match self {
            Type::Bool => Kind::Bool,
            Type::Byte => Kind::Byte,
            Type::Short => Kind::Short,
            Type::Int | Type::WideInt => Kind::Int,
            Type::Long | Type::Date => Kind::Long,
            Type::Char => Kind::Char,
            Type::Float => Kind::Float,
            Type::Double => Kind::Double,
            _ => return None,
        })
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Type::Byte | Type::Short | Type::Int | Type::WideInt | Type::Long)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Type::Float | Type::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.is_floating() || matches!(self, Type::BigInt | Type::Decimal)
    }

    /// The items of an array or a collection.
    pub fn item(&self) -> Option<&Type> {
        match self {
            Type::Array(item) | Type::Collection(item) => Some(item),
            _ => None,
        }
    }

    pub fn row(&self) -> Option<&Rc<RowType>> {
        if let Type::Row(row) = self { Some(row) } else { None }
    }

    /// Of the type itself: an array counts its item once.
    pub fn extent(&self) -> Extent {
        self.row().map_or_else(|| Extent::around(self.item().map(Type::extent)), |row| row.extent)
    }

    /// Whether a value of any type can be somewhere within a value of this one, which can then be of any depth.
    pub fn is_open(&self) -> bool {
        match self {
            Type::Object | Type::Map => true,
            Type::Array(item) | Type::Collection(item) => item.is_open(),
            // An event may stand for one of a type that inherits from its own.
            Type::Row(row) => row.has_open_column || !row.name.is_empty(),
            _ => false,
        }
    }

    /// Whether `value` may stand in a slot of this type as it is.
    #[inline]
    pub fn admits(&self, value: &Value) -> bool {
        match (self, value.view()) {
            (_, View::Null) | (Type::Object, _) => true,
            (Type::String, View::String(_)) | (Type::Map, View::Map(_)) => true,
            (Type::Decimal, View::Decimal(_)) | (Type::BigInt, View::BigInt(_)) => true,
            (Type::Row(expected), View::Row(row)) => Rc::ptr_eq(expected, row.ty()),
            (Type::Array(item) | Type::Collection(item), View::List(items)) => items.iter().all(|x| item.admits(x)),
            _ => self.kind().is_some_and(|kind| kind as u8 == value.tag()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Type::Null => "null",
            Type::Bool => "boolean",
            Type::Byte => "byte",
            Type::Short => "short",
            Type::Int | Type::WideInt => "int",
            Type::Long => "long",
            Type::Float => "float",
            Type::Double => "double",
            Type::BigInt => "BigInteger",
            Type::Decimal => "BigDecimal",
            Type::Char => "char",
            Type::String => "string",
            Type::Date => "Date",
            Type::Object => "object",
            Type::Map => "Map",
            Type::Array(item) => return write!(f, "{item}[]"),
            Type::Collection(item) => return write!(f, "Collection<{item}>"),
            Type::Row(row) if row.name.is_empty() => "row",
            Type::Row(row) => &row.name,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: Rc<str>,
    pub ty: Type,
}

impl Column {
    pub fn new(name: &str, ty: Type) -> Self {
        Self { name: name.into(), ty }
    }
}

/// The fixed layout of a row: column `i` is in slot `i`. Two row types are the same only if they are one object.
#[derive(Default)]
pub struct RowType {
    /// Empty for the type of a statement's results.
    pub name: Rc<str>,
    /// Where an engine keeps the readers of this type. It is only a hint: the engine checks what it finds there.
    pub route: Cell<u32>,
    pub columns: Vec<Column>,
    /// Every ancestor, nearest first.
    pub supertypes: Vec<Rc<RowType>>,
    /// A variant's rows stand for rows of other types.
    pub variant: bool,
    pub start_timestamp: Option<usize>,
    pub end_timestamp: Option<usize>,
    pub(crate) pool: Pool,
    extent: Extent,
    has_open_column: bool,
    /// The slots by name, made when a wide row's column is first looked for.
    slots: OnceCell<HashMap<Rc<str>, usize>>,
}

impl RowType {
    pub fn new(name: &str, columns: Vec<Column>) -> Self {
        Self {
            name: name.into(),
            pool: Pool::new(columns.len()),
            extent: Extent::around(columns.iter().map(|column| column.ty.extent())),
            has_open_column: columns.iter().any(|column| column.ty.is_open()),
            columns,
            ..Self::default()
        }
    }

    pub fn anonymous(columns: Vec<Column>) -> Rc<Self> {
        Rc::new(Self::new("", columns))
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        if self.columns.len() <= SCANNED_COLUMNS_MAX {
            return self.columns.iter().position(|column| &*column.name == name);
        }
        let last_first = || self.columns.iter().enumerate().rev().map(|(slot, column)| (column.name.clone(), slot));
        self.slots.get_or_init(|| last_first().collect()).get(name).copied()
    }

    pub fn extent(&self) -> Extent {
        self.extent
    }

    /// Whether this is `other` or inherits from it.
    pub fn is_a(&self, other: &RowType) -> bool {
        self == other || self.supertypes.iter().any(|ancestor| **ancestor == *other)
    }
}

impl PartialEq for RowType {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for RowType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<_> = self.columns.iter().map(|column| format!("{} {}", column.name, column.ty)).collect();
        write!(f, "{}({})", self.name, columns.join(", "))
    }
}
