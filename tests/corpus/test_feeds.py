import gzip
import re
import socket
import ssl
import sys
import time
from ipaddress import ip_address
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pytest
import trustme

import harness
from harness import InputError
from harness_plugins.corpus.feeds.download import Downloader, DownloadLimits, is_public
from harness_plugins.corpus.feeds.parse import parse_feed


def rss(*items):
    space = 'xmlns:podcast="https://podcastindex.org/namespace/1.0"'
    return f'<rss version="2.0" {space}><channel><language>en</language>{"".join(items)}</channel></rss>'


def item(title, *transcripts, audio=None, extra=""):
    tags = "".join(f'<podcast:transcript url={quoteattr(url)} type="text/plain"/>' for url in transcripts)
    tags += f'<enclosure url={quoteattr(audio)} type="audio/mpeg"/>' if audio else ""
    return f"<item><title>{escape(title)}</title><guid>{escape(title)}</guid>{tags}{extra}</item>"


def read_feed(*arguments):
    return parse_feed(*arguments).episodes


def redirect(to):
    def page(handler):
        handler.send_response(302)
        handler.send_header("Location", to)
        handler.end_headers()

    return page


def raw(start, then=b"", pause=0.0):
    """Sends `start`, and `then` for as long as the client listens."""

    def page(handler):
        handler.wfile.write(start)
        while then:
            handler.wfile.write(then)
            time.sleep(pause)

    return page


@pytest.fixture
def site(serve):
    site = serve()
    site.pages["/good.txt"] = "The tide lifted the ferry."
    site.feed = f"{site.url}/feed"
    return site


def reasons(result):
    return {each["source"].split(" (")[0]: each["reason"] for each in result.json["failed"]}


def test_a_published_transcript_spares_the_audio_and_is_fetched_once(corpus, site):
    day = "<pubDate>Sun, 19 Aug 2018 10:00:00 +0000</pubDate>"
    first = item("Tide", "/moved", audio="/tide.mp3", extra=day)
    site.pages |= {"/feed": rss(first), "/moved": redirect("/good.txt")}
    corpus.add(site.feed)
    [found] = corpus.search("ferry")
    assert (found["source"], found["date"]) == ("Tide (tide.mp3)", "2018-08-19")
    site.pages |= {"/feed": rss(item("Rust", "/新 a.vtt"), first)}
    site.pages["/%E6%96%B0%20a.vtt"] = gzip.compress(b"WEBVTT\n\n00:01.000 --> 00:02.000\nIron rusts.")
    site.asked.clear()
    assert corpus.add(site.feed).embedded == ["Iron rusts."]
    assert site.asked == ["/feed", "/%E6%96%B0%20a.vtt"]


def test_an_atom_feed_is_read(corpus, site):
    entry = '<entry><id>1</id><title>Tide</title><link rel="transcript" href="good.txt"/></entry>'
    site.pages["/feed"] = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'
    corpus.add(site.feed)
    assert corpus.texts() == {"Tide (good.txt)": "The tide lifted the ferry."}


