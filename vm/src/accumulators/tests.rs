//! Each accumulator against a plain recomputation from the rows that are in it.

use std::rc::Rc;

use proptest::prelude::*;

use super::*;
use crate::{Accumulator, Column, Decimal, Kind, Row, RowType, Type, Value};

#[derive(Clone, Debug)]
enum Step {
    Enter(Option<i64>),
    /// Chooses a row, where any may leave.
    Leave(usize),
}

/// Few different values, so that there are many ties.
fn steps() -> impl Strategy<Value = Vec<Step>> {
    let enter = prop::option::weighted(0.9, -6i64..6).prop_map(Step::Enter);
    prop::collection::vec(prop_oneof![3 => enter, 2 => any::<usize>().prop_map(Step::Leave)], 0..80)
}

fn leavings() -> impl Strategy<Value = Leaving> {
    prop_oneof![Just(Leaving::Never), Just(Leaving::InOrder), Just(Leaving::AnyOrder)]
}

/// A row in the window. Its event holds its number of arrival, so that results show which row they came from.
#[derive(Clone)]
struct Held {
    x: Option<i64>,
    event: Value,
}

/// After each step, `verify` is given the accumulator and the window, oldest row first.
fn replay(
    mut accumulator: Box<dyn Accumulator>,
    leaving: Leaving,
    steps: &[Step],
    inputs: impl Fn(&Held) -> Vec<Value>,
    verify: impl Fn(&dyn Accumulator, &[Held]),
) {
    let ty = RowType::anonymous(vec![Column::new("arrival", Type::Long)]);
    let mut window = Vec::new();
    for (arrival, step) in (0i64..).zip(steps) {
        match *step {
            Step::Enter(x) => {
                let row = Held { x, event: Row::from_values(&ty, [arrival.into()]).into() };
                accumulator.enter(&inputs(&row));
                window.push(row);
            }
            Step::Leave(_) if window.is_empty() || leaving == Leaving::Never => {}
            Step::Leave(choice) => {
                let position = if leaving == Leaving::InOrder { 0 } else { choice % window.len() };
                accumulator.leave(&inputs(&window.remove(position)));
            }
        }
        verify(accumulator.as_ref(), &window);
    }
    accumulator.clear();
    window.iter().for_each(|stranger| accumulator.leave(&inputs(stranger)));
    verify(accumulator.as_ref(), &[]);
}

fn read(accumulator: &dyn Accumulator, arguments: &[Value]) -> Value {
    accumulator.read(arguments).unwrap()
}

fn numbers(window: &[Held]) -> Vec<i64> {
    window.iter().filter_map(|row| row.x).collect()
}

fn long(row: &Held) -> Vec<Value> {
    vec![row.x.into()]
}

fn double(row: &Held) -> Vec<Value> {
    vec![row.x.map(|x| x as f64).into()]
}

fn with_event(row: &Held) -> Vec<Value> {
    vec![row.x.into(), row.event.clone()]
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    let count = values.len();
    (count > 0).then(|| values.sum::<f64>() / count as f64)
}

fn assert_near(found: &Value, expected: Option<f64>) {
    assert_eq!(found.is_null(), expected.is_none());
    assert!((found.as_f64().unwrap_or(0.0) - expected.unwrap_or(0.0)).abs() < 1e-9, "{found} for {expected:?}");
}

