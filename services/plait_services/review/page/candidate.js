// One candidate: two chains side by side, and why Plait thinks they match.

import { axis, axisFor, box, quartiles, strip, weight } from "./charts.js";
import { count, figure, h } from "./dom.js";
import { texts } from "./texts.js";

const EVIDENCE = {
  text: ["Wording", "Names, labels and questions"],
  levels: ["Levels", "Codes and their labels"],
  distribution: ["Values", "The distributions of the values"],
  content: ["Content", "What the texts, ids, dates or URLs hold"],
  graph: ["Graph", "Nearness in the graph of all variables"],
  position: ["Position", "What comes before and after each in its file"],
  rivals: ["Rivals", "Whether either has a better match"],
  agreement: ["Agreement", "Whether other sources link the two"],
};

const KINDS = { text: "text", date: "dates", empty: "no values" };

// Each takes the card, and returns nothing if it has nothing to show.
const SECTIONS = [levels, amounts, texts, wordings, neighbours];

export function candidate(card, sources) {
  const sides = h(".pair", side(card.a, "a", sources), side(card.b, "b", sources));
  return h("article.candidate", { "data-id": card.id }, h(".card.flush", sides, SECTIONS.map((section) => section(card))), why(card));
}

const marked = (runs) => runs.map(([text, differs]) => (differs ? h("mark", text) : text));
const chance = (probability) => `${Math.min(Math.round(100 * probability), 99)}%`;
const section = (title, ...content) => h("section.part", h("h3.eyebrow", title), content);

function side(own, end, sources) {
  const facts = [
    !own.key[0].includes(own.time) && own.time,
    own.unit,
    KINDS[own.scale],
    own.values_from !== own.key[0] && `values from ${own.values_from}`,
    own.plot && own.plot.valid !== null && `${own.plot.valid}% answered`,
  ].filter(Boolean);
  return h(
    `section.side.${end}`,
    h("p.name", h("code", own.key[1]), h("span.quiet", own.key[0]), facts.map((fact) => h("span.chip", fact))),
    h("h2", own.label.length ? marked(own.label) : h("span.quiet", "No label")),
    own.question.length > 0 && h("p.question", marked(own.question)),
    own.universe.length > 0 && h("p.quiet", "Asked of: ", marked(own.universe)),
    h(".chain", strip(sources, own.places, own.span), h("p.quiet", `${count(own.places.length, "source")}: ${own.span}`)),
  );
}

function levels(card) {
  if (!card.levels.length) return null;
  const code = ({ code, label, percent }) =>
    h(
      ".level",
      h("code", code),
      h("span", label),
      percent !== undefined && h("span.share", h("i", { style: { "--share": `${percent ?? 0}%` } }), percent === null ? "hidden" : `${percent}%`),
    );
  const line = ({ a, b, sure, missing }) => {
    const [sign, title] = !(a.length && b.length) ? ["", "On one side only"] : !card.by_meaning ? ["·", "The same code"] : sure ? ["=", "The same answer"] : ["≈", "Matched, with doubt"];
    const lone = !sign && !missing && card.levels.some((each) => each.a.length) && card.levels.some((each) => each.b.length);
    return h(`.line${lone ? ".lone" : ""}`, h(".a", a.map(code)), h("span.sign", { title }, sign || (lone && "≠")), h(".b", b.map(code)));
  };
  const [answers, missing] = [false, true].map((wanted) => card.levels.filter((each) => Boolean(each.missing) === wanted));
  const codes = (end) => missing.flatMap((each) => each[end].map(({ code, label }) => h("span", h("code", code), " ", label || each.missing)));
  return [
    answers.length > 0 && section(
      card.by_meaning ? "Levels, lined up by meaning" : "Codes, lined up by value",
      answers.map(line),
      card.more_levels > 0 && h("p.quiet", `And ${count(card.more_levels, "more level")}.`),
      card.rare > 0 && h("p.quiet", `${count(card.rare, "rare value")} not shown.`),
    ),
    missing.length > 0 && section("Missing codes", h(".pair.missing", h(".a", codes("a")), h(".b", codes("b")))),
  ];
}

function amounts(card) {
  const sides = Object.entries({ a: card.a, b: card.b });
  const drawn = sides.map(([, own]) => own.plot?.percentiles ?? []);
  if (!drawn.flat().length && !sides.some(([, own]) => own.published)) return null;
  const ends = axisFor(drawn);
  const published = (own) => Object.entries(own.published ?? {}).filter(([, value]) => value !== null).map(([name, value]) => `${name} ${figure(value)}`);
  const row = ([end, own], place) =>
    h(
      `.amount.${end}`,
      h("code", own.key[1]),
      drawn[place].length ? box(drawn[place], ends) : h("span.quiet", published(own).join(", ") || "No amounts to show"),
      h("span.quiet", drawn[place].length > 0 && [quartiles(drawn[place]), own.converted && `, from ${own.unit}`]),
    );
  const unit = sides.every(([, own]) => own.converted || own.unit === card.unit) ? card.unit : "";
  return section("Values", sides.map(row), drawn.flat().length > 0 && h(".amount", h("span"), axis(ends, unit)));
}

function wordings(card) {
  const list = (own) => [
    own.wordings.map(({ name, label, span }) => h("p", h("code", name), " ", label, " ", h("span.quiet", span))),
    own.more_wordings > 0 && h("p.quiet", `And ${own.more_wordings} more.`),
  ];
  if (!card.a.wordings.length && !card.b.wordings.length) return null;
  return section("Elsewhere in each chain", h(".pair.wordings", h(".a", list(card.a)), h(".b", list(card.b))));
}

function neighbours(card) {
  const item = ({ step, name, label }) => h("p", h("span.step", step > 0 ? "next" : `${-step} before`), h("span", h("code", name), " ", label));
  if (![...card.a.neighbours, ...card.b.neighbours].some(({ label }) => label)) return null;
  return section("Beside each in its source", h(".pair.wordings.neighbours", h(".a", card.a.neighbours.map(item)), h(".b", card.b.neighbours.map(item))));
}

function why(card) {
  const weights = Object.entries(card.evidence).filter(([, value]) => value);
  const most = Math.max(3, ...weights.map(([, value]) => Math.abs(value)));
  const row = ([name, value]) => {
    const [label, title] = EVIDENCE[name] ?? [name];
    return h("li", { title }, h("span", label), weight(value, most), h("span.number", `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`));
  };
  const alone = chance(card.alone) !== chance(card.probability) && ` The two variables by themselves have ${chance(card.alone)}; the figure above is for their whole chains.`;
  return h(
    "aside.card.why",
    h("h3.eyebrow", "Chance of a match"),
    h("p.chance", chance(card.probability)),
    weights.length > 0 && [h("ul.evidence", weights.map(row)), h("p.quiet.fine", "Log-odds for and against.", alone)],
    card.caution && h("p.note", h("strong", "Check the coding: "), card.caution),
    card.shared_sources > 0 && h("p.note", h("strong", `Both occur in ${count(card.shared_sources, "source")}. `), "They are the same only if they are two forms of one item."),
  );
}