@pytest.mark.skipif(sys.platform != "linux", reason="Only OpenSSL reads SSL_CERT_FILE.")
def test_https_needs_a_trusted_certificate(corpus, serve, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    site = serve(tls=tls)
    site.pages |= {"/feed": rss(item("Tide", "/a.txt")), "/a.txt": "It rose."}
    assert "CERTIFICATE_VERIFY_FAILED" in corpus.add(f"{site.url}/feed").err
    authority.cert_pem.write_to_path("trusted.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "trusted.pem")
    assert corpus.add(f"{site.url}/feed").embedded == ["It rose."]


def test_dead_and_silent_episodes_are_named_and_tried_again(corpus, site):
    site.pages["/feed"] = rss(item("Dead", "/late.txt"), item("Silent"), item("Good", "/no.txt", "/good.txt"))
    result = corpus.add(site.feed)
    assert (result.status, result.json["added"]) == (1, 1)
    assert "404" in reasons(result)["Dead"]
    assert "Silent: It has no audio" in result.err
    site.pages["/late.txt"] = "Here at last."
    result = corpus.add(site.feed)
    assert (result.status, result.embedded) == (0, ["Here at last."])


def test_links_reach_no_local_file_and_no_other_private_host(corpus, site, serve, tmp_path):
    other, secret = serve("127.0.0.2"), tmp_path / "secret.txt"
    secret.write_text("Classified")
    other.pages["/secret"] = "Classified"
    port = other.url.rpartition(":")[2]
    links = {
        "file": secret.as_uri(),
        "path": str(secret),
        "host": f"{other.url}/secret",
        "number": f"http://{int(ip_address('127.0.0.2'))}:{port}/secret",
        "login": f"http://127.0.0.1@127.0.0.2:{port}/secret",
        "redirect": "/to-host",
        "redirect to file": "/to-file",
    }
    site.pages |= {"/to-host": redirect(links["host"]), "/to-file": redirect(links["file"])}
    entity = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    good = item("Good", "/good.txt").replace("Good</title>", "Good&x;</title>")
    site.pages["/feed"] = entity + rss(*(item(name, link, audio=link) for name, link in links.items()), good)
    result = corpus.add(site.feed)
    assert (reasons(result).keys(), result.json["added"]) == (links.keys(), 1)
    assert other.asked == []
    assert b"Classified" not in Path("c/corpus.sqlite").read_bytes()


def test_a_feed_cannot_move_to_another_private_host_or_be_a_path(corpus, site, serve):
    other = serve("127.0.0.2")
    site.pages["/feed"] = redirect(f"{other.url}/feed")
    assert "private address" in corpus.add(site.feed).err
    Path("local.xml").write_text(rss(item("Good", f"{site.url}/good.txt")))
    site.pages["/feed"] = str(Path("local.xml").resolve())
    assert "not an RSS or Atom feed" in corpus.add(site.feed).err
    assert "private address" in reasons(corpus.add("local.xml"))["Good"]
    assert (other.asked, site.asked) == ([], ["/feed", "/feed"])


def test_titles_choose_no_path_and_a_feeds_key_is_not_stored(corpus, site, tmp_path):
    site.pages["/feed"] = rss(item("../../escaped", "/good.txt?key=hunter2"), item("Dead", "/no?key=hunter2"))
    result = corpus.add(f"{site.feed}?key=hunter2")
    assert result.json["added"] == 1
    assert not list(tmp_path.parent.glob("escaped*")) + list(tmp_path.rglob("escaped*"))
    assert "hunter2" not in result.err + result.out
    assert b"hunter2" not in Path("c/corpus.sqlite").read_bytes()


def paged(site, *pages, last=""):
    """Serves pages of episodes, each named by its day of the month. The last page links to `last`."""
    for number, days in enumerate(pages, 1):
        link = f"/page{number + 1}" if number < len(pages) else last
        following = f'<a:link xmlns:a="http://www.w3.org/2005/Atom" rel="next" href="{link}"/>' * bool(link)
        dates = {day: f"<pubDate>{day} Aug 2018 10:00:00 +0000</pubDate>" for day in days}
        episodes = (item(str(day), f"/{day}.txt", extra=date) for day, date in dates.items())
        site.pages[f"/page{number}"] = rss(following, *episodes)
        site.pages |= {f"/{day}.txt": f"Day {day}." for day in days}
    return f"{site.url}/page1"


def test_every_page_of_a_feed_is_read_once_even_if_they_overlap_or_loop(corpus, site):
    result = corpus.add(paged(site, [9, 8], [8, 7], [6], last="/page2"))
    assert (result.status, result.embedded) == (0, ["Day 6.", "Day 7.", "Day 8.", "Day 9."])
    assert result.json["added"] == 4


@pytest.mark.parametrize(("pages", "read"), [([[9, 8], [7], [6], [5]], 3), ([[5], [6], [7], [8, 9]], 4)])
def test_latest_takes_the_newest_of_all_pages_and_stops_at_older_ones(corpus, site, pages, read):
    assert corpus.add(paged(site, *pages), "--latest", 3).embedded == ["Day 7.", "Day 8.", "Day 9."]
    assert sum("page" in each for each in site.asked) == read


def test_a_later_page_is_held_to_the_same_guards(corpus, site, serve, monkeypatch):
    other = serve("127.0.0.2")
    result = corpus.add(paged(site, [9], last=f"{other.url}/page2"))
    assert (result.status, result.embedded, other.asked) == (1, ["Day 9."], [])
    assert "private address" in result.err
    monkeypatch.setattr("harness_plugins.corpus.feeds.MAX_PAGES", 2)
    result = corpus.add(paged(site, [9], [8], [7]))
    assert (result.status, result.embedded) == (1, ["Day 8."])
    assert "limit of 2 pages" in result.err


def test_a_login_and_the_host_name_are_sent_to_the_feed_and_no_key_is_logged(corpus, site, caplog):
    sent = []
    site.pages["/feed"] = lambda handler: (sent.append(handler.headers), redirect("/moved")(handler))
    site.pages["/moved"] = rss(item("Tide", "/good.txt"))
    host = site.url.replace("http://127.0.0.1", "localhost")
    with caplog.at_level("DEBUG"):
        assert corpus.add(f"http://ann:hunter2@{host}/feed?key=hunter2").json["added"] == 1
    assert (sent[0]["Host"], sent[0]["Authorization"]) == (host, "Basic YW5uOmh1bnRlcjI=")
    assert "hunter2" not in caplog.text


OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        (raw(OK + b"Content-Length: 99999999999\r\n\r\n"), "larger than the limit"),
        (raw(OK + b"\r\n", b"x" * 65536), "larger than the limit"),
        (raw(OK + b"\r\n", b"x", 0.05), "more than the limit of 2 s"),
        (raw(OK + b"X-Slow: ", b"x", 0.05), "more than the limit of 2 s"),
        (raw(OK + b"Content-Length: 100\r\n\r\nHalf"), "broke off"),
        (
            raw(OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(1 << 20))),
            "larger than the limit",
        ),
        (redirect("/bad"), "redirects more than"),
    ],
)
def test_downloads_are_limited_and_never_taken_in_part(corpus, site, page, reason):
    site.pages |= {"/feed": rss(item("Bad", "/bad")), "/bad": page}
    result = corpus.add(site.feed, "--max-megabytes", 0.2, "--max-seconds", 2 if "2 s" in reason else 60)
    assert reason in reasons(result)["Bad"]
    assert (corpus.texts(), list(Path("c/.scratch").iterdir())) == ({}, [])