proptest! {
    #[test]
    fn sums_are_exact(steps in steps()) {
        let total = |window: &[Held]| numbers(window).into_iter().reduce(|sum, x| sum + x);
        replay(Box::new(IntSum::new(Total::Sum, Kind::Long)), Leaving::AnyOrder, &steps, long, |sum, window| {
            assert_eq!(read(sum, &[]), total(window).into());
        });
        replay(Box::new(FloatSum::new(Total::Mean, Kind::Double)), Leaving::AnyOrder, &steps, double, |found, window| {
            assert_eq!(read(found, &[]), mean(numbers(window).into_iter().map(|x| x as f64)).into());
        });
        let decimal = |x: i64| Decimal::new(x * 37, x.unsigned_abs() as u32);
        let inputs = |row: &Held| vec![row.x.map(decimal).into()];
        replay(Box::new(DecimalSum::new(Total::Sum, false)), Leaving::AnyOrder, &steps, inputs, |sum, window| {
            assert_eq!(read(sum, &[]), numbers(window).into_iter().map(decimal).reduce(|sum, x| sum + x).into());
        });
    }

    #[test]
    fn spreads_and_medians_follow_the_window(steps in steps()) {
        let distances = |window: &[Held]| -> Vec<f64> {
            let centre = mean(numbers(window).into_iter().map(|x| x as f64)).unwrap_or(0.0);
            numbers(window).into_iter().map(|x| (x as f64 - centre).abs()).collect()
        };
        replay(Box::<Deviation>::default(), Leaving::AnyOrder, &steps, long, |found, window| {
            let (count, squares) = (numbers(window).len() as f64, distances(window).iter().map(|x| x * x).sum::<f64>());
            assert_near(&read(found, &[]), (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()));
        });
        replay(Box::<MeanDeviation>::default(), Leaving::AnyOrder, &steps, long, |found, window| {
            assert_near(&read(found, &[]), mean(distances(window).into_iter()));
        });
        replay(Box::<Median>::default(), Leaving::AnyOrder, &steps, long, |found, window| {
            let mut all = numbers(window);
            all.sort_unstable();
            let middle = all.get(all.len() / 2).map(|upper| (upper + all[(all.len() - 1) / 2]) as f64 / 2.0);
            assert_eq!(read(found, &[]), middle.into());
        });
    }

    #[test]
    fn extremes_order_as_values_do(steps in steps(), leaving in leavings(), greatest: bool, in_words: bool) {
        let awkward = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, 1.5, -1.5, -2.5, 1e-320];
        let inputs = |row: &Held| vec![row.x.map(|x| awkward[x.rem_euclid(10) as usize]).into()];
        replay(extreme(greatest, in_words.then_some(Kind::Double), leaving), leaving, &steps, inputs, |found, window| {
            let values = window.iter().flat_map(inputs).filter(|value: &Value| !value.is_null());
            let expected = if greatest { values.max_by(Value::compare) } else { values.min_by(Value::compare) };
            assert_eq!(read(found, &[]), expected.into());
        });
    }

    #[test]
    fn the_first_event_is_the_oldest_of_its_equals(steps in steps(), leaving in leavings()) {
        replay(first_event(Rc::new([false]), leaving), leaving, &steps, with_event, |found, window| {
            assert_eq!(read(found, &[]), window.iter().min_by_key(|row| row.x).map(|row| row.event.clone()).into());
        });
    }

    #[test]
    fn a_sequence_keeps_the_order_of_arrival(steps in steps(), leaving in leavings(), index in 0usize..4) {
        let sequence = Box::new(Sequence::new(None, leaving == Leaving::AnyOrder));
        replay(sequence, leaving, &steps, with_event, |found, window| {
            let all: Vec<_> = window.iter().flat_map(long).collect();
            let at = |end| read(found, &[Value::opaque(SequenceQuery::At(end)), (index as i64).into()]);
            assert_eq!(read(found, &[]).as_list().unwrap_or_default(), all);
            assert_eq!(at(End::First), all.get(index).cloned().into());
            assert_eq!(at(End::Last), all.iter().nth_back(index).cloned().into());
        });
        replay(Box::new(Nth::new(End::Last, index)), Leaving::InOrder, &steps, long, |found, window| {
            assert_eq!(read(found, &[]), numbers(window).into_iter().nth_back(index).into());
        });
    }

    #[test]
    fn sorted_events_can_be_searched(steps in steps(), key in -6i64..6, span in 0i64..4, included: [bool; 2]) {
        replay(Box::new(Sorted::new(Rc::new([false]))), Leaving::AnyOrder, &steps, with_event, |found, window| {
            let mut rows = window.to_vec();
            rows.sort_by_key(|row| row.x);
            let events = |wanted: &dyn Fn(Option<i64>) -> bool| -> Vec<Value> {
                rows.iter().filter(|row| wanted(row.x)).map(|row| row.event.clone()).collect()
            };
            let ask = |query: SortedQuery, rest: &[Value]| read(found, &[&[Value::opaque(query)], rest].concat());
            let seek = |seek| ask(SortedQuery::Find(seek, Found::Key), &[key.into()]);
            let keys = numbers(&rows).into_iter();
            assert_eq!(read(found, &[]).as_list().unwrap_or_default(), events(&|_| true));
            assert_eq!(seek(Seek::Lower), keys.clone().rfind(|x| *x < key).into());
            assert_eq!(seek(Seek::Floor), keys.clone().rfind(|x| *x <= key).into());
            assert_eq!(seek(Seek::Ceiling), keys.clone().find(|x| *x >= key).into());
            assert_eq!(seek(Seek::Higher), keys.clone().find(|x| *x > key).into());
            assert_eq!(ask(SortedQuery::CountKeys, &[]), Value::int(rows.chunk_by(|a, b| a.x == b.x).count() as i64));

            let bounds = [key.into(), included[0].into(), (key + span).into(), included[1].into()];
            let range = key + i64::from(!included[0])..key + span + i64::from(included[1]);
            assert_eq!(ask(SortedQuery::EventsBetween, &bounds), events(&|x| x.is_some_and(|x| range.contains(&x))).into());
        });
    }

    #[test]
    fn wrappers_choose_the_rows(steps in steps()) {
        replay(Box::new(Distinct::new(Box::new(Count::new(false)))), Leaving::AnyOrder, &steps, long, |found, window| {
            let different = std::collections::BTreeSet::from_iter(numbers(window));
            assert_eq!(read(found, &[]), (different.len() as i64).into());
        });
        replay(Box::new(Grouped::new(1, || Box::new(Count::new(false)))), Leaving::AnyOrder, &steps, long, |found, window| {
            for key in [None, Some(-1), Some(3)] {
                assert_eq!(read(found, &[key.into()]), (window.iter().filter(|row| row.x == key).count() as i64).into());
            }
        });
    }

    #[test]
    fn a_crowded_sketch_never_counts_too_few(words in prop::collection::vec("[a-e]{1,2}", 0..100), seed: u64) {
        let mut sketch = Sketch::new(SketchSettings { error: 0.25, confidence: 0.9, seed, top: 0 });
        words.iter().for_each(|word| sketch.enter(&[word.as_str().into()]));
        for word in &words {
            let estimate = read(&sketch, &[Value::opaque(SketchQuery::Frequency), word.as_str().into()]).as_i64();
            prop_assert!(estimate >= Some(words.iter().filter(|other| *other == word).count() as i64));
        }
    }
}

