// The owner puts an answer right, with a passage or in their own words.

import { button, make, post } from "./common.js";
import { place } from "./reader.js";
import { area, control, finish, input, openSheet, text } from "./sheet.js";

const OFFERED = 8;

export async function correct(asked, reply) {
  const { sources = [] } = await post("program", { text: asked, limit: OFFERED }, { topic: "search" });
  const wrong = reply.answer ? [reply.sources[0]?.quote ?? reply.answer] : [];
  const save = (right, done) => finish(() => post("corrections", { question: text("question"), thing: "", wrong, right }), done);
  const offer = (source) => button(make("span", {}, source.quote, make("small", {}, place(source))), () => {
    control("right").value = source.quote;
    control("right").dispatchEvent(new Event("input", { bubbles: true }));
    control("right").focus();
  }, { className: "quiet choice" });
  const others = sources.filter((source) => !reply.answer?.includes(source.quote));
  openSheet({
    title: "Put it right",
    key: `correct ${asked}`,
    fields: [
      input("question", "The question, in full", asked, { required: true, maxLength: 500 }),
      area("right", "The right answer", [], { required: true, rows: 3, maxLength: 1000 }),
      others.length > 0 && make("h3", {}, "Or pick a passage"),
      ...others.map(offer),
    ],
    submit: ["Save", () => save(text("right"), "Saved. From now on, that is the answer.")],
    buttons: [wrong.length > 0 && button("It is just wrong", () => save(null, "Saved. That is no longer given as the answer."))],
  });
}
