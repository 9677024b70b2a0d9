//! Excel's XLSX and XLS, through calamine. That gives only values, so how an XLSX shows them is found here.

use super::xml::{self, Node};
use super::{Outline, archive::Archive, sheet};
use anyhow::{Context, Result, ensure};
use calamine::{Data, Reader, SheetType, SheetVisible, Xls, Xlsx};
use ssfmt::NumberFormat;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

const MAX_COLUMNS: u32 = 256;
/// Excel's own limit.
const MAX_FORMAT_BYTES: usize = 255;

pub fn read(path: &Path, outline: &mut Outline) -> Result<()> {
    let mut archive = Archive::open(path)?;
    archive.check_size()?;
    let styles = archive.optional("xl/styles.xml")?;
    let styles = styles.map_or(Ok(Vec::new()), |it| read_styles(&it))?;
    let parts = archive.listed_parts("xl", "workbook.xml", "sheet")?;
    let mut workbook: Xlsx<_> = calamine::open_workbook(path).context("corrupt")?;
    let mut cells = 0;
    for (about, part) in workbook.sheets_metadata().to_vec().into_iter().zip(parts) {
        if !is_shown(&about) {
            continue;
        }
        let marks = Marks::read(&archive.part(&part)?, &styles)?;
        let mut rows = BTreeMap::<u32, Vec<String>>::new();
        let mut reader = workbook.worksheet_cells_reader(&about.name).context("corrupt")?;
        while let Some(cell) = reader.next_cell().context("corrupt")? {
            let (row, column) = cell.get_position();
            let style = marks.styled.get(&(row, column)).map(|at| &styles[*at]);
            let text =
                shown(&cell.get_value().clone().into(), style.and_then(|it| it.format.as_ref()));
            if text.is_empty()
                || style.is_some_and(|it| it.is_struck)
                || marks.hidden_columns.contains(&column)
            {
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
        // The rows that a filter hides are still a part of the table.
        rows.retain(|row, _| marks.is_filtered || !marks.hidden_rows.contains(row));
        let (mut all, mut next) = (Vec::new(), 0);
        for (row, cells) in rows {
            all.extend((row > next && !marks.hidden_rows.contains(&(row - 1))).then(Vec::new));
            let is_shown = |(at, _): &(u32, String)| !marks.hidden_columns.contains(at);
            all.push((0..).zip(cells).filter(is_shown).map(|it| it.1).collect());
            next = row + 1;
        }
        sheet::start(&about.name, outline);
        sheet::write(all, outline);
    }
    Ok(())
}

pub fn read_old(path: &Path, outline: &mut Outline) -> Result<()> {
    let mut workbook: Xls<_> = calamine::open_workbook(path).map_err(|error| match error {
        calamine::XlsError::Password => anyhow::anyhow!(super::archive::ENCRYPTED),
        _ => anyhow::anyhow!("corrupt: it is not what its ending says, or not whole"),
    })?;
    let mut cells = 0;
    for about in workbook.sheets_metadata().to_vec().into_iter().filter(is_shown) {
        let range = workbook.worksheet_range(&about.name).context("corrupt")?;
        cells += range.width() * range.height();
        ensure!(cells <= sheet::MAX_CELLS, "too large; the limit is {} cells", sheet::MAX_CELLS);
        sheet::start(&about.name, outline);
        sheet::write(
            range.rows().map(|row| row.iter().map(|it| shown(it, None)).collect()).collect(),
            outline,
        );
    }
    Ok(())
}

fn is_shown(sheet: &calamine::Sheet) -> bool {
    sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
}

/// A day is always written as 2027-01-31, since its format mostly leaves the order to the reader's country.
fn shown(value: &Data, format: Option<&NumberFormat>) -> String {
    let formatted =
        |number| Some(format?.try_format(number, &Default::default()).ok()?.trim().to_owned());
    match value {
        Data::DateTime(time) if time.is_duration() => {
            formatted(time.as_f64()).unwrap_or_else(|| {
                let minutes = (time.as_f64() * 24.0 * 60.0).round() as i64;
                format!("{}:{:02}", minutes / 60, minutes % 60)
            })
        }
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, ..) = time.to_ymd_hms_milli();
            let (date, clock) =
                (format!("{year}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}"));
            match time.as_f64() {
                days if days < 1.0 => formatted(days).unwrap_or(clock),
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {clock}"),
            }
        }
        Data::Int(number) => shown(&Data::Float(*number as f64), format),
        // Excel shows no more digits, which hides the rounding of its sums.
        Data::Float(number) => formatted(*number)
            .unwrap_or_else(|| format!("{number:.14e}").parse().unwrap_or(*number).to_string()),
        Data::Error(_) => String::new(),
        other => other.to_string().trim().into(),
    }
}

