//! The syntax tree. Nodes live in an arena and say only what was written; meaning is the binder's job.

use lasso::Spur;

use crate::diagnostic::Span;

/// An identifier without its backticks, or several joined by dots where the grammar takes a dotted name.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub symbol: Spur,
    pub text: &'a str,
    pub span: Span,
}

impl Name<'_> {
    /// Keywords and built-in names ignore letter case.
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }
}

impl PartialEq for Name<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.symbol == other.symbol
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Module<'a> {
    pub name: Option<Name<'a>>,
    pub uses: &'a [Name<'a>],
    pub imports: &'a [Name<'a>],
    pub statements: &'a [Statement<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Statement<'a> {
    pub annotations: &'a [Annotation<'a>],
    /// `expression name { … }` written before the statement.
    pub declarations: &'a [Declaration<'a>],
    pub context: Option<Name<'a>>,
    pub kind: StatementKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StatementKind<'a> {
    Select(&'a Select<'a>),
    CreateSchema(&'a CreateSchema<'a>),
    CreateWindow(&'a CreateWindow<'a>),
    CreateTable {
        name: Name<'a>,
        columns: &'a [TableColumn<'a>],
    },
    CreateIndex(&'a CreateIndex<'a>),
    CreateVariable {
        constant: bool,
        ty: TypeName<'a>,
        name: Name<'a>,
        initial: Option<&'a Expr<'a>>,
    },
    CreateContext {
        name: Name<'a>,
        context: &'a Context<'a>,
    },
    CreateExpression(Declaration<'a>),
    /// `on <trigger> <action>`; the trigger has no views.
    On {
        trigger: &'a Stream<'a>,
        action: OnAction<'a>,
    },
    UpdateIstream(&'a Change<'a>),
    /// `delete from W …`, only as a query.
    Delete(&'a Change<'a>),
    /// `update W set …`, only as a query.
    Update(&'a Change<'a>),
    /// `insert into W values (…), (…)`, only as a query.
    InsertValues {
        into: InsertInto<'a>,
        rows: &'a [&'a [Expr<'a>]],
    },
}

/// `@Name`, `@Name(value)` or `@Name(key = value, …)`. Arrays are [`ExprKind::Array`]; enum constants are chains.
#[derive(Clone, Copy, Debug)]
pub struct Annotation<'a> {
    pub name: Name<'a>,
    pub arguments: &'a [(Option<Name<'a>>, Expr<'a>)],
    pub span: Span,
}

/// `expression name { (a, b) => body }`, or `expression name alias for { body }`.
#[derive(Clone, Copy, Debug)]
pub struct Declaration<'a> {
    pub name: Name<'a>,
    pub alias: bool,
    pub parameters: &'a [Name<'a>],
    pub body: &'a Expr<'a>,
    /// From the word `expression` to the closing brace.
    pub span: Span,
}

// Definitions

/// `java.util.List<String>`, `int[primitive]`, `Trade[][]`.
#[derive(Clone, Copy, Debug)]
pub struct TypeName<'a> {
    pub name: Name<'a>,
    pub parameters: &'a [TypeName<'a>],
    pub dimensions: u8,
    pub primitive: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    pub name: Name<'a>,
    pub ty: TypeName<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct CreateSchema<'a> {
    /// The word before `schema`: `variant`, `map`, `objectarray`, `json`, `avro` or `xml`.
    pub representation: Option<Name<'a>>,
    pub name: Name<'a>,
    pub columns: &'a [Column<'a>],
    /// `as A, B` or `as *` (a name whose text is `*`) in place of columns.
    pub members: &'a [Name<'a>],
    pub inherits: &'a [Name<'a>],
    pub copy_from: &'a [Name<'a>],
    pub start_timestamp: Option<Name<'a>>,
    pub end_timestamp: Option<Name<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct CreateWindow<'a> {
    pub name: Name<'a>,
    pub views: Views<'a>,
    pub shape: WindowShape<'a>,
    /// `insert [where …]`: fill the new window from the one it is modelled on.
    pub insert: Option<Option<&'a Expr<'a>>>,
}

#[derive(Clone, Copy, Debug)]
pub enum WindowShape<'a> {
    Columns(&'a [Column<'a>]),
    /// `as Trade` has no items; `as select a, b from Trade` has some.
    ModelledOn {
        items: &'a [SelectItem<'a>],
        model: Name<'a>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct TableColumn<'a> {
    pub name: Name<'a>,
    pub kind: TableColumnKind<'a>,
    pub primary_key: bool,
    pub annotations: &'a [Annotation<'a>],
}

