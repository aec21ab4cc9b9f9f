// Shows an answer's Markdown formatted, with its source a click away. The rating page uses this file too.
// It covers what chat models write: headings, lists, tables, quotes, code and emphasis. The answer's text only
// ever becomes text nodes, so its HTML, links, images and backslashes (as in LaTeX) stay as they were written.
"use strict";

const markdownBlock = (() => {
  const MAX_LENGTH = 100_000;
  const MAX_DEPTH = 16;
  const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,})/;
  const HEADING = /^ {0,3}(#{1,6}) +(\S.*)/;
  const RULE = /^ {0,3}([-*])(?: *\1){2,} *$/;
  const QUOTE = /^ {0,3}>(?: |$)/;
  const ITEM = /^( *)(?:[-*+]|(\d{1,3})[.)]) +(?=\S)/;
  const DELIMITER_CELL = /^:?-+:?$/;
  const INLINE = /(?<!`)(`{1,3})(?!`)(.+?)(?<!`)\1(?!`)|\*+|_+|~+/g;
  const EMPHASIS = { "*": "em", _: "em", "**": "strong", "~~": "s" };

  function make(tag, children = [], properties = {}) {
    const made = Object.assign(document.createElement(tag), properties);
    for (const child of children) made.append(child);
    return made;
  }

  // Whether a run of marks can start and end emphasis. Those in 2*3*4, x**2, COUNT(*) and snake_case can't.
  function roles(mark, before = " ", after = " ") {
    const arithmetic = /[A-Za-z0-9)]/.test(before) && /[A-Za-z0-9($]/.test(after);
    if (arithmetic || before === "\\" || !(mark in EMPHASIS || mark === "***")) return {};
    return {
      opens: /[^\s.,;:)\]}]/.test(after) && (mark !== "_" || /[\s("“*]/.test(before)),
      closes: /\S/.test(before) && (mark !== "_" || /[^\p{L}\p{N}{]/u.test(after)),
    };
  }

  function inline(text) {
    const parts = [];
    const open = []; // The places in `parts` of marks that may yet be closed.
    let end = 0;
    for (const found of text.matchAll(INLINE)) {
      parts.push(text.slice(end, found.index));
      end = found.index + found[0].length;
      if (found[1]) {
        parts.push(make("code", [found[2]]));
        continue;
      }
      let mark = found[0];
      const { opens, closes } = roles(mark, text[found.index - 1], text[end]);
      const matches = (at) => (opens && mark !== "***" ? parts[at] === mark : parts[at][0] === mark[0]);
      for (let last; closes && mark && (last = open.findLastIndex(matches)) >= 0; ) {
        const [at] = open.splice(last);
        const used = mark.slice(0, Math.min(2, parts[at].length));
        parts.push(make(EMPHASIS[used], parts.splice(at + 1)));
        [parts[at], mark] = [parts[at].slice(used.length), mark.slice(used.length)];
        if (parts[at]) open.push(at);
      }
      if (opens && mark && open.length < MAX_DEPTH) open.push(parts.length);
      parts.push(mark);
    }
    return [...parts, text.slice(end)];
  }

  const indent = (line) => line.search(/[^ ]|$/);
  const dedent = (line, most) => line.slice(Math.min(most, indent(line)));
  const cells = (line) =>
    line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
  const row = (tag, line) => make("tr", cells(line).map((cell) => make(tag, inline(cell))));

  function blocks(lines, depth) {
    let at = 0;
    const takeWhile = (keep) => {
      const start = at;
      while (at < lines.length && keep(lines[at])) at++;
      return lines.slice(start, at);
    };

    function code([, margin, fence]) {
      at++;
      const body = takeWhile((line) => !(line.trim().startsWith(fence) && /^(`+|~+)$/.test(line.trim())));
      at++;
      return make("pre", [make("code", [body.map((line) => dedent(line, margin.length)).join("\n")])]);
    }

    function table() {
      const head = make("thead", [row("th", lines[at])]);
      at += 2;
      return make("table", [head, make("tbody", takeWhile((line) => line.includes("|")).map((line) => row("td", line)))]);
    }

    function list(numbered) {
      const items = [];
      for (let found; (found = ITEM.exec(lines[at] ?? "")) && Boolean(found[2]) === numbered && !RULE.test(lines[at]); ) {
        const [marker, margin, number] = found;
        const first = lines[at++].slice(marker.length);
        const wraps = () => lines[at - 1].trim() && !reader();
        const rest = takeWhile((line) => !line.trim() || indent(line) > margin.length || wraps());
        const content = blocks([first, ...rest.map((line) => dedent(line, marker.length))], depth + 1);
        items.push(make("li", content, numbered ? { value: Number(number) } : {}));
      }
      return make(numbered ? "ol" : "ul", items);
    }

    // The function that reads the block which starts at the current line, unless that is a paragraph.
    function reader() {
      const [line, next = ""] = [lines[at], lines[at + 1]];
      const [fence, heading, item] = [FENCE, HEADING, ITEM].map((pattern) => pattern.exec(line));
      const oneLine = (tag, text) => () => (at++, make(tag, inline(text)));
      const quote = () => make("blockquote", blocks(takeWhile((each) => QUOTE.test(each)).map((each) => each.replace(QUOTE, "")), depth + 1));
      if (fence) return () => code(fence);
      if (heading) return oneLine(`h${heading[1].length}`, heading[2]);
      if (RULE.test(line)) return oneLine("hr", "");
      if (line.includes("|") && next.includes("|") && cells(next).every((cell) => DELIMITER_CELL.test(cell))) return table;
      if (depth === MAX_DEPTH) return null;
      return item ? () => list(Boolean(item[2])) : QUOTE.test(line) ? quote : null;
    }

    const paragraph = () => make("p", inline(takeWhile((line) => line.trim() && !reader()).join("\n")));
    const found = [];
    for (takeWhile((line) => !line.trim()); at < lines.length; takeWhile((line) => !line.trim())) {
      found.push((reader() ?? paragraph)());
    }
    return found;
  }

  return (text) => {
    const source = make("p", [text], { className: "text", dir: "auto" });
    if (text.length > MAX_LENGTH) return source;
    const lines = text.replace(/^\t+/gm, (tabs) => "    ".repeat(tabs.length)).split(/\r\n|[\n\r\u2028\u2029]/);
    const rendered = make("div", blocks(lines, 0), { className: "markdown", dir: "auto" });
    if (!rendered.querySelector(":not(p)")) return source;
    const toggle = make("button", [], { type: "button", className: "source" });
    const showSource = (shown) => {
      [source.hidden, rendered.hidden] = [!shown, shown];
      toggle.textContent = shown ? "Show formatted" : "Show source";
    };
    toggle.onclick = () => showSource(source.hidden);
    showSource(false);
    return make("div", [rendered, source, toggle]);
  };
})();
