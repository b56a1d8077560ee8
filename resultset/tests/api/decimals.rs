use arrow_buffer::i256;
use bigquery_resultset::{BigNumeric, Interval, Numeric};
use proptest::prelude::*;

use crate::{assert_fails, parsed, seeded};

const BIG_MAX: &str =
    "578960446186580977117854925043439539266.34992332820282019728792003956564819967";
const BIG_MIN: &str =
    "-578960446186580977117854925043439539266.34992332820282019728792003956564819968";

#[test]
fn extremes_keep_every_digit() {
    assert_eq!(
        Numeric::MAX.to_string(),
        "99999999999999999999999999999.999999999"
    );
    assert_eq!(
        parsed::<Numeric>("-99999999999999999999999999999.999999999"),
        Numeric::MIN
    );
    assert_eq!(
        (BigNumeric::MAX.to_string(), parsed(BIG_MAX)),
        (BIG_MAX.into(), BigNumeric::MAX)
    );
    assert_eq!(
        (BigNumeric::MIN.to_string(), parsed(BIG_MIN)),
        (BIG_MIN.into(), BigNumeric::MIN)
    );
}

#[test]
fn any_spelling_gives_the_shortest_text() {
    let zeros = format!("1.5{}", "0".repeat(500));
    for (text, shortest) in [
        ("0", "0"),
        ("-0.0", "0"),
        ("100", "100"),
        ("+.50", "0.5"),
        ("5.", "5"),
        ("-0.000000001", "-0.000000001"),
        ("1.25E3", "1250"),
        ("1250e-3", "1.25"),
        ("0e999999", "0"),
        ("9999999999999999999", "9999999999999999999"),
        (&zeros, "1.5"),
    ] {
        assert_eq!(parsed::<Numeric>(text).to_string(), shortest);
        assert_eq!(parsed::<BigNumeric>(text).to_string(), shortest);
    }
    assert_eq!(format!("{:>6}", parsed::<Numeric>("-1.5")), "  -1.5");
}

#[test]
fn text_that_would_change_is_refused() {
    for text in ["0.0000000001", "1e29", "1e2000000000"] {
        assert_fails(text.parse::<Numeric>(), &[text, "more digits than NUMERIC"]);
    }
    assert_fails(
        BIG_MAX.replace("967", "968").parse::<BigNumeric>(),
        &["BIGNUMERIC"],
    );
    for text in ["", "-", ".", "1,5", "1.2.3", " 1", "NaN", "1e", "--1", "٣"] {
        assert_fails(text.parse::<Numeric>(), &["not a decimal"]);
    }
}

#[test]
fn serde_takes_text_and_no_float() {
    let number: Numeric = parsed("9007199254740993.000000001");
    let json = serde_json::to_string(&number).unwrap();
    assert_eq!(json, "\"9007199254740993.000000001\"");
    assert_eq!(serde_json::from_str::<Numeric>(&json).unwrap(), number);
    assert!(serde_json::from_str::<Numeric>("0.1").is_err());
}

#[test]
fn an_interval_has_three_signs() {
    let interval = Interval {
        months: -14,
        days: 3,
        micros: -14_706_000_789,
    };
    assert_eq!(interval.to_string(), "-1-2 3 -4:5:6.000789");
    assert_eq!(
        parsed::<Interval>("-0-1 0 -0:0:0.5"),
        Interval {
            months: -1,
            days: 0,
            micros: -500_000
        }
    );
    for text in [
        "1-2 3",
        "0-0 0 0:0:0.0000001",
        "0-0 0 0:-1:0",
        "999999999-0 0 0:0:0",
    ] {
        assert_fails(text.parse::<Interval>(), &["not an INTERVAL"]);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn numerics_survive_their_text(units in Numeric::MIN.units()..=Numeric::MAX.units(), shift in 0..126) {
        let number = Numeric::from_units(units >> shift).unwrap();
        let text = number.to_string();
        prop_assert_eq!(parsed::<Numeric>(&text), number);
        prop_assert_eq!(parsed::<BigNumeric>(&text), BigNumeric::from(number));
        prop_assert_eq!(number.to_f64(), parsed::<f64>(&text));
    }

    #[test]
    fn big_numerics_survive_their_text(low: u128, high: i128) {
        let number = BigNumeric::from_scaled(i256::from_parts(low, high), 38).unwrap();
        prop_assert_eq!(parsed::<BigNumeric>(&number.to_string()), number);
    }

    #[test]
    fn intervals_survive_their_text(months: i32, days: i32, micros: i64) {
        let interval = Interval { months, days, micros };
        prop_assert_eq!(parsed::<Interval>(&interval.to_string()), interval);
    }
}
