// Sets two models side by side. Each model's data is a script that calls addModel.
(() => {
  "use strict";
  const TASKS_AT_ONCE = 25;
  const { noun, models, judges, tasks } = JSON.parse(document.getElementById("comparison").textContent);
  const [form, summary, list, more] = ["pair", "summary", "duels", "more"].map((id) => document.getElementById(id));
  const selects = [form.elements.a, form.elements.b];
  const results = new Map();
  const requested = new Set();
  const chosen = () => selects.map((select) => select.selectedIndex);

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  // The wins, ties and losses of one model against another at a task, by one board's voters.
  const duel = (own, rival, task, board) => results.get(own)[task]?.duels[board][rival] ?? [0, 0, 0];

  // Above zero if the first model is ahead, and null if nothing tells. A failure loses to an eligible entry.
  function lead(a, b, task, board) {
    const [first, second] = [a, b].map((model) => results.get(model)[task]);
    if (first?.failed && second && !second.failure) return -1;
    if (second?.failed && first && !first.failure) return 1;
    const [wins, ties, losses] = duel(a, b, task, board);
    return wins + ties + losses ? wins - losses : null;
  }

  function summarise(a, b, judge, board) {
    const leads = tasks.map(([task]) => lead(a, b, task, board)).filter((value) => value !== null);
    const count = (sign) => leads.filter((value) => Math.sign(value) === sign).length;
    const text =
      `${models[a]} is ahead on ${count(1)} and ${models[b]} on ${count(-1)}, with ${count(0)} level, ` +
      `of ${leads.length} ${noun}${leads.length === 1 ? "" : "s"} with a result. A failure counts as a loss.`;
    return make("p", { className: "notice" }, ...(judge ? [make("b", {}, `Model-judged by ${judge}: `)] : []), text);
  }

  function side(own, rival, task) {
    const result = results.get(own)[task];
    const template = make("template", { innerHTML: result?.card ?? '<article class="entry"><div class="about"></div></article>' });
    const card = template.content.firstElementChild;
    const lines = judges.flatMap((judge, board) => {
      const [wins, ties, losses] = duel(own, rival, task, board);
      const votes = wins + ties + losses;
      return votes ? `${judge ? `Model judge${judges.filter(Boolean).length > 1 ? ` ${judge}` : ""}: won` : "Won"} ${wins} of ${votes}${ties ? `, tied ${ties}` : ""}` : [];
    });
    const about = card.querySelector(".about");
    if (!result?.card) about.append(make("h3", {}, models[own]), make("p", { className: "why" }, result ? result.failure : "No attempt"));
    if (!lines.length && result && !result.failure) lines.push("No votes between these two");
    for (const line of lines) about.insertBefore(make("p", { className: "record" }, line), about.querySelector(".facts"));
    card.classList.toggle("ahead", lead(own, rival, task, 0) > 0);
    return card;
  }

  function extend() {
    const [a, b] = chosen();
    const rows = tasks.slice(list.children.length, list.children.length + TASKS_AT_ONCE).map(([task, title, category, page]) => {
      const heading = make("h2", {}, make("a", { href: `../${page}` }, title));
      const header = make("header", {}, make("p", { className: "eyebrow" }, category), heading);
      return make("section", { className: "duel" }, header, make("div", { className: "pair" }, side(a, b, task), side(b, a, task)));
    });
    list.append(...rows);
    more.hidden = list.children.length === tasks.length;
    return rows;
  }

  function draw() {
    const [a, b] = chosen();
    list.replaceChildren();
    more.hidden = true;
    if (a === b) return summary.replaceChildren("Choose two different models.");
    if (!results.has(a) || !results.has(b)) return summary.replaceChildren("Loading…");
    summary.replaceChildren(...judges.map((judge, board) => summarise(a, b, judge, board)));
    extend();
  }

  function load() {
    for (const { value } of selects.filter((select) => !requested.has(select.value))) {
      requested.add(value);
      const onerror = () => {
        requested.delete(value);
        summary.replaceChildren("That model’s results did not load. Reload the page.");
      };
      document.head.append(make("script", { src: `compare/${value}.js`, onerror }));
    }
    draw();
  }

  window.addModel = (model, found) => {
    results.set(model, found);
    draw();
  };
  more.onclick = () => extend()[0].querySelector("a").focus();
  form.onchange = () => {
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
    load();
  };

  const asked = new URLSearchParams(location.search);
  const placeOf = (name) => [...selects[0].options].findIndex(({ value }) => value === asked.get(name));
  selects[0].selectedIndex = Math.max(0, placeOf("a"));
  selects[1].selectedIndex = placeOf("b") >= 0 ? placeOf("b") : selects[0].selectedIndex ? 0 : Math.min(1, models.length - 1);
  load();
})();