def test_a_transcript_in_the_feeds_language_and_with_times_comes_first():
    tags = """<podcast:transcript url="es" type="text/vtt" language="es"/>
    <podcast:transcript url="srt" type="application/srt"></podcast:transcript>
    <podcast:transcript url="html" type="text/html"/>"""
    [episode] = read_feed(rss(item("A", extra=tags)).encode(), "", "feed")
    assert episode.transcripts == ("srt", "html", "es")


def test_a_real_feed_is_followed(corpus, site, public_data):
    feed = (public_data / "podcast/podcasting20.xml").read_text(encoding="utf-8")
    site.pages["/feed"] = re.sub(r'\b(url|href)="https?://[^/"]*', rf'\1="{site.url}', feed)
    site.pages["/PC20-57-Captions.srt"] = (public_data / "podcast/transcript.srt").read_bytes()
    result = corpus.add(site.feed, "--latest", 2)
    assert (result.json["added"], len(result.json["failed"])) == (1, 1)
    assert "57" in corpus.search("rookie mistakes")[0]["source"]
    church = read_feed((public_data / "podcast/church.xml").read_bytes(), "", "church.xml")
    assert (len(church), church[-1].title, church[-1].date) == (99, "Luke Part 20", "2018-08-19")


# These open no connection.


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 192.0.0.192 224.0.0.1
    255.255.255.255 ::1 :: fe80::1 fd00:ec2::254 fec0::1 ff02::1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::a00:1
    64:ff9b:1::1 2002:a00:1::""".split(),  # noqa: SIM905
)
def test_private_addresses_are_known_in_every_form(address):
    assert not is_public(ip_address(address))


def test_a_name_that_resolves_anew_to_a_private_address_is_refused(monkeypatch, tmp_path):
    answers, connected = iter(["8.8.8.8", "2606:4700::1", "10.0.0.1"]), []

    def refuse(address, *_, **__):
        connected.append(address[0])
        raise ConnectionRefusedError("refused")

    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (next(answers), 80))])
    monkeypatch.setattr(socket, "create_connection", refuse)
    downloader = Downloader()
    for from_user, problem in [(True, "refused"), (False, "refused"), (False, "private")]:
        with pytest.raises(InputError, match=problem):
            downloader.download(
                "http://feed.invalid", tmp_path / "a", DownloadLimits(1, 1), from_user=from_user
            )
    assert connected == ["8.8.8.8", "2606:4700::1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_feed_gives_every_transcript_and_only_small_entities_in_any_encoding(encoding):
    def feed(value):
        body = rss(item("One", "http://a.test/1", "http://a.test/2").replace("One</title>", "&e;</title>"))
        return f'<!DOCTYPE rss [\n<!ENTITY e "{value}">\n]>{body}'.encode(encoding)

    [episode] = read_feed(feed("&#233;"), "", "a.xml")
    assert (episode.title, len(episode.transcripts)) == ("é", 2)
    with pytest.raises(InputError, match="limit of 32"):
        read_feed(feed("x" * 1000), "", "a.xml")


def test_a_feed_is_decoded_as_it_declares_or_as_the_user_says_and_never_by_guess():
    saved = rss(item("Kůň")).encode("cp1250")
    declared = b'<?xml version="1.0" encoding="windows-1250"?>' + saved
    assert (
        read_feed(declared, "", "a.xml")[0].title == read_feed(saved, "", "a.xml", "cp1250")[0].title == "Kůň"
    )
    with pytest.raises(InputError, match="--encoding"):
        read_feed(saved, "", "a.xml")


def test_a_feed_file_that_moves_with_its_corpus_keeps_its_episodes(corpus, site, monkeypatch):
    monkeypatch.setattr(
        "harness_plugins.corpus.feeds.download.is_public", lambda address: address.is_loopback
    )
    Path("old").mkdir()
    Path("old/feed.xml").write_text(rss(item("Tide", f"{site.url}/good.txt")))
    harness.corpus_add("old/c", "old/feed.xml", embedder="bag:words")
    Path("old").rename("new")
    assert harness.corpus_add("new/c", "new/feed.xml").unchanged == 1


def test_a_feed_that_unpacks_past_the_limit_is_refused(corpus):
    Path("a.xml").write_bytes(gzip.compress(rss(" " * (65 << 20)).encode(), 1))
    assert "limit of 64 MiB" in reasons(corpus.add("a.xml"))["a.xml"]
