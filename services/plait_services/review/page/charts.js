// Small plots from plain elements. The server has already hidden small counts and extremes.

import { figure, h } from "./dom.js";

export const STATUSES = {
  approved: "Approved by a person",
  accepted: "Accepted by Plait",
  proposed: "Proposed",
  unruled: "Needs rules",
  single: "Stands alone",
};

const percent = (share) => `${100 * share}%`;

export const chip = (status) => h(`span.chip.${status}`, STATUSES[status]);
export const swatches = (entries) => h("ul.legend", entries.map(([style, label]) => h("li", h(`i.${style}`), label)));
export const statusLegend = () => swatches(Object.entries(STATUSES));

/** One tick for each source of the project, filled where `places` has it. */
export function strip(sources, places, label) {
  const held = new Set(places);
  return h(".strip", { role: "img", "aria-label": label }, sources.map((name, place) => h(held.has(place) ? "i.on" : "i", { title: name })));
}

/** Parts of a whole, each as style, share and description. */
export function stack(parts) {
  const drawn = parts.filter(([, share]) => share > 0);
  return h(
    ".stack",
    { role: "img", "aria-label": drawn.map(([, , title]) => title).join(", ") },
    drawn.map(([style, share, title, text]) => h(`i.${style}`, { title, style: { width: percent(share) } }, text)),
  );
}

/** The ends of an axis that holds all these lists of percentiles. */
export const axisFor = (lists) => [Math.min(...lists.flat()), Math.max(...lists.flat())];
export const axis = ([low, high], unit) => h(".axis", h("span", figure(low)), h("span", unit), h("span", figure(high)));
export const quartiles = ([, q1, median, q3]) => `median ${figure(median)} (${figure(q1)} to ${figure(q3)})`;

export function box(percentiles, [low, high]) {
  const [p5, q1, median, q3, p95] = percentiles.map((value) => (high > low ? (value - low) / (high - low) : 0.5));
  const part = (style, from, to) => h(`i.${style}`, { style: { left: percent(from), width: percent(to - from) } });
  const title = `${quartiles(percentiles)}; 5th to 95th percentile ${figure(percentiles[0])} to ${figure(percentiles[4])}`;
  return h(".boxplot", { role: "img", "aria-label": title, title }, part("whisker", p5, p95), part("box", q1, q3), part("median", median, median));
}

/** A bar to the right of the middle for a positive weight, and to the left for a negative one. */
export function weight(value, most) {
  const width = Math.min(Math.abs(value) / most, 1) / 2;
  return h(".weight", h(value < 0 ? "i.against" : "i.for", { style: { left: percent(value < 0 ? 0.5 - width : 0.5), width: percent(width) } }));
}
