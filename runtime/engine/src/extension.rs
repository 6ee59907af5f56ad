//! Functions and aggregates written in Rust. Modules compiled afterwards may use them, in any letter case.

use std::rc::Rc;

use tickweir_compiler::{UserAggregate, UserFunction};
use tickweir_vm::{Accumulator, Fault, Function, Type, Value};

use crate::Engine;

impl Engine {
    /// Registers a function whose result depends only on its arguments, so that calls may be folded, repeated or skipped.
    ///
    /// Machine code calls it directly. Each argument is null or of its parameter's type. An error, a panic, or a
    /// result of another type is a fault of the calling statement.
    ///
    /// ```
    /// use tickweir::{Engine, Type};
    ///
    /// let mut engine = Engine::new();
    /// engine.register_function("bps", &[Type::Double], Type::Double, |arguments| {
    ///     Ok(arguments[0].as_f64().map(|ratio| ratio * 10_000.0).into())
    /// });
    /// assert_eq!(engine.query("select bps(0.25) as x")?[0].values(), [2500.0.into()]);
    /// # Ok::<(), tickweir::Error>(())
    /// ```
    pub fn register_function(
        &mut self,
        name: &str,
        parameters: &[Type],
        result: Type,
        body: impl Fn(&[Value]) -> Result<Value, Fault> + 'static,
    ) {
        self.add_function(name, parameters, result, true, body);
    }

    /// As [`Engine::register_function`], for one that reads or changes something outside, such as a cache.
    pub fn register_volatile_function(
        &mut self,
        name: &str,
        parameters: &[Type],
        result: Type,
        body: impl Fn(&[Value]) -> Result<Value, Fault> + 'static,
    ) {
        self.add_function(name, parameters, result, false, body);
    }

    fn add_function(
        &mut self,
        name: &str,
        parameters: &[Type],
        result: Type,
        pure: bool,
        body: impl Fn(&[Value]) -> Result<Value, Fault> + 'static,
    ) {
        let checked = result.clone();
        let function = Function::new(name, move |arguments| checked.coerce(&body(arguments)?));
        let user = UserFunction { parameters: parameters.to_vec(), result, function, pure };
        self.compiler.extensions.functions.insert(name.to_lowercase(), user);
    }

    /// Registers an aggregate. `make` is called for each group, and gives an empty accumulator. A panic in
    /// either is a fault of the statement.
    pub fn register_aggregate<A: Accumulator + 'static>(
        &mut self,
        name: &str,
        parameters: &[Type],
        result: Type,
        make: impl Fn() -> A + 'static,
    ) {
        let checked = result.clone();
        let make = Rc::new(move || {
            Box::new(Checked { accumulator: Fault::catch(WHO, &make), spoilt: None, result: checked.clone() })
                as Box<dyn Accumulator>
        });
        self.compiler
            .extensions
            .aggregates
            .insert(name.to_lowercase(), UserAggregate { parameters: parameters.to_vec(), result, make });
    }
}

const WHO: &str = "an aggregate";

/// Kernels trust types, so a user's results are checked against the one that was declared.
struct Checked<A> {
    accumulator: Result<A, Fault>,
    /// A panic in leaving or clearing. Nobody hears of it then, so each read tells of it, until the next clearing.
    spoilt: Option<Fault>,
    result: Type,
}

impl<A: Accumulator> Accumulator for Checked<A> {
    fn enter(&mut self, inputs: &[Value]) {
        if let Ok(accumulator) = &mut self.accumulator {
            accumulator.enter(inputs);
        }
    }

    fn leave(&mut self, inputs: &[Value]) {
        if let (Ok(accumulator), None) = (&mut self.accumulator, &self.spoilt) {
            self.spoilt = Fault::catch(WHO, || accumulator.leave(inputs)).err();
        }
    }

    fn read(&self, arguments: &[Value]) -> Result<Value, Fault> {
        match (&self.accumulator, &self.spoilt) {
            (Ok(accumulator), None) => self.result.coerce(&accumulator.read(arguments)?),
            (Err(fault), _) | (_, Some(fault)) => Err(fault.clone()),
        }
    }

    fn clear(&mut self) {
        if let Ok(accumulator) = &mut self.accumulator {
            self.spoilt = Fault::catch(WHO, || accumulator.clear()).err();
        }
    }
}
