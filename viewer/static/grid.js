// The grid's filters, its ticks, and its position after Back.
export function keepGrid() {
  const filters = document.querySelector("#filters");
  filters.addEventListener("change", () => filters.submit());
  // After Back a browser shows the choice that led away from this page, not the one that made it.
  addEventListener("pageshow", () => filters.reset());

  const grid = document.querySelector("#pair");
  if (!grid) return;
  grid.addEventListener("change", allowComparing);
  addEventListener("pageshow", allowComparing);

  // A browser restores the position of a page, but not that of a part which scrolls by itself.
  if (history.state) grid.scrollTo(history.state);
  const remember = () => history.replaceState({ left: grid.scrollLeft, top: grid.scrollTop }, "");
  grid.addEventListener("scrollend", remember);
  for (const type of ["click", "change"]) document.addEventListener(type, remember, { capture: true });
}

function allowComparing() {
  const ticked = document.querySelectorAll("#pair input:checked").length;
  const button = document.querySelector("#compare");
  button.disabled = ticked !== 2;
  button.textContent = ticked === 2 ? "Compare these two" : "Tick two to compare";
}
