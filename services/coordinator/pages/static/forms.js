// Sends forms and buttons to the JSON API, so that every check and message exists once.
//   data-api="METHOD /path"   data-confirm, data-done: what to ask before and to say after
//   data-then="/page/{id}"    where to go, filled from the answer     data-reveal: which part shows the answer
//   name="a.b" nests; data-item="list" makes one entry of a list; a name with a leading _ is not sent
//   data-as: how to read a value     data-empty: the JSON for an empty one, which is otherwise left out
//   data-usual: the built-in text, sent as data-empty so that it is not stored as the user's own
//   data-when="name=a,b": a fieldset that applies only while that control has one of those values
import { refresh, say } from "./live.js";

const split = (text, by) => text.split(by).map((part) => part.trim()).filter(Boolean);

const READERS = {
  list: (text) => split(text, /[\s,;]+/),
  lines: (text) => split(text, "\n"),
  pairs: (text) =>
    Object.fromEntries(
      split(text, "\n").map((line) => {
        const found = line.match(/^(.+?):\s*(.*)$/);
        if (!found) throw new Error(`Write "${line}" as Name: value`);
        return found.slice(1);
      }),
    ),
  json: (text) => (text.trim() ? JSON.parse(text) : undefined),
  // Only commas that group digits are dropped. The API refuses "12,5" rather than read it as 125.
  figure: (text) => text.replace(/[₹\s]/g, "").replace(/^-?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$/, (all) => all.replaceAll(",", "")) || undefined,
};

function read(control, soFar) {
  const { value, dataset } = control;
  if (control.type === "checkbox") {
    if (!control.hasAttribute("value")) return control.checked;
    return [...(soFar ?? []), ...(control.checked ? [value] : [])];
  }
  if (value === dataset.usual) return JSON.parse(dataset.empty);
  const reader = READERS[control.inputMode === "decimal" ? "figure" : dataset.as];
  if (reader) return reader(value);
  if (!value.trim()) return dataset.empty && JSON.parse(dataset.empty);
  return control.type === "number" ? control.valueAsNumber : value;
}

const scopeOf = (element) => element.parentElement.closest("[data-item], form");

function gather(scope) {
  const body = {};
  for (const element of scope.querySelectorAll(":is(input, select, textarea)[name]:enabled, [data-item]")) {
    if (scopeOf(element) !== scope || element.name?.startsWith("_")) continue;
    if (element.dataset.item) {
      (body[element.dataset.item] ??= []).push(gather(element));
      continue;
    }
    const path = element.name.split(".");
    const last = path.pop();
    const parent = path.reduce((object, key) => (object[key] ??= {}), body);
    parent[last] = read(element, parent[last]);
  }
  return body;
}

export async function send(method, url, body, headers = {}) {
  headers["X-CSRF-Token"] = document.querySelector("meta[name=csrf-token]").content;
  const response = await fetch(url, { method, body, headers }).catch(() => {
    throw new Error("That could not be sent. Is Ebenezer running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw new Error(detail[0].toUpperCase() + detail.slice(1));
}

const working = new WeakSet();

// Runs one action at a time for a form or a button, and shows its failure beside it.
export async function attempt(source, action) {
  if (working.has(source)) return;
  const output = source.querySelector("output");
  output?.replaceChildren();
  working.add(source);
  source.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    if (output) output.textContent = error.message;
    else say(error.message, true);
  } finally {
    working.delete(source);
    source.ariaBusy = null;
  }
}

function reveal(part, answer) {
  part.hidden = false;
  for (const place of part.querySelectorAll("[data-shows]")) {
    place["value" in place ? "value" : "textContent"] = answer[place.dataset.shows];
  }
  part.querySelector("input").focus();
  part.querySelector("input").select();
}

async function act(source) {
  const { api, confirm: question, done, then, reveal: part } = source.dataset;
  if (question && !confirm(question)) return;
  const body = source.matches("form") ? JSON.stringify(gather(source)) : undefined;
  const response = await send(...api.split(" "), body, { "Content-Type": "application/json" });
  const answer = response.status === 204 ? {} : await response.json();
  if (then) return location.assign(then.replace(/\{(\w+)\}/g, (_, name) => answer[name]));
  if ("reset" in source.dataset) source.reset();
  showWhatApplies();
  await refresh();
  if (part) reveal(document.getElementById(part), answer);
  if (done) say(done);
}

function showWhatApplies() {
  for (const fieldset of document.querySelectorAll("[data-when]")) {
    const [name, values] = fieldset.dataset.when.split("=");
    const chosen = scopeOf(fieldset).querySelector(`[name="${name}"]`).value;
    fieldset.hidden = fieldset.disabled = !values.split(",").includes(chosen);
  }
}

function editRows(button) {
  const row = button.closest("[data-item]");
  const list = button.form.querySelector("ol");
  if (button.dataset.row === "up") row.previousElementSibling?.before(row);
  if (button.dataset.row === "remove" && list.children.length > 1) row.remove();
  if (button.dataset.row === "add") list.append(button.form.querySelector("template").content.cloneNode(true));
  (button.dataset.row === "up" ? button : list.lastElementChild.querySelector("select")).focus();
  showWhatApplies();
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  attempt(event.target, () => act(event.target));
});
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.row) editRows(button);
  // Run now becomes Stop, which the second half of a double click must not press.
  if (button?.dataset.api && event.detail < 2) attempt(button, () => act(button));
});
document.addEventListener("change", showWhatApplies);
window.addEventListener("pageshow", showWhatApplies);
showWhatApplies();
