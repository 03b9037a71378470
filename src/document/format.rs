//! Which kind of document a file's name or media type announces.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Pdf,
    Docx,
    Xlsx,
    Csv,
    Html,
}

/// Extensions and media types.
const SPELLINGS: [(Format, &[&str]); 5] = [
    (Format::Pdf, &["pdf", "application/pdf"]),
    (Format::Docx, &["docx", "docm", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"]),
    (Format::Xlsx, &["xlsx", "xlsm", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"]),
    (Format::Csv, &["csv", "tsv", "text/csv", "text/tab-separated-values"]),
    (Format::Html, &["html", "htm", "xhtml", "text/html", "application/xhtml+xml"]),
];

impl Format {
    /// `None` for plain text, and for all that is not known.
    pub fn of(name_or_media_type: &str) -> Option<Self> {
        let label = name_or_media_type.to_lowercase();
        let extension = label.rsplit_once('.').map(|(_, extension)| extension);
        let media_type = label.split(';').next().map(str::trim).filter(|media_type| media_type.contains('/'));
        let is_named = |spelling: &&str| [extension, media_type].contains(&Some(*spelling));
        SPELLINGS.iter().find(|(_, spellings)| spellings.iter().any(is_named)).map(|(format, _)| *format)
    }

    /// Whether its bytes mean nothing until they are parsed.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Pdf | Self::Docx | Self::Xlsx)
    }
}
