//! A Rust function that EPL calls: the check digit of a card number.

use tickweir::{Engine, Error, Event, Row, Type};

#[derive(Event)]
struct Payment {
    card: &'static str,
}

fn passes_luhn(card: &str) -> bool {
    let weigh = |(place, letter): (usize, char)| {
        let product = letter.to_digit(10)? << (place % 2);
        Some(product / 10 + product % 10)
    };
    card.chars().rev().enumerate().map(weigh).sum::<Option<u32>>().is_some_and(|sum| sum % 10 == 0)
}

fn mistyped_cards() -> Result<Vec<Row>, Error> {
    let mut engine = Engine::new();
    engine.register_function("luhn", &[Type::String], Type::Bool, |arguments| {
        Ok(arguments[0].as_str().map(passes_luhn).into())
    });
    engine.register::<Payment>()?;
    engine.deploy("@name('mistyped') select card from Payment(not luhn(card))#keepall")?;
    engine.send_all(&[Payment { card: "4242424242424242" }, Payment { card: "4242424242424224" }])?;
    engine.rows("mistyped")
}

fn main() -> Result<(), Error> {
    println!("{:?}", mistyped_cards()?);
    Ok(())
}

#[test]
fn swapped_digits_are_caught() {
    assert_eq!(format!("{:?}", mistyped_cards().unwrap()), r#"[{"card": "4242424242424224"}]"#);
}
