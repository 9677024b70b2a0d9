//! Conversations to tokens, through the model's own Jinja template.

use super::{Model, Token, sys};
use anyhow::{Context as _, Result};
use minijinja::{Environment, Error, ErrorKind, Value, context, syntax::SyntaxConfig};
use std::rc::Rc;

/// The template sees a message as this character, its number and this character again. It never
/// sees the text, so it can neither run it nor turn it into control tokens.
const MARK: char = '\u{f8ff}';

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

pub type Message = (Role, String);

/// What stands before and after a thought.
pub struct ThoughtMarks {
    pub opening: Vec<Token>,
    pub closing: Vec<Token>,
}

impl ThoughtMarks {
    /// How a model that was taught to think ends a thought.
    pub const END: &str = "</think>";
}

pub struct Chat {
    model: Rc<Model>,
    jinja: Environment<'static>,
}

impl Chat {
    pub fn new(model: &Rc<Model>) -> Result<Self> {
        let template = model.chat_template().context("it has no chat template")?;
        let spelt = |token: Option<Token>| token.map(|token| model.vocab().spelling(token));
        let (bos, eos) = (spelt(model.vocab().bos()), spelt(model.vocab().eos()));
        let jinja = environment(&template, &bos.unwrap_or_default(), &eos.unwrap_or_default())?;
        Ok(Self { model: model.clone(), jinja })
    }

    /// The conversation, then the start of the assistant's turn, which begins with `opening`.
    pub fn prompt(&self, messages: &[Message], think: bool, opening: &str) -> Result<Vec<Token>> {
        let vocab = self.model.vocab();
        let roles: Vec<_> = messages.iter().map(|message| message.0).collect();
        let layout = layout(&self.jinja, &roles, think)?;
        let (mut tokens, mut text) = (Vec::new(), String::new());
        for (index, mut part) in layout.split(MARK).enumerate() {
            if index % 2 == 1 {
                let message = part.parse().ok().and_then(|number: usize| messages.get(number));
                text += &message.context("the chat template garbles its messages")?.1;
                continue;
            }
            for token in vocab.tokenize(part, false, true) {
                let split = vocab.is_markup(token).then(|| part.split_once(&vocab.spelling(token)));
                if let Some((before, after)) = split.flatten() {
                    tokens.extend(vocab.text(&(std::mem::take(&mut text) + before)));
                    tokens.push(token);
                    let strips = vocab.has(token, sys::LLAMA_TOKEN_ATTR_RSTRIP);
                    part = if strips { after.trim_start() } else { after };
                }
            }
            text += part;
        }
        tokens.extend(vocab.text(&(text + opening)));
        if let Some(bos) =
            vocab.bos().filter(|bos| vocab.wants_bos() && tokens.first() != Some(bos))
        {
            tokens.insert(0, bos);
        }
        Ok(tokens)
    }

    pub fn thought_marks(&self) -> Result<ThoughtMarks> {
        let [opening, closing] =
            thought_marks(&self.jinja)?.map(|mark| self.model.vocab().tokenize(mark, false, true));
        Ok(ThoughtMarks { opening, closing })
    }
}

/// A model whose template knows no thoughts is led into one by plain words.
fn thought_marks(jinja: &Environment) -> Result<[&'static str; 2]> {
    let [on, off] = [true, false].map(|think| layout(jinja, &[Role::User], think));
    Ok(match (on?.contains("<think>"), off?.contains("<think>")) {
        (true, _) => ["", "\n</think>\n\n"],
        (false, true) => ["<think>\n", "\n</think>\n\n"],
        (false, false) => ["Let me think step by step. First,", "\n\nAnswer:\n"],
    })
}

