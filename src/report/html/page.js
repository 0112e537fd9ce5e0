// @ts-check
/// <reference lib="dom" />
// Searches and filters the table of hosts, and opens a host's drawing. It only shows and hides what the page has.
(() => {
  "use strict";
  /** So many rows are shown at first, and added by each press of the button. */
  const STEP = 100;
  const search = document.querySelector("input#search");
  const show = document.querySelector("select#show");
  const cluster = document.querySelector("select#cluster");
  const count = document.querySelector("#count");
  const more = document.querySelector("button#more");
  if (!(search instanceof HTMLInputElement && show instanceof HTMLSelectElement && more instanceof HTMLElement && count)) return;

  const hosts = Array.from(document.querySelectorAll("tbody"), (rows) => ({
    rows,
    text: (rows.textContent ?? "").toLowerCase(),
    marks: (rows.dataset.marks ?? "").split(" "),
  }));
  let limit = STEP;

  /** @returns {HTMLElement[]} the rows of the hosts that fit */
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const wanted = cluster instanceof HTMLSelectElement ? cluster.value : "";
    const fitting = hosts
      .filter((host) => words.every((word) => host.text.includes(word)))
      .filter((host) => !show.value || host.marks.includes(show.value))
      .filter((host) => !wanted || host.rows.dataset.cluster === wanted)
      .map((host) => host.rows);
    const shown = new Set(fitting.slice(0, limit));
    for (const { rows } of hosts) rows.hidden = !shown.has(rows);
    more.hidden = fitting.length <= limit;
    count.textContent = `${fitting.length} of ${hosts.length} hosts${more.hidden ? "" : `; the first ${limit} are shown`}`;
    return fitting;
  };

  /** @param {Element | null | undefined} button */
  const toggle = (button) => {
    const way = document.getElementById(button?.getAttribute("aria-controls") ?? "");
    if (!way) return;
    way.hidden = !way.hidden;
    button?.setAttribute("aria-expanded", String(!way.hidden));
  };

  for (const control of [search, show, cluster]) {
    control?.addEventListener("input", () => {
      limit = STEP;
      update();
    });
  }
  more.addEventListener("click", () => {
    limit += STEP;
    update()[limit - STEP]?.querySelector("button")?.focus();
  });
  document.querySelector("table")?.addEventListener("click", ({ target }) => {
    if (target instanceof Element) toggle(target.closest("button"));
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  // The first host that breaks is what a reader has come for.
  const broken = update().slice(0, limit).find((rows) => rows.dataset.marks?.startsWith("stops"));
  toggle(broken?.querySelector("button"));
})();
