// The way in on a team's server: a token, then a project.

import { call, session } from "./api.js";
import { field, fill, h, problem } from "./dom.js";

function ask(screen, submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  fill(screen, h("form.card.gate", { onsubmit }, content)).querySelector("input, button").focus();
}

export function signIn(screen, refusal) {
  const token = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  return new Promise((resolve) =>
    ask(
      screen,
      () => resolve(token.value.trim()),
      h("h1", "Sign in"),
      h("p.quiet", "Paste the token that your project's admin gave you. On your own machine, open the address that ", h("code", "plait review"), " printed."),
      field("Token", token),
      refusal && problem(refusal),
      h("button.primary", "Sign in"),
    ));
}

export async function chooseProject(screen) {
  const projects = [];
  for (let page_token = ""; ; ) {
    const page = await call("GET", `v1/projects?${new URLSearchParams({ page_token })}`);
    projects.push(...page.projects);
    if (!(page_token = page.next_page_token)) break;
  }
  if (!session.root) return projects[0];
  const name = h("input", { required: true });
  const fault = h("div");
  return new Promise((resolve) =>
    ask(
      screen,
      () => call("PUT", `v1/projects/${encodeURIComponent(name.value)}`).then(() => resolve(name.value), (error) => fill(fault, problem(error))),
      h("h1", "Choose a project"),
      h(".choices", projects.map((each) => h("button", { type: "button", onclick: () => resolve(each) }, each))),
      field("Name of a new project", name),
      fault,
      h("button.primary", "Create project"),
    ));
}
