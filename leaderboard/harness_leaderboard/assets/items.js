// Loads the chosen runs' items and filters them. The address holds the state, so any view can be linked.
"use strict";

const PAGE = 40;
const MOST_MODELS = 8;
const form = document.getElementById("filters");
const [list, count, more, add, picks] = ["items", "count", "more", "add", "models"].map((id) =>
  document.getElementById(id),
);
const settings = JSON.parse(form.dataset.settings);
const names = new Map(settings.models);
const fields = [...form.querySelectorAll("[name]")];
const letter = (place) => String.fromCharCode(65 + place);
const folding = (text) => text.normalize("NFKC").toLowerCase();

// A page opened from disk can't fetch, so each data file is a script that calls `receive`.
const loads = new Map();
const waiting = new Map();
window.receive = (path, data) => waiting.get(path)(data);

function load(name) {
  const path = `${settings.folder}/${name}.js`;
  if (!loads.has(path)) {
    const start = (resolve, reject) => {
      waiting.set(path, resolve);
      const onerror = () => reject(new Error(`${path} is missing. Copy the site's whole folder.`));
      document.head.append(Object.assign(document.createElement("script"), { src: path, onerror }));
    };
    loads.set(path, new Promise(start));
  }
  return loads.get(path);
}

async function loadRun(slug) {
  const data = await load(slug);
  const scoreName = settings.scores.find((name) => data.metrics.includes(name)) ?? data.metrics[0];
  const value = (at, name) => data.answers[at].scores[data.metrics.indexOf(name)] ?? null;
  return {
    ...data,
    name: names.get(slug),
    scoreName,
    value,
    score: (at) => value(at, scoreName),
    rightOrWrong: settings.rightOrWrong && data.answers.every((_, at) => [0, 1, null].includes(value(at, scoreName))),
    prompts: settings.text ? () => load(`${slug}.prompts`) : null,
  };
}

// How much better B does than A. A failure is no score, so it is neither a gain nor a loss.
function gain([a, b], at) {
  if (!b || a.score(at) === null || b.score(at) === null) return 0;
  return (b.score(at) - a.score(at)) * (settings.lowerIsBetter ? -1 : 1);
}

const varies = (values) => new Set(values.filter((value) => value !== null)).size > 1;
const flagged = (flag) => (runs, at) => runs.some((run) => run.answers[at][flag]);
const onlyBy = (one, other) => (runs, at) =>
  runs.some((run) => run.value(at, one) === 1 && run.value(at, other) === 0);
const [fuzzy, strict] = settings.matching;
const SHOW = {
  "": () => true,
  differ: (runs, at) => varies(runs.map((run) => run.score(at))),
  gained: (runs, at) => gain(runs, at) > 0,
  lost: (runs, at) => gain(runs, at) < 0,
  outputs: (runs, at) => varies(runs.map((run) => run.answers[at].output ?? null)),
  right: (runs, at) => runs.every((run) => run.score(at) === 1),
  wrong: (runs, at) => runs.some((run) => run.score(at) === 0),
  fuzzy: onlyBy(fuzzy, strict),
  strict: onlyBy(strict, fuzzy),
  silent: flagged("silent"),
  failed: flagged("failed"),
  corrected: flagged("corrected"),
};

const chosen = () => [...picks.querySelectorAll("select")].map((select) => select.value);

function setModels(slugs, focus) {
  const pick = (slug, place) => {
    const options = settings.models.map(([value, name]) => new Option(name, value, false, value === slug));
    const remove = Object.assign(element("button", "", "×"), { type: "button", hidden: slugs.length < 2 });
    remove.setAttribute("aria-label", `Remove model ${letter(place)}`);
    remove.onclick = () => changeModels(chosen().filter((_, other) => other !== place));
    const label = element("label", "", `Model ${letter(place)}`, element("select", "", ...options));
    return element("div", "pick", label, remove);
  };
  picks.replaceChildren(...slugs.map(pick));
  add.hidden = slugs.length >= Math.min(names.size, MOST_MODELS);
  if (focus) picks.lastChild.querySelector("select").focus();
}

function changeModels(slugs) {
  setModels(slugs, true);
  changed();
}

let latest = 0;

async function draw() {
  const turn = ++latest;
  const [questions, ...runs] = await Promise.all([load("questions"), ...chosen().map(loadRun)]);
  if (turn !== latest) return;
  const { search, show, group } = form.elements;
  const words = folding(search?.value ?? "").split(/\s+/).filter(Boolean);
  const found = (question, at) => {
    const said = runs.flatMap((run) => [run.answers[at].output, run.answers[at].reason]);
    const text = folding([question.id, question.question, question.start, question.expected, ...said].join("\n"));
    return words.every((word) => text.includes(word));
  };
  const kept = [...questions.keys()].filter(
    (at) =>
      SHOW[show.value](runs, at) &&
      (!group.value || questions[at].groups.includes(group.value)) &&
      (!words.length || found(questions[at], at)),
  );
  if (["differ", "gained", "lost"].includes(show.value)) {
    kept.sort((a, b) => Math.abs(gain(runs, b)) - Math.abs(gain(runs, a)));
  }
  const extend = () => {
    const next = kept.slice(list.children.length, list.children.length + PAGE);
    const cards = next.map((at) => itemCard(questions[at], at, runs, letter));
    list.append(...cards);
    more.hidden = list.children.length >= kept.length;
    return cards;
  };
  more.onclick = () => extend()[0].focus();
  list.replaceChildren();
  extend();
  count.value = `${kept.length.toLocaleString("en")} of ${questions.length.toLocaleString("en")} items`;
}

function report(error) {
  list.replaceChildren();
  count.value = error.message;
}

function changed() {
  const state = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
  history.replaceState(null, "", `#${new URLSearchParams([["models", chosen().join(".")], ...state])}`);
  draw().catch(report);
}

function readAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  const slugs = (state.get("models") ?? "").split(".").filter((slug) => names.has(slug));
  setModels(slugs.length ? slugs.slice(0, MOST_MODELS) : [...names.keys()].slice(0, 2));
  for (const field of fields) {
    field.value = state.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  return draw();
}

async function start() {
  const groups = [...new Set((await load("questions")).flatMap((question) => question.groups))].sort(byName);
  const { group } = form.elements;
  group.append(...groups.map((name) => new Option(name, name)));
  group.closest("label").hidden = !groups.length;
  form.addEventListener("input", changed);
  add.onclick = () => changeModels([...chosen(), [...names.keys()].find((slug) => !chosen().includes(slug))]);
  // The link that skips to the content changes the address too, and must keep the view.
  window.addEventListener("hashchange", () => location.hash.includes("=") && readAddress().catch(report));
  await readAddress();
}

form.addEventListener("submit", (event) => event.preventDefault());
start().catch(report);
