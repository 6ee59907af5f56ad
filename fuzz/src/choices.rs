//! Decisions read from bytes. Once the bytes run out, every decision is the first, which is also the plainest.

use arbitrary::Unstructured;

pub(crate) struct Choices<'b>(Unstructured<'b>);

impl<'b> Choices<'b> {
    pub fn new(bytes: &'b [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        // One byte would favour the first choices, and the more so the more there are.
        let spread = if bound > 32 { bound << 6 } else { bound };
        self.0.choose_index(spread).unwrap_or(0) % bound
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    pub fn weighted<'a, T>(&mut self, items: &'a [T], weight: impl Fn(&T) -> u32) -> &'a T {
        let ticket = self.below(items.iter().map(&weight).sum::<u32>() as usize);
        let mut passed = 0;
        let holds_ticket = |item: &&T| {
            passed += weight(item) as usize;
            ticket < passed
        };
        items.iter().find(holds_ticket).expect("the ticket is below the total")
    }

    pub fn bits(&mut self) -> u64 {
        self.0.arbitrary().unwrap_or(0)
    }
}
