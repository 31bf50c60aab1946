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

  const start = () => {
    step.replaceChildren();
    if (file.files.length) upload(false);
  };

  // Lets the same file be chosen again after it was put right.
  file.addEventListener("click", () => form.reset());
  file.addEventListener("change", start);
  form.addEventListener("dragover", (event) => event.preventDefault());
  form.addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length !== 1) return say("Drop one file at a time.", true);
    if (file.disabled) return;
    file.files = event.dataTransfer.files;
    start();
  });
  // After an Undo, neither a preview nor a result is true any more.
  form.parentElement.addEventListener("click", (event) => event.target.dataset.api && form.reset());
  form.addEventListener("reset", () => step.replaceChildren());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    upload(event.submitter?.hasAttribute("data-store"));
  });
}
