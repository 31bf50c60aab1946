// Reads the chart out under the pointer, or by the arrow keys.

function show(event, choose) {
  const plot = event.target.closest?.(".chart > svg");
  if (!plot) return;
  const readings = JSON.parse(plot.parentElement.dataset.readings);
  const pointer = plot.querySelector(".pointer");
  const reading = choose(readings, parseFloat(pointer.getAttribute("x1")), plot.getBoundingClientRect());
  if (!reading) return;
  for (const end of ["x1", "x2"]) pointer.setAttribute(end, `${reading[0]}%`);
  plot.parentElement.querySelectorAll("[data-reading]").forEach((place, n) => (place.textContent = reading[n + 1]));
}

document.addEventListener("pointermove", (event) =>
  show(event, (readings, _, box) => {
    const distance = ([x]) => Math.abs(x - ((event.clientX - box.left) / box.width) * 100);
    return readings.reduce((best, one) => (distance(one) < distance(best) ? one : best));
  }),
);
document.addEventListener("pointerout", (event) => event.pointerType === "mouse" && show(event, (all) => all.at(-1)));
document.addEventListener("keydown", (event) =>
  show(event, (readings, at) => {
    if (event.key === "ArrowLeft") return readings.findLast(([x]) => x < at);
    if (event.key === "ArrowRight") return readings.find(([x]) => x > at);
  }),
);
