"use strict";

const element = (id) => document.getElementById(id);
const choices = document.querySelectorAll("[data-choice]");
const KEYS = { 1: "first", arrowleft: "first", 2: "second", arrowright: "second", 3: "tie", t: "tie" };

let view = null;
let waiting = false;

async function post(action, body) {
  if (waiting) return;
  waiting = true;
  let problem = "";
  try {
    const reply = await fetch(action, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Token": location.hash.slice(1) },
      body: JSON.stringify(body),
    });
    if (reply.ok) show(await reply.json());
    else problem = await reply.text();
  } catch {
    problem = "Not saved: harness rate has stopped. Start it again and open the address that it prints.";
  }
  element("problem").textContent = problem;
  element("problem").hidden = !problem;
  waiting = false;
}

function show(next) {
  view = next;
  const card = view?.card;
  element("welcome").hidden = Boolean(view);
  element("standing").hidden = element("controls").hidden = !view;
  element("card").hidden = !card;
  element("finished").hidden = !view || Boolean(card);
  if (!view) {
    sessionStorage.removeItem("rater");
    element("name").select();
    element("name").focus();
    return;
  }
  sessionStorage.setItem("rater", view.rater);
  element("leave").textContent = view.rater;
  element("count").textContent = `${view.done} of ${view.total} rated`;
  element("progress").max = view.total;
  element("progress").value = view.done;
  element("undo").disabled = !view.can_undo;
  for (const button of choices) button.disabled = !card;
  if (!card) return;
  element("rubric").textContent = view.rubric;
  const given = { question: card.question, start: card.answer_start, expected: card.expected.join(" | ") };
  for (const [id, text] of Object.entries(given)) {
    element(id).textContent = text;
    element(id).parentElement.hidden = !text;
  }
  [element("first").textContent, element("second").textContent] = card.answers;
  scrollTo(0, 0);
}

function choose(choice) {
  if (view?.card) post("choose", { rater: view.rater, ticket: view.card.ticket, choice });
}

function undo() {
  if (view?.can_undo) post("undo", { rater: view.rater });
}

// The second click of a double click would rate the next pair unseen, as a held key would.
const once = (act) => (event) => event.detail > 1 || act();
for (const button of choices) button.addEventListener("click", once(() => choose(button.dataset.choice)));
element("undo").addEventListener("click", once(undo));
element("leave").addEventListener("click", () => show(null));
element("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  post("next", { rater: element("name").value });
});
addEventListener("keydown", (event) => {
  if (!view || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.repeat) {
    if (key === "enter") event.preventDefault();
  } else if (key === "u") undo();
  else if (Object.hasOwn(KEYS, key)) choose(KEYS[key]);
});

const rater = sessionStorage.getItem("rater");
if (rater) post("next", { rater }).then(() => view || show(null));
else show(null);
