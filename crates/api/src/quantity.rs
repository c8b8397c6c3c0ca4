//! Kubernetes quantities, such as `500m` and `1.5Gi`, by value.

/// The quantity in billionths, rounded up as Kubernetes does. `None` if malformed or vast.
pub fn nanos(text: &str) -> Option<i128> {
    let digits_end = text
        .find(|c: char| !matches!(c, '0'..='9' | '.' | '+' | '-'))
        .unwrap_or(text.len());
    let (number, suffix) = text.split_at(digits_end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let mantissa: i128 = format!("{whole}{fraction}").parse().ok()?;

    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
    let (factor, exponent): (i128, i32) =
        if let Some(step) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
            (1 << (10 * (step + 1)), 0)
        } else if let Some(step) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
            (1, 3 * step as i32 - 9)
        } else {
            (
                1,
                suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into(),
            )
        };

    let shift = exponent + 9 - i32::try_from(fraction.len()).ok()?;
    let value = mantissa.checked_mul(factor)?;
    let power = 10_i128.checked_pow(shift.unsigned_abs())?;
    if shift >= 0 {
        value.checked_mul(power)
    } else {
        Some(value / power + (value % power).signum())
    }
}

#[cfg(test)]
mod tests {
    use super::nanos;

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (a, b) in [
            ("1000m", "1"),
            ("0.5", "500m"),
            ("1Gi", "1024Mi"),
            ("1e3", "1k"),
            (".5Ki", "512"),
            ("0.1n", "1n"),
        ] {
            assert_eq!(nanos(a).unwrap(), nanos(b).unwrap(), "{a} and {b}");
        }
        assert_eq!(nanos("-50m"), Some(-50_000_000));
        assert_eq!(nanos("1E"), Some(10_i128.pow(27)));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "Mi", "1GB", "1 Gi", "1..2", "1.-2", "1e999", "é"] {
            assert_eq!(nanos(text), None, "{text}");
        }
    }
}
