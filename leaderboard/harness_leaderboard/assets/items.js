// Loads the chosen runs' items and filters them. The address holds the state, so any view can be linked.
"use strict";

const PAGE = 40;
const MOST_MODELS = 8;
const form = document.getElementById("filters");
const [list, count, more, add, picks, gone] = ["items", "count", "more", "add", "models", "gone"].map((id) =>
  document.getElementById(id),
);
const settings = JSON.parse(form.dataset.settings);
const names = new Map(settings.models);
const fields = [...form.querySelectorAll("[name]")];
const letter = (place) => String.fromCharCode(65 + place);
const caseless = (text) => text.normalize("NFKC").toLowerCase();
const loadData = (name) => load(`${settings.folder}/${name}.js`);

async function loadRun(slug) {
  const data = await loadData(slug);
  const key = ({ name, source }) => (data.metrics.includes(name) ? name : source);
  return {
    ...data,
    name: names.get(slug),
    key,
    score: (at, metric) => data.answers[at].scores[data.metrics.indexOf(key(metric))] ?? null,
    prompts: settings.text ? () => loadData(`${slug}.prompts`) : null,
  };
}

const varies = (values) => new Set(values.filter((value) => value !== null)).size > 1;

// The filters that make sense for these runs and this metric. An item with a larger `order` comes first.
function filtersFor(runs, metric) {
  const scores = (at) => runs.map((run) => run.score(at, metric));
  const known = (at) => scores(at).filter((score) => score !== null);
  // A failure is no score, so it is neither a gain nor a loss.
  const gain = (at) => {
    const [a, b] = scores(at);
    return a === null || b === null ? 0 : (b - a) * (metric.better === "lower" ? -1 : 1);
  };
  const size = (at) => Math.abs(gain(at));
  const flagged = (flag) => (at) => runs.some((run) => run.answers[at][flag]);
  const onlyBy = (one, other) => (at) =>
    runs.some((run) => run.score(at, { name: one }) === 1 && run.score(at, { name: other }) === 0);
  const [fuzzy, strict] = settings.matching ?? [];
  const [up, down] = metric.better === "neither" ? ["higher", "lower"] : ["better", "worse"];
  const several = runs.length > 1;
  const scored = (at) => known(at).length > 0;
  const passFail = metric.passMark !== null;
  const isRight = (score) => score !== null && score >= metric.passMark;
  const filters = {
    "": { label: "All items", keep: () => true },
    differ: several && { label: "Scores differ", keep: (at) => varies(scores(at)), order: size },
    gained: several && { label: `B ${up} than A`, keep: (at) => gain(at) > 0, order: size },
    lost: several && { label: `B ${down} than A`, keep: (at) => gain(at) < 0, order: size },
    outputs: several &&
      settings.text && {
        label: "Outputs differ",
        keep: (at) => varies(runs.map(({ answers }) => (answers[at].failed ? null : [answers[at].output, answers[at].tool_calls].join()))),
      },
    right: passFail && { label: "Right in all", keep: (at) => scores(at).every(isRight) },
    wrong: passFail && { label: "Wrong in any", keep: (at) => !known(at).every(isRight) },
    lowest: !passFail && { label: "Lowest first", keep: scored, order: (at) => -Math.min(...known(at)) },
    highest: !passFail && { label: "Highest first", keep: scored, order: (at) => Math.max(...known(at)) },
    fuzzy: strict && { label: "Right by fuzzy matching only", keep: onlyBy(fuzzy, strict) },
    strict: strict && { label: "Right by strict matching only", keep: onlyBy(strict, fuzzy) },
    silent: { label: "No answer", keep: flagged("no_answer") },
    failed: { label: "Failed", keep: flagged("failed") },
    corrected: { label: "Corrected by a person", keep: flagged("corrected") },
  };
  return new Map(Object.entries(filters).filter(([, filter]) => filter));
}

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

const chosenMetric = () => settings.metrics.find(({ name }) => name === form.elements.metric.value) ?? { passMark: null };

// Offers the filters that fit, and selects the wanted one if it is among them.
function setFilter(wanted) {
  const { show } = form.elements;
  const filters = filtersFor(chosen(), chosenMetric());
  show.replaceChildren(...[...filters].map(([value, { label }]) => new Option(label, value)));
  show.value = filters.has(wanted) ? wanted : "";
}

let latest = 0;

async function draw() {
  const request = ++latest;
  const [questions, ...runs] = await Promise.all([loadData("questions"), ...chosen().map(loadRun)]);
  if (request !== latest) return;
  const { search, show, group } = form.elements;
  const metric = chosenMetric();
  const filter = filtersFor(runs, metric).get(show.value);
  const words = caseless(search?.value ?? "").split(/\s+/).filter(Boolean);
  const found = (question, at) => {
    const said = runs.map(({ answers }) => answers[at]).flatMap((each) => [each.output, each.reasoning, each.tool_calls, each.reason]);
    const text = caseless([question.id, question.question, question.start, question.expected, ...said].join("\n"));
    return words.every((word) => text.includes(word));
  };
  const kept = [...questions.keys()].filter(
    (at) =>
      filter.keep(at) &&
      (!group.value || questions[at].groups.includes(group.value)) &&
      (!words.length || found(questions[at], at)),
  );
  if (filter.order) kept.sort((a, b) => filter.order(b) - filter.order(a));
  const extend = () => {
    const next = kept.slice(list.children.length, list.children.length + PAGE);
    const cards = next.map((at) => itemCard(questions[at], at, runs, metric, letter));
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
  gone.hidden = true;
  setFilter(form.elements.show.value);
  const state = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
  history.replaceState(null, "", `#${new URLSearchParams([["models", chosen().join(".")], ...state])}`);
  draw().catch(report);
}

// A link may be older than the site. Report what it names that is gone, rather than show "0 items".
function readAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  const linked = (state.get("models") ?? "").split(".").filter(Boolean);
  const slugs = linked.filter((slug) => names.has(slug));
  const missing = linked.filter((slug) => !names.has(slug)).map((slug) => `the model “${slug.replace(/-[0-9a-f]{8}$/, "")}”`);
  const wanted = missing.length ? "" : (state.get("show") ?? "");
  setModels(slugs.length ? slugs.slice(0, MOST_MODELS) : [...names.keys()].slice(0, 2));
  for (const field of fields.filter(({ name }) => name !== "show")) {
    field.value = state.get(field.name) ?? "";
    if (!(field.selectedIndex < 0)) continue;
    field.selectedIndex = 0;
    if (state.has(field.name)) missing.push(`the ${field.name} “${state.get(field.name)}”`);
  }
  setFilter(wanted);
  gone.hidden = !missing.length && form.elements.show.value === wanted;
  gone.textContent = missing.length
    ? `This link names ${missing.join(" and ")}, which ${missing.length > 1 ? "are" : "is"} no longer on this site. What you see is not the view that was linked.`
    : "The filter in this link doesn't apply to this metric and these models, so it is off.";
  return draw();
}

async function start() {
  const groups = [...new Set((await loadData("questions")).flatMap((question) => question.groups))].sort(byName);
  const { group } = form.elements;
  group.append(...groups.map((name) => new Option(name, name)));
  group.closest("label").hidden = !groups.length;
  form.addEventListener("input", changed);
  add.onclick = () => changeModels([...chosen(), [...names.keys()].find((slug) => !chosen().includes(slug))]);
  window.addEventListener("hashchange", () => readAddress().catch(report));
  await readAddress();
}

form.addEventListener("submit", (event) => event.preventDefault());
start().catch(report);
