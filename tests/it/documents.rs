//! What the parser child makes of files, as people really save them and as they get damaged.

use std::io::Write;
use std::process::{Command, Stdio};

use image::{GenericImageView, ImageEncoder, ImageFormat, RgbaImage};
use talaria::document::{Queue, Unreadable};

use crate::support::samples::*;
use crate::support::*;

fn parse(job: Value, file: &[u8]) -> Result<Vec<u8>, Unreadable> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_talaria"));
    let mut child = command.arg("--parse-file").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&[format!("{job}\n").as_bytes(), file].concat()).unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() { Ok(output.stdout) } else { Err(serde_json::from_slice(&output.stdout).unwrap()) }
}

fn read(kind: &str, file: impl AsRef<[u8]>) -> Result<String, Unreadable> {
    let job = json!({"text": {"kind": kind, "base": "https://example.org/news/today"}});
    parse(job, file.as_ref()).map(|text| String::from_utf8(text).unwrap())
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = "name,price,note\nZoë,12.5,\"red, ripe\"\n李,7,";
    let spellings: [Vec<u8>; 7] = [
        clean.into(),
        format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")).into(),
        clean.replace('\n', "\r").into(),
        "name;price;note\nZoë;12.5;red, ripe\n李;7;".into(),
        "sep=|\r\nname|price|note\r\nZoë|12.5|red, ripe\r\n李|7".into(),
        utf16("name\tprice\tnote\r\nZoë\t12.5\t\"red, ripe\"\r\n李\t7\t\r\n"),
        "\n;;;\nname;price;note;\n;;;\nZoë ; 12.5;red, ripe;\n\n李;7;;\n;;;\n".into(),
    ];
    for file in spellings {
        assert_eq!(read("Prices.CSV", file).unwrap(), clean);
    }
    assert_eq!(read("text/csv", "tea;1,5\nmilk;2,25").unwrap(), "tea,\"1,5\"\nmilk,\"2,25\"");
    assert_eq!(read("a.csv", "note\none; two\nthree\nfour").unwrap(), "note\none; two\nthree\nfour");
}

#[test]
fn text_is_decoded_and_a_guess_is_labelled() {
    assert_eq!(read("a.txt", utf16("Zoë\r\n😀\r\n")).unwrap(), "Zoë\n😀");
    assert_eq!(read("text/plain; charset=ISO-8859-1", b"Zo\xeb").unwrap(), "Zoë");
    let guessed = "[The encoding was guessed to be windows-1252, so some characters may be wrong.]";
    assert_eq!(read("a.csv", b"M\xfcller;1,50").unwrap(), format!("{guessed}\nMüller,\"1,50\""));
    assert_eq!(read("a.txt", b"It\x92s here").unwrap(), format!("{guessed}\nIt’s here"));
    assert_has(read("a.txt", ["Zoë, Müller, 李".as_bytes(), b"\xe6"].concat()).unwrap(), &["UTF-8", "Müller, 李"]);
    assert_eq!(read("a.bin", b"\x01\x02\xff\x03\x04"), Err(Unreadable::NotADocument));
    assert_eq!(read("a.bin", b"\x7fELF\0\0"), Err(Unreadable::NotADocument));
    assert_eq!(read("a.txt", " \n"), Err(Unreadable::Empty));
}

#[test]
fn a_pdf_has_its_pages_marked() {
    let expected = "[Page 1 of 2]\nFirst\n\n[Page 2 of 2]\nSecond";
    assert_eq!(read("a.pdf", pdf(&["First", "Second"])).unwrap(), expected);
    assert_eq!(read("application/octet-stream", pdf(&["First", "Second"])).unwrap(), expected);
    assert_eq!(read("scan.pdf", pdf(&["", ""])), Err(Unreadable::Scanned));
    assert_eq!(read("cut.pdf", &pdf(&["First"])[..100]), Err(Unreadable::Damaged));
}

