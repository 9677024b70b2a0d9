//! Excel's XLSX, through calamine. That knows nothing of fonts, so struck cells are found here.

use super::xml::{self, Node};
use super::{Outline, archive::Archive, sheet};
use anyhow::{Context, Result, ensure};
use calamine::{DataRef, Reader, Xlsx};
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

const MAX_COLUMNS: u32 = 256;

pub fn read(path: &Path, outline: &mut Outline) -> Result<()> {
    let mut archive = Archive::open(path)?;
    archive.check_size()?;
    let styles = archive.optional("xl/styles.xml")?;
    let struck_styles = styles.map_or(Ok(HashSet::new()), |it| struck_styles(&it))?;
    let parts = archive.listed_parts("xl", "workbook.xml", "sheet")?;
    let mut workbook: Xlsx<_> = calamine::open_workbook(path).context("corrupt")?;
    let mut cells = 0;
    for (about, part) in workbook.sheets_metadata().to_vec().into_iter().zip(parts) {
        if about.typ != calamine::SheetType::WorkSheet {
            continue;
        }
        let marks = Marks::read(&archive.part(&part)?, &struck_styles)?;
        let mut rows = BTreeMap::<u32, Vec<String>>::new();
        let mut reader = workbook.worksheet_cells_reader(&about.name).context("corrupt")?;
        while let Some(cell) = reader.next_cell().context("corrupt")? {
            let ((row, column), text) = (cell.get_position(), shown(cell.get_value()));
            if text.is_empty() || marks.struck.contains(&(row, column)) {
                continue;
            }
            ensure!(column < MAX_COLUMNS, "too large; the limit is {MAX_COLUMNS} columns");
            let last = marks.merged_until.get(&(row, column)).map_or(row, |last| row.max(*last));
            for covered in row..=last {
                let row_cells = rows.entry(covered).or_default();
                let width = row_cells.len().max(column as usize + 1);
                cells += (width - row_cells.len()).max(1);
                ensure!(
                    cells <= sheet::MAX_CELLS,
                    "too large; the limit is {} cells",
                    sheet::MAX_CELLS
                );
                row_cells.resize(width, String::new());
                row_cells[column as usize] =
                    if covered == row { &text } else { sheet::repeated(&text) }.into();
            }
        }
        sheet::start(&about.name, outline);
        sheet::write(rows.into_values().collect(), outline);
    }
    Ok(())
}

fn shown(value: &DataRef) -> String {
    match value {
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, ..) = time.to_ymd_hms_milli();
            let (date, clock) =
                (format!("{year}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}"));
            match time.as_f64() {
                days if days < 1.0 => clock,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {clock}"),
            }
        }
        // Excel shows no more digits, which hides the rounding of its sums.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Error(_) => String::new(),
        other => calamine::Data::from(other.clone()).to_string().trim().into(),
    }
}

/// The numbers of the cell styles whose font is struck through.
fn struck_styles(styles: &str) -> Result<HashSet<usize>> {
    let (mut fonts, mut struck, mut count) = (Vec::new(), HashSet::new(), 0);
    let (mut in_fonts, mut in_cell_styles) = (false, false);
    xml::walk(styles, |node| match node {
        Node::Open("fonts", _) | Node::Close("fonts") => in_fonts = !in_fonts,
        Node::Open("cellXfs", _) | Node::Close("cellXfs") => in_cell_styles = !in_cell_styles,
        Node::Open("font", _) if in_fonts => fonts.push(false),
        Node::Open("strike", strike) if in_fonts => {
            fonts.last_mut().into_iter().for_each(|font| *font = strike.is_on())
        }
        Node::Open("xf", style) if in_cell_styles => {
            let font = style.number("fontId").and_then(|id: usize| fonts.get(id));
            struck.extend((font == Some(&true)).then_some(count));
            count += 1;
        }
        _ => {}
    })?;
    Ok(struck)
}

/// Cells by their row and column.
#[derive(Default)]
struct Marks {
    struck: HashSet<(u32, u32)>,
    /// The last row of each merged cell.
    merged_until: BTreeMap<(u32, u32), u32>,
}

impl Marks {
    fn read(sheet: &str, struck_styles: &HashSet<usize>) -> Result<Self> {
        let mut marks = Self::default();
        xml::walk(sheet, |node| match node {
            Node::Open("c", cell)
                if cell.number("s").is_some_and(|it| struck_styles.contains(&it)) =>
            {
                marks.struck.extend(cell.get("r").and_then(|name| place(&name)))
            }
            Node::Open("mergeCell", range) => {
                let range = range.get("ref").unwrap_or_default();
                let ends =
                    range.split_once(':').and_then(|(first, last)| place(first).zip(place(last)));
                marks.merged_until.extend(ends.map(|(first, last)| (first, last.0)));
            }
            _ => {}
        })?;
        Ok(marks)
    }
}

/// The row and column of a name such as "B7", from 0.
fn place(name: &str) -> Option<(u32, u32)> {
    let (letters, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let column = letters.chars().try_fold(0u32, |sum, c| {
        sum.checked_mul(26)?.checked_add(c.to_digit(36)?.checked_sub(9)?)
    })?;
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column.checked_sub(1)?))
}
