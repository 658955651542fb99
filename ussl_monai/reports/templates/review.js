"use strict";
const byId = (id) => document.getElementById(id);
const form = byId("review");
const maps = [...form.querySelectorAll("fieldset")];
const slot = `ussl-review-${form.dataset.id}`;
const key = () => JSON.parse(atob(form.dataset.key));
let state = { ratings: maps.map(() => null), unblinded: false };

// Every change starts from what is stored, so that a second tab can neither undo nor unfix the first's ratings.
function update(change) {
  withStorage(() => (state = JSON.parse(localStorage.getItem(slot)) ?? state));
  if (change && !state.unblinded) {
    change();
    withStorage(() => localStorage.setItem(slot, JSON.stringify(state)));
  }
  show();
}

function withStorage(action) {
  if (!byId("unsaved").hidden) return;
  try {
    action();
  } catch {
    byId("unsaved").hidden = false;
  }
}

function show() {
  const rated = state.ratings.filter((rating) => rating !== null).length;
  maps.forEach((map, index) => {
    map.disabled = state.unblinded;
    map.querySelectorAll("input").forEach((input, rating) => (input.checked = state.ratings[index] === rating));
  });
  byId("progress").textContent = state.unblinded ? "Unblinded" : `${rated} of ${maps.length} maps rated`;
  byId("unblind").disabled = state.unblinded || rated < maps.length;
  if (state.unblinded) reveal();
}

function reveal() {
  const { names, maps: answers } = key();
  answers.forEach(({ model, prediction, probability }, index) => {
    maps[index].querySelector(".whose").textContent =
      `${names[model]}: predicted ${prediction} (probability of ${form.dataset.positive}: ${probability.toFixed(3)})`;
  });
  const ratings = names.map((_, model) => state.ratings.filter((_, index) => answers[index].model === model));
  const body = byId("result").querySelector("tbody");
  body.replaceChildren();
  ratings.forEach((own, model) => {
    const mean = own.reduce((sum, rating) => sum + rating) / own.length;
    const higher = own.filter((rating, index) => rating > ratings[1 - model][index]).length;
    const row = body.insertRow();
    row.appendChild(document.createElement("th")).textContent = names[model];
    for (const textContent of [mean.toFixed(2), `${higher} of ${own.length}`]) {
      Object.assign(row.insertCell(), { textContent, className: "number" });
    }
  });
  byId("result").hidden = false;
  byId("instructions").hidden = true;
}

function table() {
  const { names, maps: answers } = key();
  const header = ["case", "image", "start_s", "label", "map", "rating"];
  if (state.unblinded) header.push("model", "prediction", "probability");
  const rows = maps.map((map, index) => {
    const about = map.closest(".case").dataset;
    const { model, prediction, probability } = answers[index];
    const row = [about.case, about.image, about.start, about.label, map.dataset.map, state.ratings[index] ?? ""];
    return state.unblinded ? [...row, names[model], prediction, probability] : row;
  });
  // As in a run's tables, text that a spreadsheet would run as a formula gets a leading apostrophe.
  const cell = (value) => `"${String(value).replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  return [header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}

form.addEventListener("change", ({ target }) => {
  update(() => (state.ratings[maps.indexOf(target.closest("fieldset"))] = Number(target.value)));
});
byId("unblind").addEventListener("click", () => {
  if (!confirm("Show which model made each map? Your ratings can then no longer be changed.")) return;
  update(() => (state.unblinded = true));
  scrollTo(0, 0);
});
byId("download").addEventListener("click", () => {
  const href = URL.createObjectURL(new Blob([table()], { type: "text/csv" }));
  const download = state.unblinded ? "ratings.csv" : "ratings-blinded.csv";
  Object.assign(document.createElement("a"), { href, download }).click();
});
addEventListener("storage", () => update());
update();
