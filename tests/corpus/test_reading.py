import gzip
import io
import json
import sys
import zipfile

import docx
import pytest

from harness import InputError
from harness_plugins.corpus.readers import read_documents


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_documents(tmp_path / name, **options))

    return read


def pdf(*pages):
    """A PDF with each page's lines in Helvetica. Readers rebuild its missing table of offsets."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for lines in pages:
        stream = "BT /F1 10 Tf 12 TL 40 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects)} 0 R"
            "/Resources<</Font<</F1 3 0 R>>>>>>"
        )
    kids = " ".join(f"{number} 0 R" for number in range(5, len(objects) + 1, 2))
    objects[1] = f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_text_reads_the_same_however_it_was_saved(read, encoding):
    saved = "公司法\r\n\r\n监事的任期每届为三年。\r\n".encode(encoding)
    [found] = read("2023-12-29 law.txt", saved, encoding="gbk" if encoding == "gbk" else None)
    assert (found.text, found.title, found.date) == (
        "公司法\n\n监事的任期每届为三年。",
        "公司法",
        "2023-12-29",
    )


def test_unseen_differences_in_text_are_evened_out(read):
    [found] = read("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n<v\xa0Zoe\u0308>A\xa0cafe\u0301\0")
    assert found.text == "Zoë: A café"


def test_front_matter_gives_title_and_date(read):
    [found] = read("a.md", '---\ntitle: "Rust"\ntags:\n  - iron\ndate: 1855-01-07\n---\n# Iron\n\nIt rusts.')
    assert (found.text, found.title, found.date) == ("# Iron\n\nIt rusts.", "Rust", "1855-01-07")


def test_html_gives_what_a_reader_sees(read):
    page = """<title>Mill</title><meta name="date" content="2020-02-03"><style>p{}</style><nav>Home</nav>
    <script>let a = "<p>no</p>"</script><p>Owen <b>Pry</b>ce &amp;
    sons<p>built it<table><tr><td>a<td>b</table>"""
    [found] = read("a.html", page + "<div>" * 5000 + "deep")
    assert found.text == "Owen Pryce & sons\n\nbuilt it\n\na b\n\ndeep"
    assert (found.title, found.date) == ("Mill", "2020-02-03")


def test_pdf_lines_are_joined_and_pages_remembered(read):
    first = [
        "The ferry ran aground on the bank and all the pas-",
        "sengers waited for the tide to come back and to",
    ]
    [found] = read("a.pdf", pdf(first, ["lift her off."]))
    assert found.text == (
        "The ferry ran aground on the bank and all the passengers waited for the tide to come back and to "
        "lift her off."
    )
    assert found.places == ((0, "page 1"), (found.text.index("lift"), "page 2"))


def test_docx_keeps_paragraphs_and_tables_in_order(tmp_path):
    written = docx.Document()
    written.add_paragraph("Before ").add_run("the table.").bold = True
    for cell, text in zip(written.add_table(1, 2).rows[0].cells, ["Year", "1912"], strict=True):
        cell.text = text
    written.add_paragraph("之后。")
    written.save(tmp_path / "a.docx")
    [found] = read_documents(tmp_path / "a.docx")
    assert found.text == "Before the table.\n\nYear\t1912\n\n之后。"


def test_captions_lose_their_numbers_and_markup_but_no_words(read):
    srt = "1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>It ended in</i>\r\n\r\n"
    srt += "2\r\n01:02:03,000 --> 01:02:04,000\r\n1945\r\n"
    [found] = read("a.srt", srt)
    assert (found.text, found.places) == ("It ended in 1945", ((0, "0:00:01"), (12, "1:02:03")))
    vtt = "WEBVTT\n\nNOTE x\n\nid\n00:01.000 --> 00:02.000 line:0\n<v Ann>Q&amp;A\n\n"
    vtt += "00:02.000 --> 00:03.000\n<v Ann>now\n<v Bo>No"
    assert read("a.vtt", vtt)[0].text == "Ann: Q&A now\n\nBo: No"


def test_scrolling_captions_say_each_line_once(read):
    cues = ["so<00:00:01.100><c> we</c>", "so we\nwent<00:00:02.100><c> home</c>", "went home"]
    vtt = "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{cue}\n\n" for n, cue in enumerate(cues))
    assert read("a.vtt", vtt)[0].text == "so we went home"


def test_a_json_transcript_is_no_table(read):
    segments = [{"startTime": 1, "body": "监事"}, {"startTime": 2, "body": "任期"}]
    assert read("a.json", json.dumps({"version": "1.0.0", "segments": segments}))[0].text == "监事任期"


def test_each_row_is_a_document(read):
    found = read("a.csv", "Title;Content;Date;Source\nMill;It grinds.;2020/2/3;survey\nBell;It rings.;;\n")
    assert [(each.source, each.title, each.text) for each in found] == [
        ("a.csv#survey", "Mill", "It grinds."),
        ("a.csv#2", "Bell", "It rings."),
    ]
    assert found[0].date == "2020-02-03"


def test_a_table_with_no_text_column_keeps_every_cell(read):
    table = "instruction,input,output\nAdd,1 and 2,3\n"
    assert read("a.csv", table)[0].text == "instruction: Add\ninput: 1 and 2\noutput: 3"
    assert read("a.csv", table, text_column="output")[0].text == "3"


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.pdf", "not a PDF", "damaged"),
        ("a.pdf", pdf([]), "OCR"),
        ("a.docx", "not a zip", "damaged"),
        ("a.txt", b"\x89PNG\0\0\0\2" * 50, "not text"),
        ("a.doc", "old", "Save it as"),
    ],
)
def test_what_cannot_be_read_is_named(read, name, content, advice):
    with pytest.raises(InputError, match=f"{name}.*{advice}"):
        read(name, content)


@pytest.mark.parametrize(
    "page",
    [
        "<div><nav><a>Home</div><p>Kept.",
        "<nav><select><option>Go</nav><p>Kept.",
        "<p><svg><title>Icon</title></p></body></html>Kept.",
        '<?xml version="1.0" encoding="latin-1"?><script src="a.js"/><p>Kept.</p>',
    ],
)
def test_a_tag_that_is_left_open_does_not_hide_the_rest_of_a_page(read, page):
    assert [each.text for each in read("a.html", page)] == ["Kept."]


def test_captions_keep_words_that_stand_after_a_blank_line(read):
    srt = "1\n00:00:01,000 --> 00:00:02,000\nIt ended\n\nin\n\n2\n00:00:03,000 --> 00:00:04,000\nMay\n"
    for line_end in ("\n", "\r\r\n"):
        assert read("a.srt", srt.replace("\n", line_end))[0].text == "It ended in May"
    vtt = "WEBVTT\n\n00:01.000 --> 00:02.000\n \nIn\n1945\n\n00:02.000 --> 00:03.000\nit\n\nNOTE\nno\n\nend\n"
    assert read("a.vtt", vtt + "00:03.000 --> 00:04.000\nended")[0].text == "In 1945 it ended"


def word(body, part="word/document.xml", start=""):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(part, f'{start}<document xmlns="urn:word">{body}</document>')
    return file.getvalue()


def test_a_docx_from_word_for_the_web_is_read_with_its_changes_accepted_and_its_columns_in_place(read):
    row = "<tr><tc><t>a</t></tc><tc/><tc><p><t>b</t></p><p><t>c</t></p></tc></tr>"
    body = f"<p><del><t>No</t></del><ins><t>Q&amp;A</t></ins></p>{row}"
    assert read("a.docx", word(body, "word/document2.xml"))[0].text == "Q&A\n\na\t\tb c"


def test_front_matter_that_never_ends_is_text(read):
    text = "---\na: 1\n" + "-b: 2\n" * 200 + "The end."
    assert read("a.md", text)[0].text == text


def stating_a_gigabyte(data):
    at = data.index(b"PK\1\2") + 24
    return data[:at] + (1 << 30).to_bytes(4, "little") + data[at + 4 :]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.docx", lambda: stating_a_gigabyte(word("")), "limit of 256 MiB"),
        ("a.docx", lambda: word("<p>" * 300 + "</p>" * 300), "limit of 250 levels"),
        ("a.docx", lambda: word("<t>&a;</t>", start='<!DOCTYPE d [<!ENTITY a "b">]>'), "damaged"),
        ("a.html", lambda: "<div>" * 20_000, "limit of 10,000 levels"),
        ("a.html", lambda: gzip.compress(b" " * (65 << 20), 1), "limit of 64 MiB"),
        ("a.srt", lambda: gzip.compress(b" " * (65 << 20), 1), "limit of 64 MiB"),
        ("a.pdf", lambda: pdf(*[[]] * 20_001), "limit of 20,000 pages"),
    ],
)
def test_a_file_past_a_limit_is_refused(read, name, content, advice):
    with pytest.raises(InputError, match=f"{name}.*{advice}"):
        read(name, content())


def test_a_page_of_too_many_elements_is_refused(read, monkeypatch):
    monkeypatch.setattr("harness_plugins.corpus.readers.markup.MAX_ELEMENTS", 100)
    with pytest.raises(InputError, match="limit of 100 elements"):
        read("a.html", "<br>" * 100)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits a process's memory.")
def test_a_pdf_that_takes_too_much_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr("harness_plugins.corpus.readers.pdf.MAX_PDF_MEMORY", 100 << 20)
    assert read("a.pdf", pdf(["x"]))[0].text == "x"
    with pytest.raises(InputError, match="limits of 100 MiB"):
        read("a.pdf", pdf(["x"] * 500_000))