#[derive(Clone, Copy, Debug)]
pub enum TableColumnKind<'a> {
    Plain(TypeName<'a>),
    /// `sum(int)`, `window(*)`: a call whose arguments name types.
    Aggregate(&'a Expr<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct CreateIndex<'a> {
    pub unique: bool,
    pub name: Name<'a>,
    pub on: Name<'a>,
    pub columns: &'a [IndexColumn<'a>],
}

/// `symbol`, `price btree` or `(x, y) pointregionquadtree(0, 0, 100, 100)`.
#[derive(Clone, Copy, Debug)]
pub struct IndexColumn<'a> {
    pub keys: &'a [Expr<'a>],
    pub kind: Option<Name<'a>>,
    pub parameters: &'a [Expr<'a>],
}

// Contexts

#[derive(Clone, Copy, Debug)]
pub enum Context<'a> {
    /// `partition by a, b from A(…) as x, c from B [initiated by …] [terminated by …]`
    Keyed {
        items: &'a [KeyedItem<'a>],
        initiated: &'a [Tagged<'a>],
        terminated: Option<Boundary<'a>>,
    },
    /// `coalesce by f(a) from A, f(b) from B granularity n [preallocate]`; each item has one key, the call.
    Hashed {
        items: &'a [KeyedItem<'a>],
        granularity: &'a Expr<'a>,
        preallocate: bool,
    },
    /// `group by <condition> as label, … from A`
    Category {
        groups: &'a [(Expr<'a>, Name<'a>)],
        filter: Filter<'a>,
    },
    /// `start … end …`, or when `overlapping`, `initiated by … terminated by …`.
    Temporal {
        overlapping: bool,
        distinct: &'a [Expr<'a>],
        /// `@now`: a partition opens at once. `start` may follow it after `and`.
        now: bool,
        start: Option<Boundary<'a>>,
        end: Option<Boundary<'a>>,
    },
    Nested(&'a [(Name<'a>, Context<'a>)]),
}

#[derive(Clone, Copy, Debug)]
pub struct KeyedItem<'a> {
    pub keys: &'a [Expr<'a>],
    pub source: Tagged<'a>,
}

/// A filter and the name given to what it matches.
#[derive(Clone, Copy, Debug)]
pub struct Tagged<'a> {
    pub filter: Filter<'a>,
    pub tag: Option<Name<'a>>,
}

/// What opens or closes a context partition.
#[derive(Clone, Copy, Debug)]
pub enum Boundary<'a> {
    Filter(Tagged<'a>),
    Pattern {
        pattern: &'a Pattern<'a>,
        inclusive: bool,
        tag: Option<Name<'a>>,
    },
    /// One or more crontabs, each a list of fields.
    Cron(&'a [&'a [Expr<'a>]]),
    After(&'a Expr<'a>),
}

// Queries

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Selector {
    #[default]
    Istream,
    Rstream,
    Irstream,
}

/// A statement, a subquery, or the select of an `on` statement; each leaves empty what it cannot have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Select<'a> {
    pub into_table: Option<Name<'a>>,
    pub insert_into: Option<InsertInto<'a>>,
    pub selector: Selector,
    pub distinct: bool,
    pub items: &'a [SelectItem<'a>],
    pub from: &'a [Stream<'a>],
    pub recognize: Option<&'a Recognize<'a>>,
    pub filter: Option<&'a Expr<'a>>,
    pub group_by: &'a [Grouping<'a>],
    pub having: Option<&'a Expr<'a>>,
    pub output: Option<&'a Output<'a>>,
    pub order_by: &'a [Ordered<'a>],
    pub limit: Option<Limit<'a>>,
    /// `for grouped_delivery(…)`, `for discrete_delivery`
    pub delivery: &'a [(Name<'a>, &'a [Expr<'a>])],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct InsertInto<'a> {
    pub selector: Selector,
    pub target: Name<'a>,
    pub columns: &'a [Name<'a>],
    pub precedence: Option<&'a Expr<'a>>,
}

/// `*` and `stream.*` are the expressions [`ExprKind::Wildcard`] and [`ExprKind::StreamWildcard`].
#[derive(Clone, Copy, Debug)]
pub struct SelectItem<'a> {
    pub expr: Expr<'a>,
    /// `@eventbean` after the expression.
    pub annotation: Option<Name<'a>>,
    pub alias: Option<Name<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Stream<'a> {
    pub source: Source<'a>,
    pub views: Views<'a>,
    pub alias: Option<Name<'a>>,
    pub unidirectional: bool,
    /// How it joins the streams before it; `None` for the first, and after a comma.
    pub join: Option<Join<'a>>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    Filter(Filter<'a>),
    /// `pattern @SuppressOverlappingMatches [ … ]`
    Pattern {
        annotations: &'a [Annotation<'a>],
        pattern: &'a Pattern<'a>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Copy, Debug)]
