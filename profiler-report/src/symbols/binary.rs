//! What an executable or library says of an address.

use super::keys::demangled;
use super::located::Located;
use crate::base::names::has_path;
use crate::base::{OrderBy, vec_of};
use crate::model::Module;
use addr2line::gimli::{self, AttributeValue, EndianSlice, LittleEndian, UnitOffset, UnitRef};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::borrow::Cow;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(any(windows, feature = "tool"))]
type File<'a> = object::File<'a>;
/// A program reads only its own kind of file, and each other kind would slow its build.
#[cfg(not(any(windows, feature = "tool")))]
type File<'a> = object::read::elf::NativeElfFile<'a>;
type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'u, 'a> = (UnitRef<'u, Reader<'a>>, UnitOffset);

/// A file, with its debug information decompressed.
pub struct Sections<'a> {
    file: File<'a>,
    dwarf: gimli::DwarfSections<Cow<'a, [u8]>>,
}

impl<'a> Sections<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Box<dyn Error>> {
        let file = File::parse(bytes)?;
        let load: &dyn Fn(_) -> _ = &|id: gimli::SectionId| {
            file.section_by_name(id.name()).map_or(Ok(Cow::default()), |section| section.uncompressed_data())
        };
        let hint = |error| format!("{error}; `cargo profiled report` reads compressed debug information");
        Ok(Sections { dwarf: gimli::DwarfSections::load(load).map_err(hint)?, file })
    }

    pub fn build_id(&self) -> String {
        #[cfg(any(windows, feature = "tool"))]
        if let object::File::Pe64(file) = &self.file {
            let (file, optional) = (&file.nt_headers().file_header, &file.nt_headers().optional_header);
            let fields = [file.time_date_stamp, optional.size_of_image, optional.check_sum];
            return Module::spell_build_id(
                fields.map(|field| field.get(object::LittleEndian).to_be_bytes()).as_flattened(),
            );
        }
        Module::spell_build_id(self.file.build_id().ok().flatten().unwrap_or_default())
    }
}

pub struct Binary<'a> {
    file: &'a File<'a>,
    /// Each function's and static's start, end and name, in order.
    symbols: Vec<(u64, u64, &'a str)>,
    dwarf: Arc<gimli::Dwarf<Reader<'a>>>,
    units: Vec<gimli::Unit<Reader<'a>>>,
    context: addr2line::Context<Reader<'a>>,
}