#[test]
fn a_word_document_keeps_its_structure() {
    let part = |body: &str| format!("<w:part xmlns:w='urn:word'>{body}</w:part>");
    let paragraph =
        |properties: &str, text: &str| format!("<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>");
    let item =
        |level: u8, text| paragraph(&format!("<w:numPr><w:ilvl w:val='{level}'/><w:numId w:val='7'/></w:numPr>"), text);
    let row = |cells: [&str; 2]| {
        format!("<w:tr>{}</w:tr>", cells.map(|text| format!("<w:tc>{}</w:tc>", paragraph("", text))).concat())
    };
    let body = [
        paragraph("<w:pStyle w:val='berschrift2'/>", "Plan"),
        "<w:p><w:r><w:t>Tea &amp; </w:t></w:r><w:del><w:r><w:t>gin</w:t></w:r></w:del>\
         <w:ins><w:r><w:t>cake</w:t><w:footnoteReference w:id='2'/></w:r></w:ins></w:p>"
            .into(),
        item(0, "Buy"),
        item(1, "flour"),
        item(0, "Bake"),
        format!("<w:tbl>{}{}</w:tbl>", row(["Who", "What"]), row(["Ana", "this|that"])),
    ];
    let file = archive(&[
        ("word/document.xml", &part(&body.concat())),
        ("word/styles.xml", &part("<w:style w:styleId='berschrift2'><w:name w:val='heading 2'/></w:style>")),
        ("word/footnotes.xml", &part(&format!("<w:footnote w:id='2'>{}</w:footnote>", paragraph("", "Lemon.")))),
        (
            "word/numbering.xml",
            &part(
                "<w:abstractNum w:abstractNumId='0'><w:lvl w:ilvl='0'><w:numFmt w:val='decimal'/></w:lvl>\
             <w:lvl w:ilvl='1'><w:numFmt w:val='bullet'/></w:lvl></w:abstractNum>\
             <w:num w:numId='7'><w:abstractNumId w:val='0'/></w:num>",
            ),
        ),
    ]);
    assert_eq!(
        read("a.docx", file).unwrap(),
        "## Plan\n\nTea & cake[^2]\n\n1. Buy\n\n   - flour\n\n2. Bake\n\n\
         | Who | What |\n| --- | --- |\n| Ana | this\\|that |\n\n[^2]: Lemon."
    );
}

