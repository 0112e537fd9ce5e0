//! Edits the `[global]` section of an INI file such as gce.conf, touching only the lines that change.

use std::ops::Range;

const SECTION: &str = "global";

pub struct Ini {
    /// Each with its line break.
    lines: Vec<String>,
}

/// A `key = value` line of the section.
struct IniSetting {
    line: usize,
    key: String,
    /// Without its quotes and any comment after it.
    value: Range<usize>,
}

fn section_name(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix('[')?.split_once(']')?.0.trim())
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with([';', '#'])
}

impl Ini {
    pub fn parse(text: &str) -> Self {
        Self {
            lines: text.split_inclusive('\n').map(str::to_owned).collect(),
        }
    }

    pub fn text(&self) -> String {
        self.lines.concat()
    }

    /// The lines of the section, its header included.
    fn section(&self) -> impl Iterator<Item = (usize, &str)> {
        let mut is_inside = false;
        self.lines
            .iter()
            .map(String::as_str)
            .enumerate()
            .filter(move |(_, line)| {
                is_inside = section_name(line).map_or(is_inside, |name| name.eq_ignore_ascii_case(SECTION));
                is_inside
            })
    }

    fn all_settings(&self) -> impl Iterator<Item = IniSetting> {
        self.section()
            .filter(|(_, text)| is_content(text))
            .filter_map(|(line, text)| {
                let (key, rest) = text.split_once('=')?;
                let start = text.len() - rest.trim_start_matches([' ', '\t']).len();
                let value = match text[start..].strip_prefix('"').and_then(|quoted| quoted.find('"')) {
                    Some(length) => start + 1..start + 1 + length,
                    None => {
                        start
                            ..start
                                + text[start..]
                                    .split([';', '#'])
                                    .next()
                                    .unwrap_or_default()
                                    .trim_end()
                                    .len()
                    }
                };
                Some(IniSetting {
                    line,
                    key: key.trim().to_owned(),
                    value,
                })
            })
    }

    fn settings(&self, key: &str) -> Vec<IniSetting> {
        self.all_settings()
            .filter(|setting| setting.key.eq_ignore_ascii_case(key))
            .collect()
    }

    /// Each key with its value.
    pub fn entries(&self) -> impl Iterator<Item = (String, &str)> {
        self.all_settings()
            .map(|setting| (setting.key, &self.lines[setting.line][setting.value]))
    }

    /// The last one counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings(key)
            .pop()
            .map(|setting| &self.lines[setting.line][setting.value])
    }

    /// Where that value stands in the text.
    pub fn span_of(&self, key: &str) -> Option<Range<usize>> {
        let setting = self.settings(key).pop()?;
        let start: usize = self.lines[..setting.line].iter().map(String::len).sum();
        Some(start + setting.value.start..start + setting.value.end)
    }

    pub fn remove(&mut self, key: &str) {
        for setting in self.settings(key).into_iter().rev() {
            self.lines.remove(setting.line);
        }
    }

    /// `value` must need no quotes.
    pub fn set(&mut self, key: &str, value: &str) {
        let Some(setting) = self.settings(key).pop() else {
            return self.append(key, value);
        };
        let line = &mut self.lines[setting.line];
        let gap = if line[..setting.value.start].ends_with(" =") && setting.value.is_empty() {
            " "
        } else {
            ""
        };
        line.replace_range(setting.value, &format!("{gap}{value}"));
    }

    /// Adds a line after the section's last setting, in its style.
    fn append(&mut self, key: &str, value: &str) {
        let newline = if self.lines.first().is_some_and(|line| line.ends_with("\r\n")) {
            "\r\n"
        } else {
            "\n"
        };
        let last = self.section().filter(|(_, line)| is_content(line)).last();
        let (position, model) = last.map_or((self.lines.len(), ""), |(index, line)| (index + 1, line));
        let indent = &model[..model.len() - model.trim_start().len()];
        let equals = if model.contains('=') && !model.contains(" =") {
            "="
        } else {
            " = "
        };
        let header = last.is_none().then(|| format!("[{SECTION}]{newline}"));
        let mut line = format!("{indent}{key}{equals}{value}");
        // A file with no final line break stays so, or its block scalar's header would change.
        match self.lines[..position].last_mut().filter(|above| !above.ends_with('\n')) {
            Some(above) => above.push_str(newline),
            None => line.push_str(newline),
        }
        self.lines.splice(position..position, header.into_iter().chain([line]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_only_the_value() {
        let table = [
            (
                "[Global]\r\nZone  =  \"a\" ; why\r\n",
                "[Global]\r\nZone  =  \"b\" ; why\r\n",
            ),
            ("[global]\nzone=a# why\n", "[global]\nzone=b# why\n"),
            (
                "[global]\n  x=1\n; zone = a\n[other]\nzone = a\n",
                "[global]\n  x=1\n  zone=b\n; zone = a\n[other]\nzone = a\n",
            ),
            ("[global]", "[global]\nzone = b"),
            ("[global]\nzone =\n", "[global]\nzone = b\n"),
            ("", "[global]\nzone = b\n"),
        ];
        for (text, expected) in table {
            let mut ini = Ini::parse(text);
            ini.set("zone", "b");
            assert_eq!((ini.text().as_str(), ini.get("zone")), (expected, Some("b")));
        }
    }
}
