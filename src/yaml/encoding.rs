//! Turns a file's bytes into text, and text back into bytes in the same encoding.

use std::borrow::Cow;

use super::text::count_lines;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum UnicodeForm {
    #[default]
    Utf8,
    Utf16 {
        big_endian: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Encoding {
    form: UnicodeForm,
    byte_order_mark: bool,
    /// Lines end in a lone carriage return; the decoded text has line feeds instead.
    carriage_returns: bool,
}

#[derive(Debug)]
pub struct Undecodable {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub fn decode(bytes: Vec<u8>) -> Result<(String, Encoding), Undecodable> {
    let form = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(undecodable("", "the text is UTF-32".into())),
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => UnicodeForm::Utf16 { big_endian: false },
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => UnicodeForm::Utf16 { big_endian: true },
        _ => UnicodeForm::Utf8,
    };
    let mut text = match form {
        UnicodeForm::Utf8 => from_utf8(bytes)?,
        UnicodeForm::Utf16 { big_endian } => from_utf16(&bytes, big_endian)?,
    };
    let byte_order_mark = text.starts_with('\u{feff}');
    if byte_order_mark {
        text.remove(0);
    }
    let carriage_returns = !text.contains('\n') && text.contains('\r');
    if carriage_returns {
        text = text.replace('\r', "\n");
    }
    Ok((
        text,
        Encoding {
            form,
            byte_order_mark,
            carriage_returns,
        },
    ))
}

fn from_utf8(bytes: Vec<u8>) -> Result<String, Undecodable> {
    String::from_utf8(bytes).map_err(|error| {
        let (good, bad) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        let byte = bad.first().copied().unwrap_or_default();
        let message =
            format!("byte 0x{byte:02X} is not UTF-8; the file may be in a legacy code page such as Windows-1252");
        undecodable(&String::from_utf8_lossy(good), message)
    })
}

fn from_utf16(bytes: &[u8], big_endian: bool) -> Result<String, Undecodable> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let units = pairs.iter().map(|&pair| {
        if big_endian {
            u16::from_be_bytes(pair)
        } else {
            u16::from_le_bytes(pair)
        }
    });
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(units) {
        text.push(decoded.map_err(|_| undecodable(&text, "the UTF-16 text holds half a character".into()))?);
    }
    if odd_byte.is_empty() {
        Ok(text)
    } else {
        Err(undecodable(&text, "the UTF-16 text is cut short".into()))
    }
}

fn undecodable(before: &str, message: String) -> Undecodable {
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Undecodable {
        line: count_lines(before) + 1,
        column,
        message,
    }
}

impl Encoding {
    pub fn has_no_line_feeds(self) -> bool {
        self.carriage_returns
    }

    /// The bytes of a text that comes in parts. Plain UTF-8 is not copied.
    pub fn encode_parts(self, parts: Vec<&str>) -> Vec<Cow<'_, [u8]>> {
        let unmarked = Self {
            byte_order_mark: false,
            ..self
        };
        std::iter::once(self.encode(""))
            .chain(parts.into_iter().map(|part| unmarked.encode(part)))
            .filter(|part| !part.is_empty())
            .collect()
    }

    pub fn encode(self, text: &str) -> Cow<'_, [u8]> {
        if self == Self::default() {
            return text.as_bytes().into();
        }
        let mut text = text.to_owned();
        if self.carriage_returns {
            text = text.replace('\n', "\r");
        }
        if self.byte_order_mark {
            text.insert(0, '\u{feff}');
        }
        match self.form {
            UnicodeForm::Utf8 => text.into_bytes().into(),
            UnicodeForm::Utf16 { big_endian: true } => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            UnicodeForm::Utf16 { big_endian: false } => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        }
    }
}
