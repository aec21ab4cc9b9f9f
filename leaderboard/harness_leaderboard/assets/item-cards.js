// Draws one item with its answers. Text only ever becomes text nodes, so it can't be taken for markup.
"use strict";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function textBlock(className, ...children) {
  return Object.assign(element("p", `text ${className}`, ...children), { dir: "auto" });
}

const figure = (number) => String(Number.isInteger(number) ? number : Number(number.toPrecision(4)));

// Its content is made when it first opens.
function folded(label, content) {
  const details = element("details", "", element("summary", "", label));
  const fill = async () => details.append(...(await content().catch((error) => [error.message])));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function outcomeOf(run, at) {
  const score = run.score(at);
  if (run.answers[at].failed) return { word: "failed", badge: element("span", "flag warn", "failed") };
  if (score === null) return { word: "", badge: null };
  if (!run.rightOrWrong) {
    return { word: "", badge: element("span", "verdict", `${run.scoreName}: ${figure(score)}`) };
  }
  const word = score ? "right" : "wrong";
  return { word, badge: element("span", `verdict ${score ? "better" : "worse"}`, word) };
}

function answerCard(run, at, place) {
  const answer = run.answers[at];
  const { word, badge } = outcomeOf(run, at);
  const flags = [
    answer.corrected && "corrected",
    answer.silent && "no answer",
    answer.cut && "length limit",
  ].filter(Boolean);
  const others = run.metrics
    .map((name, index) => [name, answer.scores[index]])
    .filter(([name, score]) => name !== run.scoreName && score !== null)
    .map(([name, score]) => `${name}: ${figure(score)}`);
  const passages = async () =>
    answer.passages.map(([index, score]) => {
      const [source, text] = run.passages[index];
      const heading = element("small", "", `${source} · score ${figure(score)}`);
      return element("div", "passage", heading, textBlock("", text));
    });
  const prompt = async () => [textBlock("prompt", (await run.prompts())[at])];
  return element(
    "div",
    `answer ${word}`,
    element("div", "tags", element("span", "key", place), element("small", "who", run.name), badge),
    answer.output && textBlock("output", answer.output),
    answer.reason && element("p", "note reason", answer.reason),
    (flags.length || others.length) > 0 &&
      element("p", "note tags", ...flags.map((flag) => element("span", "flag", flag)), others.join(" · ")),
    answer.passages && folded(`Retrieved passages (${answer.passages.length})`, passages),
    run.prompts && folded("Prompt", prompt),
  );
}

function itemCard(question, at, runs, letter) {
  const start = question.start && element("span", "start", question.start);
  const groups = question.groups.map((group) => element("span", "flag", group));
  const asked = element(
    "div",
    "asked",
    element("div", "tags", element("small", "id", `Item ${question.id}`), ...groups),
    (question.question || start) &&
      textBlock("question", question.question, question.question && start && "\n", start),
    question.expected?.length > 0 &&
      textBlock("expected", element("small", "", "Expected"), question.expected.join("  |  ")),
  );
  const answers = runs.map((run, place) => answerCard(run, at, letter(place)));
  const card = element("li", "card item", asked, element("div", "answers", ...answers));
  card.tabIndex = -1;
  return card;
}
