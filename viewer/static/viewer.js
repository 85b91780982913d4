import { follow, unfold } from "./attempt.js";
import { keepGrid } from "./grid.js";
import { enlarge, play, stop } from "./players.js";

const actions = { enlarge, play, stop, unfold };
document.addEventListener("click", ({ target }) => actions[target.dataset?.do]?.(target));
if (document.querySelector("#filters")) keepGrid();
if (document.querySelector("#progress:not([data-over])")) follow();