struct Style {
    is_struck: bool,
    /// None for the general one.
    format: Option<NumberFormat>,
}

/// The cells' styles, by their numbers.
fn read_styles(text: &str) -> Result<Vec<Style>> {
    let (mut fonts, mut codes, mut styles) = (Vec::new(), HashMap::new(), Vec::new());
    let (mut in_fonts, mut in_cell_styles) = (false, false);
    xml::walk(text, |node| match node {
        Node::Open("fonts", _) | Node::Close("fonts") => in_fonts = !in_fonts,
        Node::Open("cellXfs", _) | Node::Close("cellXfs") => in_cell_styles = !in_cell_styles,
        Node::Open("font", _) if in_fonts => fonts.push(false),
        Node::Open("strike", strike) if in_fonts => {
            fonts.last_mut().into_iter().for_each(|font| *font = strike.is_on())
        }
        Node::Open("numFmt", format) => {
            codes.extend(format.number::<u32>("numFmtId").zip(format.get("formatCode")))
        }
        Node::Open("xf", style) if in_cell_styles => {
            let font = style.number("fontId").and_then(|id: usize| fonts.get(id));
            let code = style
                .number("numFmtId")
                .and_then(|id| codes.get(&id).map(|it| &**it).or(ssfmt::format_code_from_id(id)));
            let code = code.filter(|it| {
                it.len() <= MAX_FORMAT_BYTES && !it.eq_ignore_ascii_case("general") && *it != "@"
            });
            styles.push(Style {
                is_struck: font == Some(&true),
                format: code.and_then(|it| NumberFormat::parse(it).ok()),
            });
        }
        _ => {}
    })?;
    Ok(styles)
}

/// Cells are known by their row and column.
#[derive(Default)]
struct Marks {
    /// The number of each style that matters.
    styled: HashMap<(u32, u32), usize>,
    /// The last row of each merged cell.
    merged_until: BTreeMap<(u32, u32), u32>,
    hidden_rows: HashSet<u32>,
    hidden_columns: HashSet<u32>,
    is_filtered: bool,
}

impl Marks {
    fn read(sheet: &str, styles: &[Style]) -> Result<Self> {
        let mut marks = Self::default();
        let matters =
            |at: &usize| styles.get(*at).is_some_and(|it| it.is_struck || it.format.is_some());
        xml::walk(sheet, |node| match node {
            Node::Open("c", cell) => {
                let style = cell.number("s").filter(matters);
                marks.styled.extend(style.and_then(|style| Some((place(&cell.get("r")?)?, style))))
            }
            Node::Open("row", row) if row.flag("hidden") == Some(true) => marks
                .hidden_rows
                .extend(row.number("r").and_then(|number: u32| number.checked_sub(1))),
            Node::Open("col", columns) if columns.flag("hidden") == Some(true) => {
                let [first, last] =
                    ["min", "max"].map(|it| columns.number(it).unwrap_or(0).min(MAX_COLUMNS));
                marks.hidden_columns.extend(first.saturating_sub(1)..last)
            }
            Node::Open("filterColumn", _) => marks.is_filtered = true,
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
