// The owner says what some words were meant to do.

import { button, call, make, post } from "./common.js";
import { control, finish, input, openSheet, select, text } from "./sheet.js";

export async function teach(said) {
  const { meanings = [] } = await call("GET", "meanings");
  const save = (meant) => finish(() => post("taught", { said, meant }), meant ? `From now on, that means “${meant}”.` : "From now on, that does nothing.");
  openSheet({
    title: "Teach",
    key: `teach ${said}`,
    fields: [
      make("p", {}, `What should “${said}” do?`),
      select("choice", "Pick one", "", Object.fromEntries([["", "…"], ...meanings.map((it) => [it, it])])),
      input("meant", "Or say it in other words", "", { required: true, maxLength: 500 }),
    ],
    submit: ["Teach", () => save(text("meant"))],
    buttons: [button("It should do nothing", () => save(null))],
  });
  control("choice").oninput = () => {
    control("meant").value = text("choice");
  };
}
