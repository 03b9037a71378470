//! Context lengths and prices of well-known models, from `data/models.tsv`.

use crate::config::{Dollars, Price};

const TABLE: &str = include_str!("../../data/models.tsv");

#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    pub context: Option<u32>,
    pub max_output: Option<u32>,
    pub price: Option<Price>,
    traits: &'static str,
}

impl Facts {
    /// A reseller's or cloud's model is also found under its maker's name for it.
    pub fn of(provider: &str, model: &str) -> Self {
        let rows = || TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'));
        let named = |wanted: &str, row: &str| {
            let same = |(a, b): (u8, u8)| a.eq_ignore_ascii_case(&b) || (a, b) == (b'.', b'-');
            row.split('\t')
                .next()
                .is_some_and(|name| name.len() == wanted.len() && wanted.bytes().zip(name.bytes()).all(same))
        };
        let bare = model.rsplit('/').next().unwrap_or(model);
        let resold = || rows().find(|(_, row)| matches!(provider, "openrouter" | "azure") && named(bare, row));
        let found = rows().find(|(vendor, row)| *vendor == provider && named(model, row)).or_else(resold);
        found.and_then(|(_, row)| Self::parse(row)).unwrap_or_default()
    }

    /// The provider of a model whose name alone is given.
    pub fn maker_of(model: &str) -> Option<&'static str> {
        let mut rows = TABLE.lines().filter_map(|line| line.split_once('\t'));
        rows.find(|(_, row)| row.split('\t').next() == Some(model)).map(|(vendor, _)| vendor)
    }

    fn parse(row: &'static str) -> Option<Self> {
        let [_, context, max_output, input, output, cached_input, cache_write, traits] =
            row.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let dollars = |cell: &str| cell.parse::<Dollars>().ok();
        let price = dollars(input).zip(dollars(output)).map(|(input, output)| Price {
            input,
            output,
            cached_input: dollars(cached_input),
            cache_write: dollars(cache_write),
        });
        Some(Self { context: context.parse().ok(), max_output: max_output.parse().ok(), price, traits })
    }

    /// `vision`, `reasoning` or `adaptive_thinking`. None for a model that the catalogue lacks.
    pub fn has(&self, wanted: &str) -> Option<bool> {
        self.context.map(|_| self.traits.split(',').any(|found| found == wanted))
    }
}
