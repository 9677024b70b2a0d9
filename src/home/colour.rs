//! The colours that a command can name, in the forms that lamps take.

/// As a lamp shows them best.
const COLOURS: [(&str, u32); 19] = [
    ("white", 0xFFFFFF),
    ("black", 0),
    ("red", 0xFF0000),
    ("orange", 0xFFA500),
    ("yellow", 0xFFFF00),
    ("green", 0x00FF00),
    ("blue", 0x0000FF),
    ("purple", 0x800080),
    ("brown", 0xA52A2A),
    ("pink", 0xFF69B4),
    ("turquoise", 0x40E0D0),
    ("cyan", 0x00FFFF),
    ("magenta", 0xFF00FF),
    ("violet", 0xEE82EE),
    ("gold", 0xFFD700),
    ("teal", 0x008080),
    ("lime", 0x7FFF00),
    ("indigo", 0x4B0082),
    ("lavender", 0xB57EDC),
];
/// The shade, in kelvin, that stands for "white" on a lamp without colours.
pub const NEUTRAL_WHITE: f64 = 4000.0;
/// From linear sRGB to CIE XYZ.
const TO_XYZ: [[f64; 3]; 3] =
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]];
const GAMMA: f64 = 2.2;

/// Red, green and blue, each up to 255.
#[derive(Clone, Copy)]
pub struct Colour(pub [u8; 3]);

impl Colour {
    pub fn named(name: &str) -> Option<Self> {
        let [_, rgb @ ..] = COLOURS.iter().find(|known| known.0 == name)?.1.to_be_bytes();
        Some(Self(rgb))
    }

    /// How a shade of white looks, by Tanner Helland's fit to a black body, which Home Assistant uses too.
    pub fn of_white(kelvin: f64) -> Self {
        let hundreds = kelvin.clamp(2000.0, 6600.0) / 100.0;
        let green = 99.470_802_586_1 * hundreds.ln() - 161.119_568_166_1;
        let blue = 138.517_731_223_1 * (hundreds - 10.0).ln() - 305.044_792_730_7;
        Self([255.0, green, blue].map(|part| part.round() as u8))
    }

    /// For a lamp with a white LED beside the three: red, green, blue and white, as bright as it goes.
    pub fn with_white(self) -> [u8; 4] {
        let [red, green, blue] = self.0;
        let (white, most) = (red.min(green).min(blue), red.max(green).max(blue));
        let gain = f64::from(most) / f64::from(white.max(most - white).max(1));
        [red - white, green - white, blue - white, white]
            .map(|it| (f64::from(it) * gain).round() as u8)
    }

    /// Its chromaticity, to four places.
    pub fn xy(self) -> [f64; 2] {
        let linear = self.0.map(|part| (f64::from(part) / 255.0).powf(GAMMA));
        let [x, y, z] = TO_XYZ.map(|row| row.iter().zip(linear).map(|(a, b)| a * b).sum::<f64>());
        [x, y].map(|part| (part / (x + y + z).max(f64::EPSILON) * 1e4).round() / 1e4)
    }

    /// Its hue in degrees, and its saturation in percent.
    pub fn hue_and_saturation(self) -> [u16; 2] {
        let [red, green, blue] = self.0.map(f64::from);
        let (most, least) = (red.max(green).max(blue), red.min(green).min(blue));
        let hue = (3f64.sqrt() * (green - blue)).atan2(2.0 * red - green - blue).to_degrees();
        [hue.rem_euclid(360.0), 100.0 * (most - least) / most.max(1.0)].map(|it| it.round() as u16)
    }
}
