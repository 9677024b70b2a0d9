// Citations: a document's page as a picture, and its text, with the quote marked in both.

import { $, call, make, openDialog } from "./common.js";

// What a note or a correction has in place of a document's name.
const NO_FILE = { "(notes)": "From your notes", "(corrections)": "Your correction" };

export const place = ({ doc, page, heading }) => [doc, page && `page ${page}`, heading].filter(Boolean).join(", ");
const hasPicture = ({ doc, page }) => page && /\.pdf$/i.test(doc);
export const original = ({ doc, page }) => `document?${new URLSearchParams({ name: doc })}${page ? `#page=${page}` : ""}`;

// Nothing, if the page can't be drawn.
async function picture(source) {
  const reply = await call("POST", "picture", { name: source.doc, page: source.page, heading: source.heading ?? "" }, source.quote);
  if (reply.error) return "";
  function mark([left, top, width, height]) {
    const span = make("span", {});
    for (const [side, share] of Object.entries({ left, top, width, height })) span.style[side] = `${share * 100}%`;
    return span;
  }
  const image = make("img", { src: `data:image/png;base64,${reply.png}`, alt: `Page ${source.page}` });
  await image.decode().catch(() => {});
  return make("div", { className: "page" }, image, ...reply.marks.map(mark));
}

function link(source) {
  if (NO_FILE[source.doc]) return make("small", {}, NO_FILE[source.doc]);
  const onclick = (event) => {
    event.preventDefault();
    read(source);
  };
  return make("a", { href: original(source), onclick, className: "citation" }, place(source));
}

// The links under an answer. Of the quotes from one place, the first is the best.
export const citations = (reply) => [...Map.groupBy(reply.sources, place).values()].map(([first]) => link(first));
// A passage to read where it is, with the link to its place.
export const passage = (source, parts) => make("blockquote", {}, ...parts, link(source));

function paragraphs(passages) {
  const all = [];
  let heading;
  for (const passage of passages) {
    if (passage.heading && passage.heading !== heading) all.push(make("h3", {}, passage.heading));
    heading = passage.heading;
    if (!passage.follows || all.at(-1)?.tagName !== "P") all.push(make("p", { className: passage.code ? "code" : "" }));
    all.at(-1).append(passage.cited ? make("mark", {}, passage.text) : passage.text, " ");
  }
  return all;
}

let shown;

async function read(source) {
  shown = source;
  $("reader-title").textContent = place({ ...source, heading: null });
  $("original").href = original(source);
  $("picture").replaceChildren("…");
  $("excerpt").replaceChildren();
  openDialog($("reader"));
  const text = call("POST", "excerpt", { name: source.doc, page: source.page ?? "", heading: source.heading ?? "" }, source.quote);
  const [reply, page] = await Promise.all([text, hasPicture(source) ? picture(source) : ""]);
  if (shown !== source) return;
  $("picture").replaceChildren(page);
  $("excerpt").replaceChildren(reply.error?.message ?? "", ...paragraphs(reply.passages ?? []));
  // A scan has no words to mark in its picture.
  $("reader").querySelector(".page span, mark")?.scrollIntoView({ block: "center" });
}

$("reader-close").onclick = () => $("reader").close();