pub struct Join<'a> {
    pub kind: JoinKind,
    /// The pairs of `on a.x = b.x and a.y = b.y`.
    pub on: &'a [(Expr<'a>, Expr<'a>)],
}

/// `Order(amount > 5)[items][parts]`
#[derive(Clone, Copy, Debug)]
pub struct Filter<'a> {
    pub name: Name<'a>,
    pub conditions: &'a [Expr<'a>],
    pub contained: &'a [Contained<'a>],
}

/// `[select a, b from expr @type(T) as x where …]`
#[derive(Clone, Copy, Debug)]
pub struct Contained<'a> {
    pub items: &'a [SelectItem<'a>],
    pub expr: Expr<'a>,
    pub ty: Option<Name<'a>>,
    pub alias: Option<Name<'a>>,
    pub filter: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Views<'a> {
    pub chain: &'a [View<'a>],
    /// `retain-union`; without it, several windows intersect.
    pub union: bool,
}

/// `#length(5)` or `.win:length(5)`
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub namespace: Option<Name<'a>>,
    pub name: Name<'a>,
    pub arguments: &'a [Expr<'a>],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Grouping<'a> {
    Expr(Expr<'a>),
    /// `(a, b)` or `()`
    Combined(&'a [Expr<'a>]),
    Rollup(&'a [Grouping<'a>]),
    Cube(&'a [Grouping<'a>]),
    Sets(&'a [Grouping<'a>]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputMode {
    Default,
    All,
    First,
    Last,
    Snapshot,
}

#[derive(Clone, Copy, Debug)]
pub struct Output<'a> {
    pub after: Option<Every<'a>>,
    pub mode: OutputMode,
    /// `None` for a bare `output after …` and for `output when terminated`.
    pub trigger: Option<OutputTrigger<'a>>,
    /// `when terminated [and …] [then set …]`, alone or after `and`.
    pub terminated: Option<When<'a>>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum OutputTrigger<'a> {
    Every(Every<'a>),
    At(&'a [Expr<'a>]),
    When(When<'a>),
}

#[derive(Clone, Copy, Debug)]
pub enum Every<'a> {
    Period(&'a Expr<'a>),
    Events(&'a Expr<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct When<'a> {
    pub condition: Option<&'a Expr<'a>>,
    pub then: &'a [Assignment<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Ordered<'a> {
    pub expr: Expr<'a>,
    pub descending: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Limit<'a> {
    pub count: &'a Expr<'a>,
    pub offset: Option<&'a Expr<'a>>,
}

// Triggered statements

/// `target = value`; without a target, the value is a call made for its effect.
#[derive(Clone, Copy, Debug)]
pub struct Assignment<'a> {
    pub target: Option<Expr<'a>>,
    pub value: Expr<'a>,
}

/// The rows that a delete or an update touches; a delete has no assignments.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub target: Name<'a>,
    pub alias: Option<Name<'a>>,
    pub assignments: &'a [Assignment<'a>],
    pub filter: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum OnAction<'a> {
    /// `[insert into …] select [and delete] … from W …`; `from` has exactly one stream, a bare name.
    Select {
        select: &'a Select<'a>,
        delete: bool,
    },
    /// One or more `insert into … select … [from Type[contained]] [where …]` that read no window, then `output first|all`.
    Split {
        branches: &'a [Select<'a>],
        all: bool,
    },
    Delete(&'a Change<'a>),
    Update(&'a Change<'a>),
    Merge(&'a Merge<'a>),
    Set(&'a [Assignment<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Merge<'a> {
    pub target: Name<'a>,
    pub alias: Option<Name<'a>>,
    pub filter: Option<&'a Expr<'a>>,
    pub clauses: &'a [MergeClause<'a>],
    /// `merge W insert select …`, in place of a filter and clauses.
    pub insert: Option<MergeInsert<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct MergeClause<'a> {
    pub matched: bool,
    pub condition: Option<&'a Expr<'a>>,
    pub actions: &'a [MergeAction<'a>],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum MergeAction<'a> {
    Insert(MergeInsert<'a>),
    Update { assignments: &'a [Assignment<'a>], filter: Option<&'a Expr<'a>> },
    Delete { filter: Option<&'a Expr<'a>> },
}