impl<'a> Binary<'a> {
    pub fn new(Sections { file, dwarf }: &'a Sections<'a>) -> Result<Self, Box<dyn Error>> {
        let functions = file
            .symbols()
            .chain(file.dynamic_symbols())
            .filter(|symbol| matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data));
        let mut symbols = vec_of(functions.filter_map(|symbol| {
            let section = || file.section_by_index(symbol.section_index()?).ok();
            let end = match symbol.size() {
                0 if symbol.kind() == SymbolKind::Text => section().map(|own| own.address().wrapping_add(own.size())),
                size => symbol.address().checked_add(size),
            };
            Some((symbol.address(), end?, symbol.name().ok()?))
        }));
        // Of several names for one function, the shortest is the one that people know.
        symbols.order_by(|&(start, end, name)| (start, end, std::cmp::Reverse(name.len())));
        // Assembly and Windows give no sizes. Such a function goes on to the next symbol, or the end of its section.
        for index in (1..symbols.len()).rev() {
            let (start, end, _) = symbols[index];
            let limit = if start == symbols[index - 1].0 { end } else { start };
            symbols[index - 1].1 = symbols[index - 1].1.min(limit);
        }
        let dwarf = Arc::new(dwarf.borrow(|section| Reader::new(section, LittleEndian)));
        let mut headers = dwarf.units();
        let units = vec_of(std::iter::from_fn(|| headers.next().ok()?).filter_map(|header| dwarf.unit(header).ok()));
        Ok(Binary { file, symbols, units, context: addr2line::Context::from_arc_dwarf(dwarf.clone())?, dwarf })
    }

    /// The functions at each of `offsets`, innermost first. `path` is that of this file.
    #[cfg_attr(not(any(windows, feature = "tool")), allow(unused_variables, reason = "only Windows has a second file"))]
    pub fn locate_all(&self, path: &Path, offsets: &[u64]) -> Result<Vec<Vec<Located>>, Box<dyn Error>> {
        #[cfg(any(windows, feature = "tool"))]
        if let Some(database) = self.file.pdb_info()?.filter(|database| !database.path().is_empty()) {
            return super::pdb::locate_all(path, &database, offsets);
        }
        Ok(vec_of(offsets.iter().map(|offset| self.locate(offset.wrapping_add(self.file.relative_address_base())))))
    }

    fn locate(&self, address: u64) -> Vec<Located> {
        let mut places = self.inlined(address).unwrap_or_default();
        if places.iter().any(|place| place.line == 0) {
            self.borrow_lines(address, &mut places);
        }
        if let Some((_, _, symbol)) = self.symbol_at(address) {
            match places.last_mut() {
                // The symbol may be that of an identical function which this one has been merged with.
                Some(outermost) if has_path(&outermost.name) => {}
                Some(outermost) => outermost.name = demangled(symbol),
                None => places.push(Located { name: demangled(symbol), ..Located::default() }),
            }
        }
        places
    }

    /// Code that the optimiser has merged from several lines has none. It takes that of the code before it.
    fn borrow_lines(&self, address: u64, places: &mut [Located]) {
        const MOST_BYTES: u64 = 160;
        let start = self.symbol_at(address).map_or(address, |symbol| symbol.0).max(address.saturating_sub(MOST_BYTES));
        let rows = vec_of(self.context.find_location_range(start, address).into_iter().flatten());
        for earlier in rows.iter().rev().filter_map(|row| self.inlined(row.0.max(start))) {
            let pairs = places.iter_mut().rev().zip(earlier.into_iter().rev());
            let shared = pairs.take_while(|(own, other)| own.name == other.name);
            for (own, other) in shared.filter(|(own, _)| own.line == 0) {
                (own.line, own.line_file) = (other.line, other.line_file);
            }
            if places.iter().all(|place| place.line != 0) {
                break;
            }
        }
    }

    fn symbol_at(&self, address: u64) -> Option<(u64, u64, &'a str)> {
        let preceding = self.symbols[..self.symbols.partition_point(|symbol| symbol.0 <= address)].last();
        preceding.copied().filter(|symbol| address < symbol.1)
    }

    /// Every name of the function around `address`. It has several if identical functions were folded into one.
    pub fn names_at(&self, address: u64) -> impl Iterator<Item = String> {
        let start = self.symbol_at(address).map_or(u64::MAX, |symbol| symbol.0);
        let from_there = &self.symbols[self.symbols.partition_point(|symbol| symbol.0 < start)..];
        from_there.iter().take_while(move |symbol| symbol.0 == start).map(|symbol| demangled(symbol.2))
    }

    fn inlined(&self, address: u64) -> Option<Vec<Located>> {
        let unit = self.context.find_dwarf_and_unit(address).skip_all_loads()?;
        let mut frames = self.context.find_frames(address).skip_all_loads().ok()?;
        let place = |frame: addr2line::Frame<Reader<'a>>| {
            let (line_file, line) = frame.location.map_or((None, None), |location| (location.file, location.line));
            let line_file = PathBuf::from(line_file.unwrap_or_default());
            let entries = || {
                std::iter::successors(frame.dw_die_offset.map(|entry| (unit, entry)), |&own| self.origin(own)).take(5)
            };
            let (file, first_line) = entries().find_map(Self::declaration).unzip();
            let own_name = entries().find_map(|(unit, entry)| {
                let name = unit.entry(entry).ok()?.attr_value(gimli::DW_AT_name)?;
                Some(unit.attr_string(name).ok()?.to_string_lossy().into())
            });
            Some(Located {
                name: demangled(&frame.function?.raw_name().ok()?),
                file: file.unwrap_or(line_file.clone()),
                first_line,
                own_name: own_name.unwrap_or_default(),
                line: line.unwrap_or(0),
                line_file,
                ..Located::default()
            })
        };
        Some(vec_of(std::iter::from_fn(|| frames.next().ok()?).filter_map(place)))
    }

    /// Where a function is written, if this entry says.
    fn declaration((unit, offset): Entry<'_, 'a>) -> Option<(PathBuf, u32)> {
        let entry = unit.entry(offset).ok()?;
        let AttributeValue::FileIndex(index) = entry.attr_value(gimli::DW_AT_decl_file)? else { return None };
        let header = unit.line_program.as_ref()?.header();
        let file = header.file(index)?;
        let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
        let directory = file.directory(header).filter(|_| file.directory_index() != 0).and_then(text);
        let parts = [unit.comp_dir.map(|path| path.to_string_lossy().into()), directory, text(file.path_name())];
        Some((parts.into_iter().flatten().collect(), entry.attr_value(gimli::DW_AT_decl_line)?.udata_value()? as u32))
    }

    /// The entry that has what this one leaves out. It may be in another unit.
    fn origin<'u>(&'u self, (unit, offset): Entry<'u, 'a>) -> Option<Entry<'u, 'a>> {
        let entry = unit.entry(offset).ok()?;
        match entry.attr_value(gimli::DW_AT_abstract_origin).or(entry.attr_value(gimli::DW_AT_specification))? {
            AttributeValue::UnitRef(offset) => Some((unit, offset)),
            AttributeValue::DebugInfoRef(offset) => {
                let starts_before = |unit: &gimli::Unit<Reader>| unit.header.debug_info_offset() <= Some(offset);
                let unit = self.units[..self.units.partition_point(starts_before)].last()?;
                Some((unit.unit_ref(&self.dwarf), offset.to_unit_offset(&unit.header)?))
            }
            _ => None,
        }
    }
}
