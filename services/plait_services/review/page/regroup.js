// Approve, rename, split, merge and add. Each is some rows of a sheet, recorded at once and taken back at once.

import { view } from "./api.js";
import { alertBar, check, count, dialog, field, fill, h, keyed, loading, problem, toast } from "./dom.js";
import * as outbox from "./outbox.js";
import { searching } from "./search.js";

const OFFERED = 60;

/** Records the rows, shows the screen afresh and offers to undo. */
export async function commit(rows, revision, done, reload) {
  const recorded = outbox.record(rows, revision);
  const { decided } = await recorded;
  const [address, undo] = [location.hash, () => outbox.undo(recorded)];
  const taken = () => (toast("Taken back."), location.hash === address && reload());
  const refused = (error) => alertBar("Not taken back.", error.message);
  if (decided) toast(done, keyed("z", "Undo", () => undo().then(taken, refused), "button.small"));
  else toast("That changes nothing.");
  reload();
}

export function regrouping(concept, reload) {
  const members = concept.timeline.flatMap((run) => run.keys.map((key) => ({ key, label: run.label, status: run.status })));
  const record = (rows, done) => commit(rows.map((row) => ({ ...row, comment: done })), concept.revision, done, reload);
  const sheet = (verdict) => members.map((member) => ({ concept: concept.name, source: member.key[0], variable: member.key[1], verdict: verdict(member) }));
  const describe = ([source, name], label) => [h("code", name), " ", label, " ", h("span.quiet", source)];

  function approve() {
    const text = `You confirm that all ${members.length} variables mean the same thing. They are stacked once each code has a rule.`;
    dialog(`Approve ${concept.name}?`, h("p", text), "Approve", () => record(sheet(() => "same"), `Approved all of ${concept.name}.`)).focus();
  }

  function rename() {
    const name = h("input", { value: concept.name, required: true });
    const hint = h("p.quiet", "This is the column's name in the export. Formulas in plait.yaml must follow it.");
    dialog("Rename the concept", [field("Name", name), hint], "Rename", () => record([{ concept: concept.name, new_name: name.value }], `Renamed ${concept.name}.`));
    name.select();
  }

  function split() {
    const boxes = new Map(members.map(({ key }) => [key, h("input", { type: "checkbox" })]));
    const run = ({ keys, name, label, span }) => {
      const onchange = ({ target }) => keys.forEach((key) => (boxes.get(key).checked = target.checked));
      if (keys.length === 1) return check(describe(keys[0], label), boxes.get(keys[0]));
      return [check(describe([span, name], label), h("input", { type: "checkbox", onchange })), h(".nested", keys.map((key) => check(key[0], boxes.get(key))))];
    };
    const body = [h("p.quiet", "The variables that you tick are marked as different from all the others."), h(".scroll", concept.timeline.map(run))];
    dialog(`Split ${concept.name}`, body, "Split off", () => {
      const leaving = members.filter(({ key }) => boxes.get(key).checked).length;
      if (!leaving || leaving === members.length) throw new Error("Tick some of the variables, but not all.");
      return record(sheet(({ key }) => (boxes.get(key).checked ? "different" : "")), `Split ${count(leaving, "variable")} off ${concept.name}.`);
    });
  }

  /** `options` gives what another concept offers to choose from, each as its label and its rows. */
  async function choose(title, hint, label, options, done) {
    let chosen;
    const input = h("input.search", { type: "search", placeholder: "Search by name or meaning", "aria-label": "Search", value: concept.label });
    const list = h(".scroll.tall", loading("Loading…"));
    dialog(title, [h("p.quiet", hint), input, list], label, () => {
      if (!chosen) throw new Error("Choose one from the list.");
      return record(chosen.rows(), done);
    });
    input.select();
    const grid = await view("concepts").catch((error) => void fill(list, problem(error)));
    if (!grid) return;
    searching(input, grid, (concepts, note, keepChoice) => {
      if (!keepChoice) chosen = null;
      const offered = concepts.filter((other) => other.name !== concept.name).slice(0, OFFERED).flatMap((other) => options(other, grid)).slice(0, 4 * OFFERED);
      const hadFocus = list.contains(document.activeElement);
      const radio = (option) => h("input", { type: "radio", name: "choice", checked: option.id === chosen?.id, onchange: () => (chosen = option) });
      fill(list, offered.map((option) => check(option.label, radio(option))), h("p.quiet", note || (!offered.length && "Nothing fits these words.")));
      if (hadFocus) list.querySelector(":checked, input")?.focus();
    });
  }

  const same = (key) => outbox.pairRow(concept.key, key, "same");
  // Plait's own links may not hold in a group that it would not have made, so each one is confirmed.
  const confirmed = () => members.filter(({ key, status }) => status === "accepted" && key.join() !== concept.key.join()).map(({ key }) => same(key));
  const keyOf = (cell, grid) => [grid.sources[cell[0]], cell[2]];

  function merge() {
    const options = (other, grid) => {
      const joining = () => [other.key, ...other.cells.filter(([, status]) => status === "accepted").map((cell) => keyOf(cell, grid))];
      const label = describe([count(other.cells.length, "variable"), other.name], other.label);
      return [{ id: other.name, label, rows: () => [...confirmed(), ...joining().map(same)] }];
    };
    choose(`Merge into ${concept.name}`, "You approve the variables of both as the same. Links that are only proposed stay proposed.", "Merge", options, `Merged into ${concept.name}.`);
  }

  function add() {
    const covered = new Set(concept.timeline.flatMap((run) => run.places));
    const lacking = ([place]) => !covered.has(place) || covered.size === concept.sources.length;
    const options = (other, grid) =>
      other.cells.filter(lacking).map((cell) => {
        const key = keyOf(cell, grid);
        const parted = () => other.cells.filter((each) => each !== cell).map((each) => outbox.pairRow(keyOf(each, grid), key, "different"));
        const label = [describe(key, grid.labels[cell[3]]), other.cells.length > 1 && h("span.quiet", `, now in ${other.name}`)];
        return { id: key.join(), label, rows: () => [...parted(), ...confirmed(), same(key)] };
      });
    choose(`Add a variable to ${concept.name}`, "It leaves its present concept, and you approve it as the same as the variables here.", "Add", options, `Added to ${concept.name}.`);
  }

  return { approve, rename, split, merge, add };
}
