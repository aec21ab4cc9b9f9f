"""HTML, as a reader sees it."""

from html.parser import HTMLParser

from harness_plugins.corpus.document import Document, date_in

_UNSEEN = {"script", "style", "template", "noscript", "nav", "svg", "select"}
_BLOCKS = {
    *("p", "div", "br", "hr", "li", "dt", "dd", "tr", "pre", "blockquote", "caption", "figcaption", "table"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "dl", "address", "summary", "details", "figure"),
    *("main", "article", "section", "header", "footer", "aside", "form", "body"),
}
_DATES = {"date", "article:published_time", "dc.date", "dcterms.created", "datepublished"}


def read_html(text: str, name: str) -> Document:
    page = _Page()
    page.feed(text)
    page.close()
    page.end_block()
    return Document(name, "\n\n".join(page.blocks), " ".join(page.title.split()), page.date)


class _Page(HTMLParser):
    """Builds no tree, so no depth of nesting loses text."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[str] = []
        self.title = self.date = ""
        self._pieces: list[str] = []
        self._unseen: list[str] = []
        self._in_title = self._in_pre = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSEEN:
            self._unseen.append(tag)
        elif tag == "meta" and any((value or "").lower() in _DATES for _, value in attrs):
            self.date = self.date or date_in(dict(attrs).get("content") or "")
        self._boundary(tag, opens=True)

    def handle_endtag(self, tag: str) -> None:
        if self._unseen and tag == self._unseen[-1]:
            self._unseen.pop()
        self._boundary(tag, opens=False)

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if self._in_title:
            self.title += data
        else:
            self._pieces.append(data)

    def end_block(self) -> None:
        text, self._pieces = "".join(self._pieces), []
        if text.strip():
            self.blocks.append(text.strip() if self._in_pre else " ".join(text.split()))

    def _boundary(self, tag: str, opens: bool) -> None:
        if tag in _BLOCKS:
            self.end_block()
        if tag in ("td", "th"):
            self._pieces.append(" ")
        elif tag == "title":
            self._in_title = opens
        elif tag == "pre":
            self._in_pre = opens
