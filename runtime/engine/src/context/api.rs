//! Listing a context's partitions, and reading a statement in one of them.

use tickweir_compiler::catalog::Namespace;
use tickweir_compiler::plan::COMMON_PROPERTIES;
use tickweir_vm::{Row, Value};

use crate::{Engine, Error, Statement};

/// A partition that was live when it was listed.
#[derive(Clone, Debug)]
pub struct ContextPartition {
    serial: u64,
    /// What its statements read as `context.id`.
    pub id: i64,
    /// All that they read through `context.`.
    pub properties: Row,
}

impl Engine {
    /// The live partitions of the newest context of this name, oldest first.
    pub fn partitions(&self, context: &str) -> Result<Vec<ContextPartition>, Error> {
        let definition = self.compiler.catalog.named(Namespace::Context, context).next_back();
        let partitions = super::partitions(&self.core, definition.ok_or_else(|| Error::unknown("context", context))?);
        let describe = |partition: &super::Partition| {
            let properties = partition.properties();
            let id = properties.values().get(super::tree::ID).and_then(Value::as_i64).unwrap_or_default();
            ContextPartition { serial: partition.serial, id, properties }
        };
        Ok(partitions.iter().map(|partition| describe(partition)).collect())
    }

    /// A statement's current results in one partition of its context.
    pub fn rows_in(&mut self, statement: &Statement, partition: &ContextPartition) -> Result<Vec<Row>, Error> {
        let (core, deployed) = (&self.core, self.deployed(statement)?);
        let instance = |serial| deployed.instances.borrow().get(&serial).cloned();
        let from_holder = || {
            let (holder, key) = (instance(0)?, partition.properties.values().get(COMMON_PROPERTIES..)?);
            holder.partitioned()?.rows_in(holder.cx(core), key, partition.serial)
        };
        let rows = instance(partition.serial).map(|instance| instance.rows(core)).or_else(from_holder);
        let rows =
            rows.ok_or_else(|| Error::Refused(format!("`{}` is not running in this partition", statement.name)))?;
        self.core.take_faults().map(|()| rows)
    }
}

#[cfg(test)]
mod tests {
    use crate::Engine;

    #[test]
    fn lists_live_partitions_and_reads_each() {
        let mut engine = Engine::new();
        let rules = "@public @buseventtype create schema Trade(symbol string);
            create context Each partition by symbol from Trade terminated after 1 sec;
            @name('count') context Each select count(*) as trades from Trade";
        engine.deploy(rules).unwrap();
        let (trade, count) = (engine.event_type("Trade").unwrap(), engine.statement("count").unwrap());
        for (time, symbol) in [(0, "a"), (500, "b"), (600, "b")] {
            engine.advance_to(time).unwrap();
            engine.send_row(&trade.row().with("symbol", symbol).unwrap()).unwrap();
        }

        let [first, second] = &engine.partitions("Each").unwrap()[..] else { panic!("two keys were sent") };
        assert_eq!((first.id, second.id), (0, 1));
        assert_eq!(second.properties.get("key1").unwrap().as_str(), Some("b"));
        assert_eq!(engine.rows_in(&count, second).unwrap()[0].get("trades").unwrap().as_i64(), Some(2));

        engine.advance_to(1000).unwrap();
        assert_eq!(engine.partitions("Each").unwrap().len(), 1);
        assert!(engine.rows_in(&count, first).is_err());
    }
}
