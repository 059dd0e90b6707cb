// Free text in a candidate: top terms, a dendrogram and, for those who may see rows, sample texts.

import { may, view } from "./api.js";
import { fill, h, problem } from "./dom.js";

const LINE = 30;
const WIDTH = 120;

const section = (title, ...content) => h("section.part", h("h3.eyebrow", title), content);
const pair = (side) => h(".pair", ["a", "b"].map((end) => h(`.${end}`, side(end))));

let latest = {}; // the queue draws a card again whenever a verdict is saved

export function texts(card) {
  if (!card.has_text) return null;
  if (latest.id === card.id) return latest.box;
  const box = h(".texts");
  latest = { id: card.id, box };
  const query = { source_a: card.a.key[0], variable_a: card.a.key[1], source_b: card.b.key[0], variable_b: card.b.key[1] };
  Promise.all([view("texts", query), may("export") && view("samples", query)]).then(
    ([found, cells]) => fill(box, terms(found.terms), found.dendrogram && dendrogram(found.dendrogram, card), cells && samples(cells)),
    (error) => {
      latest = {};
      fill(box, section("Text", problem(error)));
    },
  );
  return box;
}

function terms(top) {
  const shared = (term) => top.a?.includes(term) && top.b?.includes(term);
  const listed = (own) => (own.length ? h("p.terms", own.map((term) => h(shared(term) ? "span.chip.accepted" : "span.chip", term))) : h("p.quiet", "No term is common enough to show."));
  return section("Top terms", pair((end) => top[end] && listed(top[end])));
}

const samples = (cells) => section("Sample texts", pair((end) => cells[end]?.map((text) => h("blockquote", text))));

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const entry of Object.entries(attributes)) element.setAttribute(...entry);
  element.append(...children);
  return element;
}

function dendrogram(root, card) {
  const leaves = [];
  const strokes = [];
  const place = (node) => {
    if (!node.parts) return [WIDTH, (leaves.push(node) - 0.5) * LINE];
    const [[x1, y1], [x2, y2]] = node.parts.map(place);
    const x = 1 + (WIDTH - 8) * (1 - node.height);
    strokes.push(`M${x1} ${y1}H${x}V${y2}H${x2}`);
    return [x, (y1 + y2) / 2];
  };
  place(root);
  const size = { width: WIDTH, height: leaves.length * LINE, role: "img", "aria-label": `Dendrogram of ${leaves.length} clusters` };
  const counts = (leaf) => Object.entries(leaf.counts).map(([end, n]) => h(`span.tally.${end}`, { title: card[end].key.join(": ") }, n ?? "hidden"));
  const line = (leaf) => h("li", counts(leaf), leaf.terms.length ? h("span", leaf.terms.join(", ")) : h("span.quiet", "no common terms"));
  return section(
    "Clusters of the texts",
    h(".dendrogram", svg("svg", size, svg("path", { d: strokes.join("") })), h("ul", leaves.map(line))),
    h("p.quiet.fine", "Each line counts the sampled texts of either side. Fields that say the same things share clusters."),
  );
}
