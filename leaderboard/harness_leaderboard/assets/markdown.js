// Shows an answer as rendered Markdown, with its source a click away. The rating page uses this file too.
"use strict";

// `html` is made by render_markdown, which escapes the answer's own HTML. Without it the text is plain.
function markdownBlock(text, html) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const source = make("p", { className: "text", dir: "auto", textContent: text });
  if (!html) return source;
  const rendered = make("div", { className: "markdown", dir: "auto", innerHTML: html });
  const toggle = make("button", { type: "button", className: "source" });
  const showSource = (shown) => {
    [source.hidden, rendered.hidden] = [!shown, shown];
    toggle.textContent = shown ? "Show formatted" : "Show source";
  };
  toggle.onclick = () => showSource(source.hidden);
  showSource(false);
  const block = make("div");
  block.append(rendered, source, toggle);
  return block;
}