#[derive(Clone, Copy, Debug)]
pub struct MergeInsert<'a> {
    /// `None` inserts into what is being merged.
    pub target: Option<Name<'a>>,
    pub columns: &'a [Name<'a>],
    pub precedence: Option<&'a Expr<'a>>,
    pub items: &'a [SelectItem<'a>],
    pub filter: Option<&'a Expr<'a>>,
    pub span: Span,
}

// Patterns

#[derive(Clone, Copy, Debug)]
pub struct Pattern<'a> {
    pub kind: PatternKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum PatternKind<'a> {
    /// `tag = Type(…)@consume(level)`; a bare `@consume` is level 1.
    Filter {
        source: Tagged<'a>,
        consume: Option<u32>,
    },
    /// `timer:interval(…)`, `timer:at(…)`, `timer:schedule(…)`
    Observer(PatternCall<'a>),
    /// `… where timer:within(…)`
    Guard {
        body: &'a Pattern<'a>,
        guard: PatternCall<'a>,
    },
    While {
        body: &'a Pattern<'a>,
        condition: &'a Expr<'a>,
    },
    Every(&'a Pattern<'a>),
    EveryDistinct {
        keys: &'a [Expr<'a>],
        body: &'a Pattern<'a>,
    },
    Not(&'a Pattern<'a>),
    And(&'a [Pattern<'a>]),
    Or(&'a [Pattern<'a>]),
    /// `limits[i]` is the `n` of `-[n]>` between `steps[i]` and `steps[i + 1]`.
    FollowedBy {
        steps: &'a [Pattern<'a>],
        limits: &'a [Option<Expr<'a>>],
    },
    /// `[low:high] body until end`; `[n]` sets both bounds.
    Repeat {
        low: Option<&'a Expr<'a>>,
        high: Option<&'a Expr<'a>>,
        body: &'a Pattern<'a>,
        until: Option<&'a Pattern<'a>>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct PatternCall<'a> {
    pub namespace: Name<'a>,
    pub name: Name<'a>,
    pub arguments: &'a [Expr<'a>],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Skip {
    #[default]
    PastLastRow,
    ToNextRow,
    ToCurrentRow,
}

/// `match_recognize ( … )`
#[derive(Clone, Copy, Debug)]
pub struct Recognize<'a> {
    pub partition_by: &'a [Expr<'a>],
    pub measures: &'a [SelectItem<'a>],
    pub all_matches: bool,
    pub skip: Skip,
    pub pattern: RowPattern<'a>,
    pub interval: Option<&'a Expr<'a>>,
    pub or_terminated: bool,
    pub definitions: &'a [(Name<'a>, Expr<'a>)],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum RowPattern<'a> {
    Variable(Name<'a>),
    Sequence(&'a [RowPattern<'a>]),
    Alternatives(&'a [RowPattern<'a>]),
    Permute(&'a [RowPattern<'a>]),
    /// `?`, `*` and `+`, each perhaps followed by `?`.
    Quantified {
        body: &'a RowPattern<'a>,
        optional: bool,
        repeats: bool,
        reluctant: bool,
    },
    /// `{n}` sets both bounds.
    Counted {
        body: &'a RowPattern<'a>,
        low: Option<&'a Expr<'a>>,
        high: Option<&'a Expr<'a>>,
    },
}

// Expressions

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

