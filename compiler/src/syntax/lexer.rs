//! Splits EPL into tokens. The parser tells keywords and symbols apart by their text, and reports bad tokens
//! when it reaches them.

use logos::{FilterResult, Lexer, Logos};

use crate::diagnostic::Span;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(error = Flaw)]
#[logos(skip r"[ \t\r\n\f]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
pub enum TokenKind {
    /// A word that can name anything, or any text between backticks.
    #[regex(r"[a-zA-Z_$][a-zA-Z0-9_$]*", |lexer| classify(lexer.slice()))]
    #[token("`", |lexer| close(lexer, "`", Flaw::UnclosedName).map(|()| Word::Free))]
    #[regex(r"(?i-u)every-distinct|event-precedence|retain-union|retain-intersection", |_| Word::Reserved)]
    Word(Word),
    /// Takes in the underscores and binary digits of Java, so that they are refused rather than read as an alias.
    #[regex(r"([0-9][0-9_]*|0[xX][0-9a-fA-F]+|0[bB][01]+)[lL]?")]
    Integer,
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?[fFdD]?")]
    #[regex(r"[0-9]+([eE][+-]?[0-9]+[fFdD]?|[fFdD])")]
    Fraction,
    #[regex(r#"['"]"#, close_string)]
    String,
    /// The `"""…"""` that holds an inlined class.
    #[token(r#"""""#, |lexer| close(lexer, r#"""""#, Flaw::UnclosedString))]
    TextBlock,
    #[regex(r"[-+*/%&|^=<>(){}\[\],;:.?@#]|!=|<>|<=|>=|==|=>|->|\|\||&&|\\\.")]
    Symbol,
    #[token("/*", skip_block_comment)]
    #[token("--", skip_dashed_comment)]
    Flawed(Flaw),
    End,
}

/// What a word may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Free,
    /// A keyword that may still name a property, a method, or a column of a select.
    Soft,
    Reserved,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flaw {
    #[default]
    StrayCharacter,
    UnclosedString,
    UnclosedName,
    UnclosedComment,
    DashesWithinLine,
}

/// The tokens of `source`, whose length must fit a [`Span`]. The last is [`TokenKind::End`].
pub fn tokenize(source: &str) -> Vec<Token> {
    let mut lexer = TokenKind::lexer(source);
    if source.starts_with(BYTE_ORDER_MARK) {
        lexer.bump(BYTE_ORDER_MARK.len_utf8());
    }
    let mut tokens: Vec<Token> = lexer
        .spanned()
        .map(|(kind, range)| Token {
            kind: kind.unwrap_or_else(TokenKind::Flawed),
            span: Span { start: range.start as u32, end: range.end as u32 },
        })
        .collect();
    // Whatever is missing at the end belongs after the last token, not after trailing comments.
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: TokenKind::End, span: Span { start: end, end } });
    tokens
}

const BYTE_ORDER_MARK: char = '\u{feff}';
const LINE_ENDS: [char; 2] = ['\r', '\n'];

#[rustfmt::skip]
fn classify(word: &str) -> Word {
    match word.to_ascii_lowercase().as_str() {
        "after" | "at" | "avedev" | "avg" | "between" | "cast" | "coalesce" | "context" | "count" | "define"
        | "escape" | "events" | "every" | "first" | "for" | "full" | "index" | "instanceof" | "join" | "last"
        | "lastweekday" | "left" | "matched" | "matches" | "max" | "median" | "merge" | "metadatasql" | "min"
        | "outer" | "partition" | "pattern" | "prev" | "prevtail" | "prior" | "right" | "schema" | "set"
        | "snapshot" | "sql" | "stddev" | "sum" | "table" | "typeof" | "unidirectional" | "until" | "using"
        | "variable" | "weekday" | "where" | "while" | "window" => Word::Soft,

        "all" | "and" | "any" | "as" | "asc" | "by" | "case" | "create" | "cube" | "current_timestamp" | "dataflow"
        | "day" | "days" | "delete" | "desc" | "distinct" | "else" | "end" | "exists" | "expression" | "false"
        | "from" | "group" | "grouping" | "grouping_id" | "having" | "hour" | "hours" | "in" | "initiated"
        | "inlined_class" | "inner" | "insert" | "into" | "irstream" | "is" | "istream" | "like" | "limit"
        | "match_recognize" | "match_recognize_permute" | "measures" | "microsecond" | "microseconds"
        | "millisecond" | "milliseconds" | "minute" | "minutes" | "month" | "months" | "msec" | "new" | "not"
        | "null" | "offset" | "on" | "or" | "order" | "output" | "prevcount" | "prevwindow" | "regexp" | "rollup"
        | "rstream" | "sec" | "second" | "seconds" | "select" | "sets" | "some" | "start" | "terminated" | "then"
        | "true" | "update" | "usec" | "values" | "week" | "weeks" | "when" | "year" | "years" => Word::Reserved,

        _ => Word::Free,
    }
}

/// Extends the token over the next `closer`, or failing that over the rest of the text.
fn close(lexer: &mut Lexer<TokenKind>, closer: &str, unclosed: Flaw) -> Result<(), Flaw> {
    let rest = lexer.remainder();
    let length = rest.find(closer).map(|at| at + closer.len());
    lexer.bump(length.unwrap_or(rest.len()));
    length.map(drop).ok_or(unclosed)
}

fn close_string(lexer: &mut Lexer<TokenKind>) -> Result<(), Flaw> {
    let quote = lexer.slice().as_bytes()[0];
    let rest = lexer.remainder();
    let mut escaped = false;
    let closer = rest.bytes().position(|byte| {
        let closes = byte == quote && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    lexer.bump(closer.map_or(rest.len(), |at| at + 1));
    closer.map(drop).ok_or(Flaw::UnclosedString)
}

fn skip_block_comment(lexer: &mut Lexer<TokenKind>) -> FilterResult<Flaw, Flaw> {
    close(lexer, "*/", Flaw::UnclosedComment).map_or_else(FilterResult::Emit, |()| FilterResult::Skip)
}

/// SQL's comment, which Esper lacks. After other text on its line it could as well be two minus signs.
fn skip_dashed_comment(lexer: &mut Lexer<TokenKind>) -> FilterResult<Flaw, Flaw> {
    let before = lexer.source()[..lexer.span().start].trim_end_matches([' ', '\t', BYTE_ORDER_MARK]);
    if !before.is_empty() && !before.ends_with(LINE_ENDS) {
        return FilterResult::Emit(Flaw::DashesWithinLine);
    }
    let rest = lexer.remainder();
    lexer.bump(rest.find(LINE_ENDS).unwrap_or(rest.len()));
    FilterResult::Skip
}
