// Accepts every candidate above a probability, after showing which those are.

import { view } from "./api.js";
import { check, count, dialog, field, fill, h, problem, settled } from "./dom.js";
import * as outbox from "./outbox.js";

const LISTED = 300;

export function acceptInBulk(then) {
  let found;
  const load = settled(150, async (isStale) => {
    try {
      await outbox.drained();
      const reply = await view("above", { probability: least.value / 100, cautioned: cautioned.checked });
      if (!isStale()) draw((found = reply));
    } catch (error) {
      if (!isStale()) fill(list, problem(error));
    }
  });
  const oninput = () => {
    go.disabled = true;
    if (least.validity.valid) load();
  };
  const least = h("input", { type: "number", min: 50, max: 100, value: 90, required: true, oninput });
  const cautioned = h("input", { type: "checkbox", oninput });
  const list = h(".scroll.tall", h("p.quiet", "Counting…"));

  function draw({ candidates, held }) {
    const end = ({ key, label }) => h("td", h("code", key[1]), " ", label, " ", h("span.quiet", key[0]));
    const row = ({ a, b, probability, caution }) => h("tr", { title: caution }, h("td.number", `${Math.floor(100 * probability)}%`), end(a), end(b));
    fill(go, `Accept ${count(candidates.length, "candidate")}`).disabled = !candidates.length;
    fill(
      list,
      held > 0 && h("p.note", `${count(held, "candidate")} left out, because the coding needs a look.`),
      candidates.length > LISTED && h("p.quiet", `These are the ${LISTED} least likely.`),
      candidates.length ? h("table", candidates.slice(-LISTED).reverse().map(row)) : h("p.quiet", "Nothing to accept at this probability."),
    );
  }

  const controls = h(".actions", field("At least this likely (%)", least), check("Also where the coding needs a look", cautioned));
  const go = dialog("Accept in bulk", [controls, list], "Accept", async () => {
    const comment = `accepted in bulk, at ${least.value}% or more`;
    const recorded = outbox.record(found.candidates.map(({ a, b }) => outbox.pairRow(a.key, b.key, "same", comment)), found.revision);
    then(recorded, await recorded);
  });
  oninput();
}