/// Jinja as Hugging Face's `transformers` sets it up.
fn environment(template: &str, bos: &str, eos: &str) -> Result<Environment<'static>> {
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |message: String| {
        Err::<Value, _>(Error::new(ErrorKind::InvalidOperation, message))
    });
    // A box may not know the date, and a prompt that changed daily could not be kept.
    jinja.add_function("strftime_now", |_: String| "");
    jinja.add_global("bos_token", bos);
    jinja.add_global("eos_token", eos);
    // These tags mark text for training, and mean nothing here.
    let template = template.replace("endgeneration ", "endif ");
    let template = template.replace("{% generation ", "{% if true ");
    let template = template.replace("{%- generation ", "{%- if true ");
    jinja.add_template_owned("chat", template).context("its chat template is not valid Jinja")?;
    Ok(jinja)
}

/// The prompt with a mark in place of each message.
fn layout(jinja: &Environment, roles: &[Role], think: bool) -> Result<String> {
    let render = |turns: &[Message]| {
        let messages = turns.iter().map(|(role, content)| {
            context!(role => format!("{role:?}").to_lowercase(), content => content.as_str())
        });
        jinja.get_template("chat")?.render(context!(
            messages => messages.collect::<Value>(),
            add_generation_prompt => true,
            enable_thinking => think,
        ))
    };
    let mut turns: Vec<_> =
        roles.iter().enumerate().map(|(n, role)| (*role, format!("{MARK}{n}{MARK}"))).collect();
    let mut layout = render(&turns);
    // Some templates refuse or drop a system message. It then leads the user's first one.
    if let [(Role::System, system), (_, first), ..] = &mut turns[..]
        && !layout.as_ref().is_ok_and(|text| text.contains(system.as_str()))
    {
        *first = format!("{system}\n\n{first}");
        layout = render(&turns[1..]);
    }
    layout.context("the model's chat template failed")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(template: &str, roles: &[Role], think: bool) -> String {
        let jinja = environment(template, "<s>", "</s>").unwrap();
        layout(&jinja, roles, think).unwrap().replace(MARK, "@")
    }

    #[test]
    fn thinking_is_off_unless_asked_for() {
        let template = "{{ bos_token }}{{ messages[0].content.strip() }}\
            {% if enable_thinking is false %}<off>{% endif %}";
        assert_eq!(rendered(template, &[Role::User], false), "<s>@0@<off>");
        assert_eq!(rendered(template, &[Role::User], true), "<s>@0@");
    }

    #[test]
    fn a_thought_is_opened_only_where_the_template_leaves_that_to_the_model() {
        let marks =
            |template: &str| thought_marks(&environment(template, "", "").unwrap()).unwrap();
        let off = "{% if not enable_thinking %}<think></think>";
        assert_eq!(marks(&format!("{off}{{% else %}}<think>{{% endif %}}"))[0], "");
        assert_eq!(marks(&format!("{off}{{% endif %}}"))[0], "<think>\n");
        assert!(!marks("{{ messages[0].content }}").concat().contains("think>"));
    }

    #[test]
    #[ignore = "needs MiniCPM5's template, named by PIWIT_TEMPLATE; see docs/models.md"]
    fn minicpm5_gets_the_prompt_that_its_template_gives() {
        let template = std::fs::read_to_string(std::env::var("PIWIT_TEMPLATE").unwrap()).unwrap();
        let roles = [Role::System, Role::User, Role::Assistant, Role::User];
        let turns = "<s><|im_start|>system\n@0@<|im_end|>\n<|im_start|>user\n@1@<|im_end|>\n\
            <|im_start|>assistant\n@2@<|im_end|>\n<|im_start|>user\n@3@<|im_end|>\n<|im_start|>assistant\n";
        assert_eq!(rendered(&template, &roles, false), format!("{turns}<think>\n\n</think>\n\n"));
        assert_eq!(rendered(&template, &roles, true), format!("{turns}<think>\n"));
    }

    #[test]
    fn a_refused_system_message_leads_the_first_turn() {
        let template = "{% for m in messages %}{% if m.role == 'system' %}\
            {{ raise_exception('no') }}{% endif %}[{{ m.role }}:{{ m.content }}]{% endfor %}";
        assert_eq!(rendered(template, &[Role::System, Role::User], false), "[user:@0@\n\n@1@]");
    }
}
