// The owner says what some words were meant to do.

import { button, call, make, post, report, tell } from "./common.js";
import { closeSheet, control, input, openSheet, select, sheetNote, text } from "./sheet.js";

export async function teach(said, done) {
  const { meanings = [] } = await call("GET", "meanings");
  async function save(meant) {
    tell(sheetNote, "Checking it…");
    if (!report(sheetNote, await post("taught", { said, meant }), "")) return;
    closeSheet();
    done(meant ? `From now on, that means “${meant}”.` : "From now on, that does nothing.");
  }
  openSheet(
    "Teach",
    [
      make("p", {}, `What should “${said}” do?`),
      select("choice", "Pick one", "", Object.fromEntries([["", "…"], ...meanings.map((it) => [it, it])])),
      input("meant", "Or say it in other words", "", { required: true, maxLength: 500 }),
    ],
    ["Teach", () => save(text("meant"))],
    button("It should do nothing", () => save(null)),
  );
  control("choice").onchange = () => {
    control("meant").value = text("choice");
  };
}
