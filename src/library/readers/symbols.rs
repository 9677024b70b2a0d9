//! The characters of Word's fonts Symbol and Wingdings, which have their own codes.

const SYMBOL_CAPITALS: &str = "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ";
const SYMBOL_SMALL: &str = "αβχδεφγηιϕκλµνοπθρστυϖωξψζ";
const SYMBOL_SIGNS: [(u8, char); 16] = [
    (0x2d, '−'),
    (0xa2, '′'),
    (0xa3, '≤'),
    (0xa5, '∞'),
    (0xac, '←'),
    (0xae, '→'),
    (0xb0, '°'),
    (0xb1, '±'),
    (0xb2, '″'),
    (0xb3, '≥'),
    (0xb4, '×'),
    (0xb7, '•'),
    (0xb8, '÷'),
    (0xb9, '≠'),
    (0xbb, '≈'),
    (0xc6, '⌀'),
];
const WINGDINGS: [(u8, char); 8] = [
    (0x6f, '☐'),
    (0x71, '☐'),
    (0xa8, '☐'),
    (0x78, '☒'),
    (0xfd, '☒'),
    (0xfe, '☒'),
    (0xfb, '✗'),
    (0xfc, '✓'),
];

/// None for another font. Word gives a code as it is, or in the private use area.
pub fn character(font: &str, code: u32) -> Option<char> {
    let code = u8::try_from(code.checked_sub(0xf000).unwrap_or(code)).ok()?;
    let among = |signs: &[(u8, char)]| signs.iter().find(|it| it.0 == code).map(|it| it.1);
    match (font, code) {
        ("Symbol", b'A'..=b'Z') => SYMBOL_CAPITALS.chars().nth((code - b'A').into()),
        ("Symbol", b'a'..=b'z') => SYMBOL_SMALL.chars().nth((code - b'a').into()),
        ("Symbol", _) => {
            among(&SYMBOL_SIGNS).or(Some(if code.is_ascii() { code.into() } else { ' ' }))
        }
        ("Wingdings", _) => among(&WINGDINGS).or(Some(' ')),
        _ => None,
    }
}
