//! Windows and the other views of a stream. Their kernels read `row`.

use std::rc::Rc;

use super::{Recognize, Scalar};

pub enum View {
    KeepAll,
    Length(Scalar),
    Time(Scalar),
    LengthBatch(Scalar),
    TimeBatch {
        period: Scalar,
        reference: Option<Scalar>,
        force_update: bool,
        start_eager: bool,
    },
    Recognize(Rc<Recognize>),
    /// Each feeds the next.
    Chain(Vec<View>),
}
