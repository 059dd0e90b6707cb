// Calls to the gateway. The token lives in this tab's storage, and leaves it only as a header.

export const session = JSON.parse(sessionStorage.getItem("session") ?? "{}");

export function remember(facts) {
  sessionStorage.setItem("session", JSON.stringify(Object.assign(session, facts)));
}

export function signOut() {
  sessionStorage.removeItem("session");
  location.reload();
}

export const may = (role) => session.roles.includes("admin") || session.roles.includes(role);
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Refusal extends Error {
  constructor(status, message) {
    // Rows that the page sends have no file or line that would mean anything to the reader.
    const cause = message.replace(/^the frame(, line \d+)?[:,] (.)/, (_, __, first) => first.toUpperCase());
    super(cause.replaceAll("`", '"'));
    this.status = status;
  }

  /** Whether the same request may yet succeed. */
  get passing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

async function request(method, path, body) {
  const headers = { authorization: `Bearer ${session.token}` };
  if (body !== undefined && !(body instanceof Blob)) {
    headers["content-type"] = "application/json";
    body = JSON.stringify(body);
  }
  const lost = () => {
    throw new Refusal(0, "The server does not answer. Is it still running?");
  };
  const reply = await fetch(`../${path}`, { method, headers, body }).catch(lost);
  if (!reply.ok) {
    const said = await reply.json().catch(() => ({}));
    throw new Refusal(reply.status, said.message ?? `The server answered with status ${reply.status}.`);
  }
  return { json: () => reply.json().catch(lost), blob: () => reply.blob().catch(lost) };
}

export const call = async (method, path, body) => (await request(method, path, body)).json();

const inProject = (path) => `v1/projects/${encodeURIComponent(session.project)}/${path}`;
export const get = (path, query) => call("GET", `${inProject(path)}?${new URLSearchParams(query)}`);
export const post = (path, body) => call("POST", inProject(path), body);

/** What a screen shows, or null while the project has no sources. */
export function view(name, query, body) {
  const path = `review/api/${encodeURIComponent(session.project)}/${name}?${new URLSearchParams(query)}`;
  return call(body ? "POST" : "GET", path, body);
}

export async function download(job, name) {
  const reply = await request("GET", inProject(`jobs/${job.id}/outputs/${encodeURIComponent(name)}`));
  const href = URL.createObjectURL(await reply.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