#[test]
fn a_sum_that_is_too_long_is_a_fault_only_while_it_lasts() {
    let tiny = Value::from(Decimal::new(1, 20));
    let cases: [(Box<dyn Accumulator>, Value, Value); 2] = [
        (Box::new(IntSum::new(Total::Sum, Kind::Long)), i64::MAX.into(), 1i64.into()),
        (Box::new(DecimalSum::new(Total::Sum, false)), Decimal::from(10i64.pow(18)).into(), tiny),
    ];
    for (mut sum, large, small) in cases {
        sum.enter(std::slice::from_ref(&large));
        sum.enter(std::slice::from_ref(&small));
        assert!(sum.read(&[]).is_err());
        sum.leave(&[large]);
        assert_eq!(sum.read(&[]), Ok(small));
    }
}

#[test]
fn a_mean_survives_a_sum_that_no_decimal_holds() {
    let mut mean = DecimalSum::new(Total::Mean, false);
    (0..3).for_each(|_| mean.enter(&[Decimal::MAX.into()]));
    assert_eq!(mean.read(&[]), Ok(Decimal::MAX.into()));
}

#[test]
fn equal_values_have_no_mean_deviation() {
    let mut deviation = MeanDeviation::default();
    (0..3).for_each(|_| deviation.enter(&[0.1.into()]));
    assert_eq!(deviation.read(&[]), Ok(0.0.into()));
}
