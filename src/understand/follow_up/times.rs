//! The last command at another time: "make that twenty", "no, tomorrow", "just for ten minutes".

use super::{FollowUp, Tone};
use crate::home::Action;
use crate::language::{CUES, Quantity, text::listed};
use crate::understand::draft::Draft;
use crate::understand::mentions::{Item, Mark};
use crate::understand::timing::{self, Timed, Timing};

impl FollowUp<'_> {
    pub(super) fn retimed(self, timed: &Timed, items: &[Item], tone: Tone) -> Option<Vec<Draft>> {
        if !self.setting.acts || self.only_asked() || !self.last.is_fresh {
            return None;
        }
        // "And at 9" is another time, and a bare "five" can only be a better one.
        let adds = tone.extends && items.len() > 1;
        let undo = |only_timers| self.undo(only_timers).filter(|_| !adds);
        let is_switching =
            |it: &Draft| matches!(it.entry(self.skills).action(), Action::TurnOn | Action::TurnOff);
        let own = timed.commands.first()?.timing(self.skills);
        if let Some(Timing::After(_)) = own.or(timed.start).or(timed.end)
            && let Some(extension) = self.extension(items)
        {
            return Some(vec![extension]);
        }
        let mut new = timed.clone();
        let period = timing::period_of(items).filter(|_| timed.commands.iter().all(is_switching));
        let undo = match (own, timed.start, timed.end) {
            (Some(old), ..) => {
                let is_reminder = new.commands[0].entry(self.skills).action() == Action::Remind;
                let time = revised(old, items)
                    .filter(|it| is_reminder || matches!(it, Timing::After(_)))?;
                new.commands[0].set_timing(time, self.skills);
                undo(true)
            }
            (_, start, end) if period.is_some() => {
                new.end = period;
                start.or(end).and(self.undo(true))
            }
            (_, Some(old), _) => {
                let (time, names) = timing::trailing(items, |it| revised(old, it))?;
                new.start = Some(time);
                if !names.is_empty() {
                    let is_tied =
                        (tone.corrects || tone.extends) && items[names.len()].mark == Mark::Word;
                    new.commands =
                        vec![self.retargeted(&timed.commands[0], names).filter(|_| is_tied)?];
                }
                undo(true)
            }
            (_, None, Some(old)) if timed.commands.iter().all(is_switching) => {
                new.end = Some(revised(old, items)?);
                self.undo(true)
            }
            (_, None, None) if tone.corrects || tone.extends => {
                let when = || timing::when_of(items).map(Timing::At);
                new.start = Some(timing::delay_of(items).map(Timing::After).or_else(when)?);
                undo(false)
            }
            _ => return None,
        };
        // What has been done already is not done again for the sake of its end.
        let is_done = new.start.is_none() && own.is_none();
        let drafts =
            new.drafts(self.skills)?.into_iter().map(|it| Draft { has_begun: is_done, ..it });
        Some(undo.into_iter().chain(drafts).collect())
    }

    /// "Five more minutes" adds to what is left, where "five minutes" would take its place.
    fn extension(self, items: &[Item]) -> Option<Draft> {
        let mut words = items.iter().flat_map(|item| item.word.text.split(' '));
        let rest = items.iter().filter(|it| !it.is(CUES.additions) && !it.is(CUES.period_leads));
        let [Item { mark: Mark::Quantity(Quantity::Duration(duration)), .. }] =
            Vec::from_iter(rest)[..]
        else {
            return None;
        };
        let mut draft = Draft::for_action(&Action::IncreaseTimer, self.skills)?;
        draft.set_timing(Timing::After(*duration), self.skills);
        words.any(|word| listed(CUES.additions, word)).then_some(draft)
    }
}

/// The time that the items give in place of an old one, if they give nothing else.
fn revised(old: Timing, items: &[Item]) -> Option<Timing> {
    let bare =
        &items[items.iter().take_while(|it| it.is(CUES.to) || it.is(CUES.period_leads)).count()..];
    let amount = match (bare, old) {
        ([Item { mark: Mark::Quantity(Quantity::Duration(duration)), .. }], Timing::After(_)) => {
            Some(*duration)
        }
        (
            [Item { mark: Mark::Quantity(Quantity::Number(number, None)), .. }],
            Timing::After(old),
        ) => Some(old.with_amount(*number)),
        _ => timing::delay_of(items),
    };
    let when = || match old {
        Timing::At(old) => timing::hour_of(items).map(|new| old.revised(new)),
        Timing::After(_) => timing::when_of(items),
    };
    amount.map(Timing::After).or_else(|| when().map(Timing::At))
}
