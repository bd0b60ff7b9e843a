//! Numbers and names as people read them.

use std::time::Duration;

/// What stands for the calls of a function that has no probe.
pub const UNCOUNTED: &str = "uncounted";
const TIME_UNITS: [&str; 4] = ["ns", "µs", "ms", "s"];

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// The same, to that many significant digits.
pub fn roughly(number: u64, digits: u32) -> String {
    let step = 10u64.pow((number.max(1).ilog10() + 1).saturating_sub(digits));
    grouped(number.saturating_add(step / 2) / step * step)
}

/// `1 call` or `2,000 calls`.
#[inline(never)]
pub fn quantity(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(number), if number == 1 { one } else { many })
}

/// The sentence that announces `rows` hidden rows, if there are any. `how` is what shows them.
#[inline(never)]
pub fn hidden(rows: usize, how: &str) -> Option<String> {
    let them = if rows == 1 { "it" } else { "them" };
    (rows > 0).then(|| format!("{} hidden: {how} shows {them}.", quantity(rows as u64, "row", "rows")))
}

/// `part` as a percentage of `whole`.
pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// A time to three significant digits, in the unit that suits it.
#[inline(never)]
pub fn duration(ns: u64) -> String {
    scaled(ns, &TIME_UNITS)
}

/// A time that is made of samples of `sample_ns` each, with no digit that stands for less than one of them.
#[inline(never)]
pub fn rough_duration(ns: u64, sample_ns: f64) -> String {
    if (ns as f64) < sample_ns / 2.0 {
        format!("<{}", rough_time(sample_ns, sample_ns))
    } else {
        rough_time(ns as f64, sample_ns)
    }
}

/// Such a figure with the mark of an estimate, unless it is a bound.
#[inline(never)]
pub fn about(figure: &str) -> String {
    format!("{}{figure}", if figure.starts_with('<') { "" } else { "~" })
}

/// The same for a time that may be a fraction of a nanosecond.
pub fn rough_time(ns: f64, least_step_ns: f64) -> String {
    let (rounded, power) = rounded_to_step(ns, least_step_ns);
    let unit = (0..3).find(|&unit| rounded < 1e3f64.powi(unit + 1)).unwrap_or(3);
    let decimals = (3 * unit - power).clamp(0, 2) as usize;
    format!("{:.decimals$} {}", rounded / 1e3f64.powi(unit), TIME_UNITS[unit as usize])
}

/// `ns` as a percentage of `whole_ns`, in the same way.
pub fn rough_share(ns: u64, whole_ns: u64, sample_ns: f64) -> String {
    let step = (100.0 * sample_ns / whole_ns.max(1) as f64).max(0.1);
    let least = if step > 0.1 { 1.0 } else { 0.1 };
    match percent(ns, whole_ns) {
        share if share < least / 2.0 => format!("<{least}%"),
        share => {
            let (rounded, power) = rounded_to_step(share.max(least), step);
            format!("{rounded:.*}%", usize::from(power < 0 && rounded < 100.0))
        }
    }
}

/// `number`, and the power of ten of its last digit. The first digit is kept in any case, and no more than three.
fn rounded_to_step(number: f64, least_step: f64) -> (f64, i32) {
    let first = (number.max(0.1).log10().floor() as i32).max(-1);
    let power = (least_step.log10().ceil() as i32).clamp((first - 2).max(-1), first);
    ((number / 10f64.powi(power)).round() * 10f64.powi(power), power)
}

/// Reads a time such as `5s` or `250ms`. A plain number is seconds. This does not allocate.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(text.trim().len()));
    let units =
        [("", 1.0), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3_600.0)];
    let (_, seconds) = units.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds).ok()
}

/// A size to three significant digits, in the unit that suits it.
#[inline(never)]
pub fn size(bytes: u64) -> String {
    scaled(bytes, &["B", "kB", "MB", "GB", "TB"])
}

fn scaled(number: u64, units: &[&str]) -> String {
    let value = |unit: usize| number as f64 / 1e3f64.powi(unit as i32);
    let unit = (0..units.len()).find(|&unit| value(unit) < 999.5).unwrap_or(units.len() - 1);
    let decimals = if unit == 0 { 0 } else { usize::from(value(unit) < 99.95) + usize::from(value(unit) < 9.995) };
    format!("{:.decimals$} {}", value(unit), units[unit])
}

/// `text` with the characters escaped that would steer a terminal, reorder a line or make XML invalid.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let special = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if special || character.is_control() {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_round_into_the_next_unit() {
        let shown = [0, 999, 1_000, 9_996, 99_960, 999_400, 999_600, 61_200_000, 4_000_000_000_000].map(duration);
        assert_eq!(shown, ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "100 µs", "999 µs", "1.00 ms", "61.2 ms", "4000 s"]);
    }

    #[test]
    fn an_estimate_has_no_digit_that_stands_for_less_than_a_sample() {
        let shown =
            [(1_234e6, 0.3e6), (123.4e6, 4e6), (23.4e6, 0.3e6), (4e6, 4e6), (997e6, 4e6), (1.234, 0.004), (0.26, 0.2)];
        assert_eq!(
            shown.map(|(ns, step)| rough_time(ns, step)),
            ["1.23 s", "120 ms", "23 ms", "4 ms", "1.00 s", "1.2 ns", "0.3 ns"]
        );
        assert_eq!([222_000, 2_222_000].map(|ns| about(&rough_duration(ns, 3.1e6))), ["<3 ms", "~2 ms"]);
    }

    #[test]
    fn nor_has_a_share() {
        let shown =
            [(1_234, 5.0), (1_234, 50.0), (1_234, 200.0), (9_999, 5.0), (360, 200.0), (70, 50.0), (4, 5.0), (40, 50.0)];
        assert_eq!(
            shown.map(|(ns, step)| rough_share(ns, 10_000, step)),
            ["12.3%", "12%", "10%", "100%", "4%", "1%", "<0.1%", "<1%"]
        );
    }

    #[test]
    fn times_are_read_with_their_units() {
        let millis = |text| parse_duration(text).map(|time| time.as_millis());
        assert_eq!(["5s", " 250 ms", "1.5", "2m"].map(millis), [5_000, 250, 1_500, 120_000].map(Some));
        assert_eq!(["", "s", "-1s", "5 days", "inf", "1e3"].map(millis), [None; 6]);
    }

    #[test]
    fn digits_are_grouped_in_threes() {
        assert_eq!([0, 999, 1_000, 12_345_678].map(grouped), ["0", "999", "1,000", "12,345,678"]);
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("größe\n\x1b[2J\u{202e}"), r"größe\n\u{1b}[2J\u{202e}");
    }
}
