//! Tools that come with a request. They are only parsed, and have nothing to do with the box's own devices and intents.

use super::catalogue::Catalogue;
use super::learn::{Recogniser, Scope};
use super::propose::FOR_GUESTS;
use super::read::names::HomeIndex;
use super::turn::Understood;
use super::{Dialogue, Parsed, Parser, Referral, Said, Setting};
use crate::base::files::Source;
use crate::engine::Pace;
use anyhow::Result;
use std::sync::Arc;

pub struct Tools {
    recogniser: Recogniser,
    /// A session goes on only with the same tools.
    revision: u64,
}

impl Tools {
    pub fn read(json: String) -> Result<Self> {
        let revision = u64::from(crc32fast::hash(json.as_bytes())) << 32;
        let mut catalogue = Catalogue::of_tools(&Source { name: "`tools`".into(), text: json })?;
        for spec in catalogue.specs.iter_mut().map(Arc::make_mut) {
            (spec.topic, spec.payload, spec.is_guest) = (None, None, true);
        }
        Ok(Self { recogniser: Recogniser::new(catalogue, Scope::Own), revision })
    }
}

impl Parser {
    pub fn parse_with(
        &mut self,
        tools: &Tools,
        said: &Said,
        dialogue: &mut Dialogue,
        pace: &mut Pace,
    ) -> Result<Parsed> {
        self.has_guests = true;
        let (home, recognisers) = (&HomeIndex::default(), std::slice::from_ref(&tools.recogniser));
        let setting = Setting { home, recognisers, acts: false, ..self.setting(said) };
        dialogue.begin(tools.revision, setting);
        let setting = Setting { memory: &dialogue.memory, ..setting };
        let request = self.read(setting, pace)?;
        let Understood { decision, readings, .. } = self.understand(&FOR_GUESTS, &request, pace)?;
        let (verdict, tokens) = (self.verdict(&decision, setting, pace)?, request.tokens);
        dialogue.remember(decision, &verdict, &tokens);
        Ok(Parsed {
            verdict,
            candidates: readings,
            referral: Referral::No,
            aside: None,
            asks: false,
        })
    }
}
