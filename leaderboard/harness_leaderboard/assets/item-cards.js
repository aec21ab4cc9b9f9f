// Draws one item with its answers. Text only ever becomes text nodes, so it can't be taken for markup.
"use strict";

const FINDINGS = {
  claims: "Claims of the reference",
  answer_claims: "Claims of the answer",
  criteria: "Rubric",
};
const TONES = {
  supported: "better",
  met: "better",
  contradicted: "worse",
  unsupported: "worse",
  unmet: "worse",
};

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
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

const labelled = (className, label, text) => element("div", className, element("small", "", label), textBlock("", text));

function turns(label, list) {
  return list && folded(`${label} (${list.length})`, async () => list.map(([role, text]) => labelled("turn", role, text)));
}

function findings([kind, found]) {
  const line = ([text, verdict, reason]) => {
    const badge = element("span", `verdict ${TONES[verdict] ?? ""}`, verdict);
    return element("li", "", badge, textBlock("", text, reason && element("small", "", ` ${reason}`)));
  };
  return element("div", "findings", element("small", "", FINDINGS[kind]), element("ul", "", ...found.map(line)));
}

function outcomeOf(run, at, metric) {
  const score = run.score(at, metric);
  if (run.answers[at].failed) return { word: "failed", badge: element("span", "flag warn", "failed") };
  if (score === null) return { word: "", badge: null };
  const scored = `${metric.name}: ${figure(score)}`;
  if (metric.passMark === null) return { word: "", badge: element("span", "verdict", scored) };
  const [word, tone] = score >= metric.passMark ? ["right", "better"] : ["wrong", "worse"];
  return { word, badge: element("span", `verdict ${tone}`, Number.isInteger(score) ? word : `${word}, ${scored}`) };
}

function answerCard(run, at, metric, place) {
  const answer = run.answers[at];
  const { word, badge } = outcomeOf(run, at, metric);
  const flags = [
    answer.corrected && "corrected",
    answer.no_answer && "no answer",
    answer.cut && "reached max_tokens",
  ].filter(Boolean);
  const others = run.metrics
    .map((name, index) => [name, answer.scores[index]])
    .filter(([name, score]) => name !== run.key(metric) && name !== "no_answer" && score !== null)
    .map(([name, score]) => `${name}: ${figure(score)}`);
  const passages = async () =>
    answer.passages.map(([index, score]) => {
      const [source, text] = run.passages[index];
      return labelled("passage", `${source} · score ${figure(score)}`, text);
    });
  const prompt = async () => [textBlock("prompt", (await run.prompts())[at])];
  const output = answer.output && markdownBlock(answer.output, answer.html);
  if (output) output.classList.add("output");
  return element(
    "div",
    `answer ${word}`,
    element("div", "tags", element("span", "key", place), element("small", "who", run.name), badge),
    turns("System prompt and earlier turns", answer.before?.map((index) => run.turns[index])),
    turns("Earlier tool calls and results", answer.after?.map((index) => run.turns[index])),
    answer.reasoning && folded("Reasoning", async () => [textBlock("reasoning", answer.reasoning)]),
    output,
    ...(answer.tool_calls ?? []).map((call) => labelled("call", "Tool call", call)),
    answer.reason && element("p", "note reason", answer.reason),
    ...Object.entries(answer.findings ?? {}).map(findings),
    (flags.length || others.length) > 0 &&
      element("p", "note tags", ...flags.map((flag) => element("span", "flag", flag)), others.join(" · ")),
    answer.passages && folded(`Retrieved passages (${answer.passages.length})`, passages),
    run.prompts && folded("Prompt", prompt),
  );
}

function itemCard(question, at, runs, metric, letter) {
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
  const answers = runs.map((run, place) => answerCard(run, at, metric, letter(place)));
  const card = element("li", "card item", asked, element("div", "answers", ...answers));
  card.tabIndex = -1;
  return card;
}
