//! The Cranelift back end.
//!
//! Machine code never counts references: a value register borrows. Whatever it borrows from outlives the run, because
//! the frame's inputs cannot change, and `helpers` holds call results and overwritten slots until the run ends.

#![allow(unsafe_code)]

mod helpers;
mod translate;

use std::rc::Rc;
use std::sync::LazyLock;

use cranelift::codegen::control::ControlPlane;
use cranelift::codegen::isa::OwnedTargetIsa;
use cranelift::codegen::{Context, settings};
use cranelift::prelude::{Configurable, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::bytecode::{Needs, Program};
use crate::frame::Surroundings;
use crate::{Fault, Frame, LinkError, Value};

/// What machine code returns.
mod status {
    pub const FAILED: u32 = 0;
    pub const PASSED: u32 = 1;
    /// A call failed, and left its fault in the helpers' care.
    pub const CALL_FAULT: u32 = 2;
    pub const OVERFLOW: u32 = 3;
    pub const DIVISION_BY_ZERO: u32 = 4;
    pub const MISMATCH: u32 = 5;
}

/// Takes the row's address, the first slots of `other`, `saved` and `out`, and the group's first word. They come in
/// registers, which is cheaper on both sides than a frame in memory.
type Entry = unsafe extern "C" fn(&mut Surroundings<'_>, usize, *const Value, *mut Value, *mut Value, *mut u64) -> u32;

pub(crate) struct Native {
    entry: Entry,
    needs: Needs,
    _memory: Rc<Memory>,
}

impl Native {
    #[inline(always)]
    pub fn run(&self, frame: &mut Frame<'_>) -> Result<bool, Fault> {
        let first_word = frame.first_word(&self.needs).ok_or_else(Frame::mismatch)?;
        let words = frame.state.as_mut().map_or(std::ptr::null_mut(), |state| state.words().as_mut_ptr());
        let (row, other) = (frame.row.map_or(0, |row| row.address()), frame.other.as_ptr());
        let (saved, out, words) = (frame.saved.as_mut_ptr(), frame.out.as_mut_ptr(), words.wrapping_add(first_word));
        // SAFETY: the code was made from a verified program, the frame has all that the program needs, and `_memory`
        // keeps the code mapped.
        match unsafe { (self.entry)(&mut frame.surroundings(), row, other, saved, out, words) } {
            done @ (status::FAILED | status::PASSED) => Ok(done == status::PASSED),
            fault => Err(fault_of(fault)),
        }
    }
}

#[cold]
fn fault_of(status: u32) -> Fault {
    match status {
        status::CALL_FAULT => helpers::take_fault(),
        status::OVERFLOW => Fault::overflow(),
        status::DIVISION_BY_ZERO => Fault::division_by_zero(),
        _ => Frame::mismatch(),
    }
}

struct Memory(Option<JITModule>);

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: every entry point holds a count of this memory, and is borrowed while it runs.
            unsafe { module.free_memory() }
        }
    }
}

fn failed(error: impl std::fmt::Debug) -> LinkError {
    LinkError(format!("{error:?}"))
}

fn host_isa() -> Result<OwnedTargetIsa, LinkError> {
    static ISA: LazyLock<Result<OwnedTargetIsa, LinkError>> = LazyLock::new(|| {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").map_err(failed)?;
        flags.set("enable_verifier", &cfg!(debug_assertions).to_string()).map_err(failed)?;
        flags.set("enable_probestack", "true").map_err(failed)?;
        flags.set("probestack_strategy", "inline").map_err(failed)?;
        cranelift_native::builder().map_err(failed)?.finish(settings::Flags::new(flags)).map_err(failed)
    });
    ISA.as_ref().cloned().map_err(|error| LinkError(error.0.clone()))
}

/// Compiles programs into one block of memory.
pub(crate) fn compile<'a>(programs: impl ExactSizeIterator<Item = &'a Program>) -> Result<Vec<Native>, LinkError> {
    if programs.len() == 0 {
        return Ok(Vec::new());
    }
    let isa = host_isa()?;
    let mut memory = Memory(None);
    let module = memory.0.insert(JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names())));
    let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
    let mut functions = Vec::new();
    for program in programs {
        translate::translate(program, &*isa, &mut context.func, &mut scratch);
        let function = module.declare_anonymous_function(&context.func.signature).map_err(failed)?;
        module.define_function(function, &mut context).map_err(failed)?;
        functions.push((function, program.needs));
        context.clear();
    }
    module.finalize_definitions().map_err(failed)?;
    let finalized = |(function, needs)| (module.get_finalized_function(function), needs);
    let entries: Vec<_> = functions.into_iter().map(finalized).collect();
    let memory = Rc::new(memory);
    let native = |(entry, needs)| Native {
        // SAFETY: `translate` gives every function this signature, in the platform's C calling convention.
        entry: unsafe { std::mem::transmute::<*const u8, Entry>(entry) },
        needs,
        _memory: memory.clone(),
    };
    Ok(entries.into_iter().map(native).collect())
}

pub(crate) fn assembly(program: &Program) -> Result<String, LinkError> {
    let isa = host_isa()?;
    let mut context = Context::new();
    translate::translate(program, &*isa, &mut context.func, &mut FunctionBuilderContext::new());
    context.set_disasm(true);
    let compiled = context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| failed(error.inner))?;
    Ok(compiled.vcode.clone().unwrap_or_default())
}
