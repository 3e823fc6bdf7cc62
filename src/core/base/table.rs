//! Rows of other people's text, in forms that keep it text.

use super::error::Result;
use super::text::{cell, literal, markdown};

/// The first row holds the titles.
pub struct Table(pub Vec<Vec<String>>);

impl Table {
    /// Lines for a terminal.
    pub fn aligned(&self) -> Vec<String> {
        let rows: Vec<Vec<String>> =
            self.0.iter().map(|row| row.iter().map(|text| literal(text)).collect()).collect();
        let width = |column: usize| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|text| text.chars().count())
                .max()
                .unwrap_or(0)
                .min(200)
        };
        let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
        let line = |row: &Vec<String>| {
            row.iter().zip(&widths).map(|(text, width)| format!("{text:width$}  ")).collect::<String>()
        };
        rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
    }

    pub fn markdown(&self) -> String {
        let mut lines: Vec<String> = self
            .0
            .iter()
            .map(|row| row.iter().map(|text| format!("| {} ", markdown(text))).collect::<String>() + "|\n")
            .collect();
        if let Some(titles) = self.0.first() {
            lines.insert(1, "|---".repeat(titles.len()) + "|\n");
        }
        lines.concat()
    }

    pub fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let field = |text: &String| {
            if text.parse::<f64>().is_ok_and(f64::is_finite) { text.clone() } else { cell(text) }
        };
        self.0
            .iter()
            .try_for_each(|row| writer.write_record(row.iter().map(field)))
            .map_err(std::io::Error::from)?;
        Ok(String::from_utf8_lossy(&writer.into_inner().map_err(|error| error.into_error())?).into_owned())
    }
}
