//! Runnable programs, shared between all the statements that have their shape.

use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use crate::bytecode::Program;
use crate::{Fault, Frame, interpreter, jit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Jit,
    Interpreter,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot generate machine code: {0}")]
pub struct LinkError(pub(crate) String);

/// A verified program, and its machine code once linked. Kernels are equal when their programs are.
#[derive(Clone)]
pub struct Kernel(Rc<Code>);

#[repr(C)]
struct Code {
    native: OnceCell<jit::Native>,
    program: Program,
}

impl Kernel {
    /// A kernel that is only ever interpreted.
    pub fn interpreted(program: Program) -> Self {
        Self(Rc::new(Code { native: OnceCell::new(), program }))
    }

    /// Runs it, and says which kind of `exit` it reached.
    #[inline(always)]
    pub fn run(&self, frame: &mut Frame<'_>) -> Result<bool, Fault> {
        match self.0.native.get() {
            Some(native) => native.run(frame),
            None => interpreter::run(&self.0.program, &mut frame.reborrow()),
        }
    }

    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The machine code for this processor, as assembly text.
    pub fn assembly(&self) -> Result<String, LinkError> {
        jit::assembly(self.program())
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || self.program() == other.program()
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.program().hash(hasher);
    }
}

/// Cranelift takes memory for each register in each block, which comes to a gigabyte at 30,000 ops.
fn is_huge(program: &Program) -> bool {
    const NATIVE_SIZE_MAX: usize = 8_192;
    let sizes = program.sizes;
    program.ops().len().max((sizes.ints + sizes.floats + sizes.values) as usize) > NATIVE_SIZE_MAX
}

/// The kernels in use, one for each distinct program.
#[derive(Default)]
pub struct Kernels {
    known: hashbrown::HashSet<Kernel>,
}

impl Kernels {
    pub fn share(&mut self, program: Program) -> Kernel {
        self.known.get_or_insert(Kernel::interpreted(program)).clone()
    }

    /// Compiles to machine code every kernel that is in use and has none yet, unless it is huge.
    pub fn link(&mut self) -> Result<(), LinkError> {
        self.sweep();
        let is_pending = |kernel: &&Kernel| kernel.0.native.get().is_none() && !is_huge(kernel.program());
        let pending: Vec<_> = self.known.iter().filter(is_pending).collect();
        let natives = jit::compile(pending.iter().map(|kernel| kernel.program()))?;
        for (kernel, native) in pending.iter().zip(natives) {
            kernel.0.native.get_or_init(|| native);
        }
        Ok(())
    }

    /// Forgets the kernels that nothing uses. Machine code is freed with the last kernel that was linked beside it.
    pub fn sweep(&mut self) {
        self.known.retain(|kernel| Rc::strong_count(&kernel.0) > 1);
    }
}
