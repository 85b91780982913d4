// Without this script the page shows every board, one after another.
const filters = document.querySelector(".filters");
const benchmark = document.querySelector("#benchmark");
const sliceOf = (name) => filters.querySelector(`[data-benchmark="${name}"] select`);

function show() {
  for (const part of document.querySelectorAll("[data-benchmark]")) {
    const isOtherSlice = part.matches(".board") && part.id !== sliceOf(benchmark.value).value;
    part.hidden = part.dataset.benchmark !== benchmark.value || isOtherSlice;
  }
}

function followAddress() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  document.querySelector("#no-such-board").hidden = Boolean(target) || !location.hash;
  if (!filters) return;
  if (target?.matches(".board")) {
    benchmark.value = target.dataset.benchmark;
    sliceOf(benchmark.value).value = target.id;
  }
  show();
}

if (filters) {
  filters.hidden = false;
  filters.addEventListener("change", () => {
    history.replaceState(null, "", `#${sliceOf(benchmark.value).value}`);
    followAddress();
  });
}
addEventListener("hashchange", followAddress);
followAddress();