impl<'a> Expr<'a> {
    /// The name, if it is nothing more.
    pub fn as_name(&self) -> Option<Name<'a>> {
        if let ExprKind::Chain { head: None, links: [Link::Name(name)] } = self.kind { Some(*name) } else { None }
    }

    /// The call, if it is nothing more.
    pub fn as_call(&self) -> Option<&'a Call<'a>> {
        if let ExprKind::Chain { head: None, links: [Link::Call(call)] } = self.kind { Some(call) } else { None }
    }

    /// Whether it is `*` or `stream.*`.
    pub fn is_wildcard(&self) -> bool {
        matches!(self.kind, ExprKind::Wildcard | ExprKind::StreamWildcard(_))
    }

    /// What it sorts by, and whether in descending order.
    pub fn as_sort_key(&self) -> (Expr<'a>, bool) {
        if let ExprKind::Sorted { value, descending } = self.kind { (*value, descending) } else { (*self, false) }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    Literal(Literal<'a>),
    /// Names, calls and indexes in a row: `price`, `sum(x)`, `a.b[0].c('k')`, `Math.abs(x)`, `(select …).take(3)`.
    /// Without a `head`, the first link is a name or a call. `current_timestamp` is a call, with or without brackets.
    Chain {
        head: Option<&'a Expr<'a>>,
        links: &'a [Link<'a>],
    },
    Not(&'a Expr<'a>),
    Negate(&'a Expr<'a>),
    Binary {
        op: BinaryOp,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
    },
    /// A run of `and`, of `or` or of `||`, kept flat so that a long one is not a deep tree.
    Run {
        op: RunOp,
        operands: &'a [Expr<'a>],
    },
    /// `x > all (…)`, `x = any (…)`
    Quantified {
        op: BinaryOp,
        all: bool,
        value: &'a Expr<'a>,
        set: Set<'a>,
    },
    In {
        negated: bool,
        value: &'a Expr<'a>,
        set: Set<'a>,
    },
    /// `between a and b`, or when `brackets`, `in [a:b)` and its kin.
    Between {
        negated: bool,
        value: &'a Expr<'a>,
        low: &'a Expr<'a>,
        high: &'a Expr<'a>,
        low_included: bool,
        high_included: bool,
        brackets: bool,
    },
    Like {
        negated: bool,
        value: &'a Expr<'a>,
        pattern: &'a Expr<'a>,
        escape: Option<&'a Expr<'a>>,
    },
    Regexp {
        negated: bool,
        value: &'a Expr<'a>,
        pattern: &'a Expr<'a>,
    },
    Case {
        subject: Option<&'a Expr<'a>>,
        arms: &'a [(Expr<'a>, Expr<'a>)],
        otherwise: Option<&'a Expr<'a>>,
    },
    /// `cast(x, type)`, `cast(x as type, dateformat: '…')`
    Cast {
        value: &'a Expr<'a>,
        ty: TypeName<'a>,
        options: &'a [Expr<'a>],
    },
    InstanceOf {
        value: &'a Expr<'a>,
        types: &'a [TypeName<'a>],
    },
    Subquery(&'a Select<'a>),
    /// `exists (select …)`; `exists(property)` is a call.
    Exists(&'a Select<'a>),
    /// `{1, 2, 3}`
    Array(&'a [Expr<'a>]),
    /// `new { a = 1, b }`
    NewStruct(&'a [(Name<'a>, Option<Expr<'a>>)]),
    /// `new java.math.BigDecimal('1')`
    NewObject {
        ty: TypeName<'a>,
        arguments: &'a [Expr<'a>],
    },
    /// `new int[3]` has `lengths`, `new int[] {1, 2}` has `items`; `ty` counts every dimension.
    NewArray {
        ty: TypeName<'a>,
        lengths: &'a [Expr<'a>],
        items: Option<&'a Expr<'a>>,
    },
    /// `1 min 30 sec`, largest unit first.
    Period(&'a [(Expr<'a>, TimeUnit)]),
    /// `?`, `?:name`, `?:name:type` or `?::type`
    Parameter {
        name: Option<Name<'a>>,
        ty: Option<TypeName<'a>>,
    },

    // The rest stand only in argument and select lists.
    Wildcard,
    StreamWildcard(Name<'a>),
    Lambda {
        parameters: &'a [Name<'a>],
        body: &'a Expr<'a>,
    },
    /// `filter: x > 1`, `group_by: (a, b)`
    Named {
        name: Name<'a>,
        values: &'a [Expr<'a>],
    },
    /// `price desc`, `price asc`
    Sorted {
        value: &'a Expr<'a>,
        descending: bool,
    },
    Cron(CronField<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal<'a> {
    Null,
    Bool(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// With its escapes resolved.
    String(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub enum Link<'a> {
    Name(Name<'a>),
    Call(Call<'a>),
    /// `[0]`, or a table's keys: `[a, b]`
    Index(&'a [Expr<'a>]),
    /// The `?` that makes the link before it dynamic.
    Dynamic,
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub name: Name<'a>,
    pub distinct: bool,
    pub arguments: &'a [Expr<'a>],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Set<'a> {
    List(&'a [Expr<'a>]),
    Subquery(&'a Select<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Is,
    IsNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOp {
    And,
    Or,
    Concat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeUnit {
    Year,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
}

/// The forms that only a crontab's fields take; `*` and plain numbers are ordinary expressions.
#[derive(Clone, Copy, Debug)]
pub enum CronField<'a> {
    /// `9:17`
    Range(&'a Expr<'a>, &'a Expr<'a>),
    /// `*/5`
    Every(&'a Expr<'a>),
    /// `[1, 5:7, */10]`
    List(&'a [Expr<'a>]),
    /// `last`, or `5 last`
    Last(Option<&'a Expr<'a>>),
    /// `15 weekday`
    Weekday(&'a Expr<'a>),
    /// `lastweekday`
    LastWeekday,
}
