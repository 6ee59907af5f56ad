//! Rust functions that kernels call.

use std::fmt;
use std::rc::Rc;

use crate::{Fault, Value};

type Body = dyn Fn(&[Value]) -> Result<Value, Fault>;

/// An intrinsic or a user's function. It reaches a kernel as a parameter, so calls to different functions share code.
#[derive(Clone)]
pub struct Function {
    name: Rc<str>,
    body: Rc<Body>,
}

impl Function {
    pub fn new(name: &str, body: impl Fn(&[Value]) -> Result<Value, Fault> + 'static) -> Self {
        Self { name: name.into(), body: Rc::new(body) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub fn call(&self, arguments: &[Value]) -> Result<Value, Fault> {
        (self.body)(arguments)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.body, &other.body)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
