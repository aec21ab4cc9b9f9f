"use strict";

const byId = (id) => document.getElementById(id);
// Each choice's button and keys. The server says which choices there are.
const CHOICES = {
  first: { label: "Answer 1 is better", keys: ["1", "ArrowLeft"] },
  tie: { label: "Tie", keys: ["T", "3"] },
  second: { label: "Answer 2 is better", keys: ["2", "ArrowRight"] },
  right: { label: "Right", keys: ["R", "1"] },
  wrong: { label: "Wrong", keys: ["W", "2"] },
};
const KEY_CAPS = { ArrowLeft: "←", ArrowRight: "→" };
const TIMEOUT_MS = 6000;
// The next answers appear no sooner than this after a rating, so a key that bounces can't rate them unseen.
const PAUSE_MS = 250;

// Undo takes back only this tab's ratings. The id is stored only while the page is away, as on a reload,
// because a duplicated tab copies the storage and must get an id of its own.
const tab = sessionStorage.getItem("tab") ?? crypto.randomUUID();
sessionStorage.removeItem("tab");
addEventListener("pagehide", () => sessionStorage.setItem("tab", tab));

let view = null;
let busy = false;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function say(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

function setBusy(value) {
  busy = value;
  document.body.classList.toggle("busy", busy);
  for (const button of byId("controls").children) {
    button.disabled = busy || !(button.id === "undo" ? view?.last : view?.card);
  }
}

async function request(action, body) {
  let reply, text;
  try {
    reply = await fetch(action, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Token": location.hash.slice(1) },
      body: JSON.stringify({ ...body, tab, sent: performance.timeOrigin + performance.now() }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    text = await reply.text();
  } catch {
    throw new Error(
      "No reply from harness rate. Try again: repeating a rating or an undo is safe. " +
        "If the command has stopped, start it again and open the address that it prints.",
    );
  }
  if (!reply.ok) throw new Error(text);
  return JSON.parse(text);
}

async function post(action, body) {
  if (busy) return;
  // A button that kept the focus would be pressed again by the Space that was meant to scroll.
  if (view) document.querySelector("main").focus({ preventScroll: true });
  setBusy(true);
  const pause = new Promise((resolve) => setTimeout(resolve, action === "next" ? 0 : PAUSE_MS));
  try {
    const [next] = await Promise.all([request(action, body), pause]);
    show(next, action);
    say("problem", next.refusal);
  } catch (error) {
    say("problem", error.message);
  }
  setBusy(false);
}

function turn({ role, text }) {
  return element("div", { className: "turn" }, element("h3", {}, role), element("p", { className: "text", dir: "auto" }, text));
}

function answer({ turns, text, html }, place, all) {
  const body = Object.assign(markdownBlock(text, html), { id: ["first", "second"][place] });
  const earlier = turns.length ? [...turns.map(turn), element("h3", {}, "answer to the question")] : [];
  return element("article", {}, element("h2", {}, all.length > 1 ? `Answer ${place + 1}` : "Answer"), ...earlier, body);
}

function choiceButton(choice) {
  const { label, keys } = CHOICES[choice];
  const caps = keys.flatMap((key) => [" ", element("kbd", { ariaHidden: true }, KEY_CAPS[key] ?? key)]);
  const button = element("button", { ariaKeyShortcuts: keys.join(" "), onclick: once(() => choose(choice)) }, label, ...caps);
  button.dataset.choice = choice;
  return button;
}

function showCard(card) {
  byId("rubric").textContent = view.rubric;
  const parts = {
    before: card.before.map(turn),
    question: [card.question],
    after: card.after.map(turn),
    start: [card.answer_start],
    expected: [card.expected.join(" | ")],
  };
  for (const [id, children] of Object.entries(parts)) {
    byId(id).replaceChildren(...children);
    byId(id).parentElement.hidden = !children[0];
  }
  byId("answers").replaceChildren(...card.answers.map(answer));
  scrollTo(0, 0);
}

function show(next, action) {
  // The notice stays for one item, and comes back whenever the other tab has rated more.
  say("shared", action === "next" || next?.notice !== view?.notice ? (next?.notice ?? "") : "");
  view = next;
  byId("welcome").hidden = Boolean(view);
  byId("standing").hidden = byId("controls").hidden = !view;
  byId("card").hidden = !view?.card;
  byId("finished").hidden = !view || Boolean(view.card);
  const last = view?.last && `Last saved: “${CHOICES[view.last.choice].label}” for “${view.last.question}”`;
  say("recorded", action === "undo" && !view.refusal ? "Rating undone. Rate this one again." : last || "");
  if (!view) {
    sessionStorage.removeItem("rater");
    byId("name").select();
    byId("name").focus();
    return;
  }
  sessionStorage.setItem("rater", view.rater);
  document.title = byId("title").textContent = view.title;
  byId("leave").textContent = view.rater;
  byId("count").textContent = `${view.done} of ${view.total} rated`;
  Object.assign(byId("progress"), { max: view.total, value: view.done });
  byId("controls").replaceChildren(...view.choices.map(choiceButton), byId("undo"));
  if (view.card) showCard(view.card);
}

function choose(choice) {
  if (choice && view.card) post("choose", { rater: view.rater, ticket: view.card.ticket, choice });
}

function undo() {
  if (view.last) post("undo", { rater: view.rater, ticket: view.last.ticket });
}

async function resume() {
  const rater = sessionStorage.getItem("rater");
  if (rater) await post("next", { rater });
  if (!view) show(null);
}

// The second click of a double click would rate the next answers unseen, as a held key would.
const once = (act) => (event) => event.detail > 1 || act();
byId("undo").addEventListener("click", once(undo));
byId("leave").addEventListener("click", () => show(null));
byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  post("next", { rater: byId("name").value });
});
addEventListener("keydown", (event) => {
  if (!view || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // With Shift an arrow selects text, and in a table it scrolls.
  if (event.key.startsWith("Arrow") && (event.shiftKey || event.target.closest("table"))) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  if (key === "U") undo();
  else choose(view.choices.find((choice) => CHOICES[choice].keys.includes(key)));
});
// After a restart on the same port, the new address differs only in its token, which loads no new page.
addEventListener("hashchange", () => location.reload());
resume();
