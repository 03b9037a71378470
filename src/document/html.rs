//! A web page as Markdown, without its menus and adverts.

use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};

use super::{Unreadable, damaged};

pub fn read(html: &str, base: Option<&str>) -> Result<String, Unreadable> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let unseen = vec!["head", "script", "style", "svg", "template"];
    let converter = HtmlToMarkdown::builder().options(options).skip_tags(unseen).build();
    match Readability::new(html, base, None).and_then(|mut page| page.parse()) {
        Ok(article) => {
            let heading = if article.title.is_empty() { String::new() } else { format!("# {}\n\n", article.title) };
            Ok(heading + &converter.convert(&*article.content).map_err(damaged)?)
        }
        // Not every page has an article.
        Err(_) => converter.convert(html).map_err(damaged),
    }
}
