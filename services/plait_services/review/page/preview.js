// A concept's harmonized distribution in each source, with the breaks between them flagged.

import { axis, axisFor, box, stack, swatches } from "./charts.js";
import { figure, h } from "./dom.js";

export function preview({ legend, series, unit }) {
  const names = legend.map(({ code, label }) => `${code} ${label === code ? "" : label}`.trim());
  const lists = series.map(({ plot }) => plot?.percentiles ?? []);
  const ends = axisFor(lists);
  const note = ({ check, detail }) => h("p.note.fine", h("strong", `${check[0].toUpperCase()}${check.slice(1)}: `), detail);
  // A run of sources with one finding says it once, at its end.
  const flags = (own, at) => own.flags.filter(({ detail }) => !series[at + 1]?.flags.some((next) => next.detail === detail)).map(note);

  function drawn({ plot, flags: flagged }) {
    if (plot?.percentiles.length) return box(plot.percentiles, ends);
    if (plot?.percents.some(Boolean)) return stack(plot.percents.map((share, at) => [`c${at}`, share / 100, `${names[at]}: ${share}%`, share >= 12 && `${share}%`]));
    return h("span.quiet.fine", flagged.some(({ check }) => check === "open rule") ? "Waits for a rule" : "Nothing to show");
  }

  const row = (own, at) =>
    h(
      "li",
      h(
        `.series${own.status === "proposed" ? ".tentative" : ""}`,
        h("span", { title: own.key.join(" ") }, own.key[0]),
        own.has_rows ? drawn(own) : h("span.quiet.fine", "Codebook only"),
        h("span.number", own.plot?.percentiles.length > 0 && figure(own.plot.percentiles[2])),
        h("span.number.quiet", own.plot && (own.plot.valid === null ? "hidden" : `${own.plot.valid}%`)),
      ),
      flags(own, at),
    );
  const amounts = lists.flat().length > 0;
  return h(
    amounts ? ".amounts" : "div",
    swatches(names.map((name, at) => [`c${at}`, name])),
    h(".series.fine.quiet", h("span", "Source"), amounts ? axis(ends, unit) : h("span"), h("span.number", amounts && "Median"), h("span.number", "Valid")),
    h("ul", series.map(row)),
    h("p.quiet.fine", "Small counts are hidden.", series.some(({ status }) => status === "proposed") && " A source in italics is only proposed, and keeps its own column until you approve it."),
  );
}
