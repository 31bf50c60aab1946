// Keeps a page current by fetching it again and changing only what differs, so focus and typing survive.
//   data-busy   something is running: look again soon      data-watch  look again now and then
//   data-live   a part to bring up to date, by its id      data-keep   a part to leave alone

const SOON = 700;
const NOW_AND_THEN = 5000;
let timer;
let latest = 0;

export function say(text, isError = false) {
  const toast = document.getElementById("toast");
  toast.textContent = text;
  toast.className = isError ? "bad" : "";
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => toast.replaceChildren(), isError ? 10000 : 4000);
}

function morph(old, fresh) {
  if ((old.hasAttribute("data-keep") && fresh.hasAttribute("data-keep")) || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // Elements are paired by id, or else in order. Text is simply written anew around them.
  const spare = Map.groupBy([...old.children], (node) => node.id || node.nodeName);
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = spare.get(node.id || node.nodeName)?.shift();
    if (kept) morph(kept, node);
    return kept ?? node;
  });
  const staying = new Set(wanted);
  for (const node of [...old.childNodes]) if (!staying.has(node)) node.remove();
  let place = old.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else old.insertBefore(node, place);
  }
}

export async function refresh() {
  const mine = ++latest;
  const began = performance.now();
  clearTimeout(timer);
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (mine !== latest) return;
    if (response.status >= 400 && response.status < 500) return location.reload();
    if (!response.ok) throw new Error(response.statusText);
    document.querySelector("meta[name=csrf-token]").content = page.querySelector("meta[name=csrf-token]").content;
    for (const part of page.querySelectorAll("[data-live]")) morph(document.getElementById(part.id), part);
  } catch {
    say("Ebenezer is not answering, so this page may be out of date.", true);
  }
  // A slow answer is asked for less often.
  if (mine === latest) wait(2 * (performance.now() - began));
}

function wait(extra = 0) {
  clearTimeout(timer);
  const delay = document.querySelector("[data-busy]") ? SOON : document.querySelector("[data-watch]") && NOW_AND_THEN;
  if (delay && !document.hidden) timer = setTimeout(refresh, delay + extra);
}

document.addEventListener("visibilitychange", () => {
  if (document.hidden) clearTimeout(timer);
  else if (document.querySelector("footer")) refresh();
});
wait();
