// The server keeps no upload, so the file is sent again with each answer and once more to store it.
import { attempt, send } from "./forms.js";
import { refresh, say } from "./live.js";

const form = document.querySelector("[data-import]");

if (form) {
  const file = form.querySelector("[type=file]");
  const step = form.querySelector("[data-step]");

  const upload = (store) =>
    attempt(form, async () => {
      const body = new FormData();
      for (const [name, value] of new FormData(form)) if (value) body.set(name, value);
      // Another file chosen meanwhile would be stored under this one's preview.
      file.disabled = true;
      try {
        const response = await send("POST", `${form.dataset.import}?preview=${!store}`, body);
        step.innerHTML = await response.text(); // Rendered, and escaped, by the server.
      } finally {
        file.disabled = false;
      }
      step.querySelector("input:not([type=hidden]), button")?.focus();
      if (step.querySelector(".notice.good")) {
        file.value = "";
        await refresh();
        scrollTo(0, 0);
        say(step.querySelector("b").textContent);
      }
    });

  // Lets the same file be chosen again after it was put right.
  file.addEventListener("click", () => form.reset());
  file.addEventListener("change", () => {
    step.replaceChildren();
    if (file.files.length) upload(false);
  });
  form.addEventListener("reset", () => step.replaceChildren());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    upload(event.submitter?.hasAttribute("data-store"));
  });
}
