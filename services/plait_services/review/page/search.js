// Finds concepts: at once by their spelling, and a moment later by meaning.

import { get } from "./api.js";
import { settled } from "./dom.js";

const BY_MEANING = 30;

export const conceptLink = ([source, variable]) => `#/concept?${new URLSearchParams({ source, variable })}`;

/** Calls `show` with the concepts of `grid` that fit `input`, best first, and a note while more may come. */
export function searching(input, grid, show) {
  const named = new Map(grid.concepts.map((concept) => [concept.name, concept]));
  const textOf = (concept) => [concept.name, ...new Set(concept.cells.flatMap(([, , name, label]) => [name, grid.labels[label]]))].join(" ").toLowerCase();
  const texts = grid.concepts.map(textOf);
  let spelled;
  const byMeaning = settled(250, async (isStale) => {
    const words = input.value.trim();
    if (!words) return;
    try {
      const { rows } = await get("listings/search", { words, top: BY_MEANING });
      const meant = rows.map((row) => named.get(row.concept)).filter(Boolean);
      if (!isStale()) show([...new Set([...spelled, ...meant])], "", true);
    } catch (error) {
      if (!isStale()) show(spelled, `Searched by spelling only. ${error.message}`, true);
    }
  });
  input.oninput = () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const isNamed = (concept) => concept.name.toLowerCase() === words[0];
    spelled = grid.concepts.filter((_, place) => words.every((word) => texts[place].includes(word))).sort((a, b) => isNamed(b) - isNamed(a));
    show(spelled, words.length ? "Searching by meaning…" : "");
    byMeaning();
  };
  input.oninput();
}