#[test]
fn a_workbook_shows_every_sheet_as_its_cells_do() {
    let sheet = |rows: &str| format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
    let link = |id: &str, kind: &str, target: &str| {
        format!(
            "<Relationship Id='{id}' Type='http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}' Target='{target}'/>"
        )
    };
    let links = |links: &[String]| format!("<Relationships>{}</Relationships>", links.concat());
    let file = archive(&[
        ("_rels/.rels", &links(&[link("w", "officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            "<workbook xmlns:r='urn:r'><sheets><sheet name='Sales' r:id='a'/><sheet name='Old' state='hidden' r:id='b'/></sheets></workbook>",
        ),
        (
            "xl/_rels/workbook.xml.rels",
            &links(&[
                link("a", "worksheet", "worksheets/a.xml"),
                link("b", "worksheet", "worksheets/b.xml"),
                link("s", "styles", "styles.xml"),
            ]),
        ),
        (
            "xl/styles.xml",
            "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='d mmm yyyy'/><numFmt numFmtId='165' formatCode='00000'/></numFmts>\
          <cellXfs><xf numFmtId='0'/><xf numFmtId='14'/><xf numFmtId='164'/><xf numFmtId='10'/><xf numFmtId='165'/></cellXfs></styleSheet>",
        ),
        (
            "xl/worksheets/a.xml",
            &sheet(
                "<row r='3'><c r='B3' s='1'><v>45323</v></c><c r='C3' s='2'><v>45323</v></c><c r='D3' s='3'><v>0.256</v></c><c r='E3' s='4'><v>2134</v></c></row>\
             <row r='9'><c r='B9'><v>0.30000000000000004</v></c><c r='C9'><v>123456789012</v></c><c r='D9'><f>1+1</f><v>2</v></c><c r='E9'><f>SUM(B9:D9)</f></c></row>",
            ),
        ),
        (
            "xl/worksheets/b.xml",
            &sheet("<row r='1048576'><c r='XFD1048576' t='inlineStr'><is><t>far away</t></is></c></row>"),
        ),
    ]);
    assert_eq!(
        read("a.xlsx", file).unwrap(),
        "[Sheet: Sales]\n2024-02-01,1 Feb 2024,25.60%,02134\n0.3,123456789012,2,=SUM(B9:D9)\n\n[Sheet: Old (hidden)]\nfar away"
    );
}

#[test]
fn an_office_file_that_cannot_be_opened_says_why() {
    assert_eq!(read("a.xlsx", b"\xD0\xCF\x11\xE0 and so on"), Err(Unreadable::LockedOrOld));
    assert_eq!(read("a.docx", archive(&[("other.txt", "hi")])), Err(Unreadable::Damaged));
    assert_eq!(read("a.xlsx", "name,price"), Err(Unreadable::Damaged));

    let megabyte = archive(&[("padding", &" ".repeat(1 << 20))]);
    let mut source = zip::ZipArchive::new(std::io::Cursor::new(megabyte)).unwrap();
    let mut swollen = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for copy in 0..201 {
        swollen.raw_copy_file_rename(source.by_index(0).unwrap(), format!("padding{copy}")).unwrap();
    }
    assert_eq!(read("a.docx", swollen.finish().unwrap().into_inner()), Err(Unreadable::TooDemanding));
}

#[test]
fn a_page_becomes_its_article_in_markdown() {
    let prose = "The tide came in, and the boats rose with it. ".repeat(20);
    let page = format!(
        "<title>Tides</title><nav><a href=/>Menu</a></nav><article><p>{prose}<p>See <a href=../table>the table</a>.\
         <script>track()</script></article>"
    );
    let text = read("text/html; charset=utf-8", page).unwrap();
    assert_has(&text, &["# Tides", "The tide came in", "[the table](https://example.org/table)"]);
    assert_lacks(&text, &["Menu", "track()"]);
}

#[test]
fn an_image_is_made_upright_small_and_opaque() {
    let prepared = |file: &[u8]| image::load_from_memory(&parse(json!("image"), file).unwrap()).unwrap();
    assert_eq!(prepared(&picture(3136, 20, ImageFormat::Png)).dimensions(), (1568, 10));

    let mut sideways = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut sideways);
    // One tag, orientation 6: a quarter turn clockwise.
    encoder.set_exif_metadata(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".into()).unwrap();
    encoder.encode_image(&image::load_from_memory(&picture(64, 32, ImageFormat::Png)).unwrap()).unwrap();
    let upright = prepared(&sideways);
    assert_eq!(upright.dimensions(), (32, 64));
    assert!(upright.get_pixel(16, 4)[0] > 200, "what was on the left is on top");

    let mut clear = std::io::Cursor::new(Vec::new());
    RgbaImage::new(8, 8).write_to(&mut clear, ImageFormat::WebP).unwrap();
    assert!(prepared(clear.get_ref()).get_pixel(4, 4)[0] > 250);

    assert_eq!(parse(json!("image"), b"no image"), Err(Unreadable::NotAnImage));
    assert_eq!(parse(json!("image"), &png()[..60]), Err(Unreadable::Damaged));
}

#[test]
fn a_doubtful_table_is_left_as_it_is() {
    for file in [
        "Ana, \"Paris, FR\", 3",
        "Preis\n1,50\n2,75",
        "name,note\nAna,\"open\nBen,fine\nCy,fine",
        "name;note\nAna;\"open\nBen;\"fine\"",
    ] {
        assert_eq!(read("a.csv", file).unwrap(), file);
    }
    assert_eq!(read("a.csv", "a;\"b\n\"\"c\"\"\"\n1;2").unwrap(), "a,\"b\n\"\"c\"\"\"\n1,2");
}

#[tokio::test]
async fn one_profiles_files_leave_a_parser_for_the_others() {
    use futures_util::FutureExt;
    let (busy, other) = (Queue::of("busy".as_ref()), Queue::of("other".as_ref()));
    let _parsing = busy.place().await;
    let after_a_reload = Queue::of("busy".as_ref());
    let mut waiting: Vec<_> = (0..11).map(|_| Box::pin(after_a_reload.place())).collect();
    assert!(waiting.iter_mut().all(|place| place.now_or_never().is_none()));
    assert!(other.place().now_or_never().is_some());
}
