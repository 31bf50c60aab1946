from datetime import UTC, datetime

import pytest

from ebenezer.sources import filings, google_news
from ebenezer.sources.errors import Unreadable
from tests.sources.stub import answering, reply

NOW = datetime(2026, 10, 16, 8, tzinfo=UTC)


def rss(title="A - B", link="https://news.example/1", day=15):
    item = f"<title>{title}</title><link>{link}</link><pubDate>{day} Oct 2026 07:00:00 GMT</pubDate>"
    return f"<rss><channel><item>{item}<source>B</source></item></channel></rss>".encode()


async def test_google_is_asked_by_name_and_gives_the_newest_first(shared):
    async with answering(reply((shared / "sources/google-news/google_news_TCS.xml").read_bytes())) as site:
        found = await google_news.stories(site.web, "Tata Consultancy Services Ltd.", NOW, 3)
    query = '"Tata Consultancy Services" share when:3d'
    assert site.asked[0].query == {"q": query, "hl": "en-IN", "gl": "IN", "ceid": "IN:en"}
    assert [story.published_at for story in found] == sorted((s.published_at for s in found), reverse=True)
    story = next(story for story in found if story.publisher == "Univest")
    assert story.title == "TCS Share Price rises 2.65%: price action and valuation"
    assert story.published_at == datetime(2026, 10, 15, 18, 23, 13, tzinfo=UTC)


def test_the_other_recorded_feeds(shared):
    folder = shared / "sources/google-news"
    whole = google_news.parse((folder / "google_news.xml").read_bytes())
    assert len({story.key for story in whole}) == 92
    assert not any(story.title.endswith(f" - {story.publisher}") for story in whole)
    assert google_news.parse((folder / "written/empty.xml").read_bytes()) == []


async def test_a_story_older_than_asked_for_is_dropped():
    async with answering(reply(rss(day=12))) as site:
        assert await google_news.stories(site.web, "Acme", NOW, 3) == []


def test_a_headline_stays_text_and_only_a_web_link_is_kept():
    (story,) = google_news.parse(rss("&lt;b&gt;Up&lt;/b&gt; - or\n down - B", "javascript:alert(1)"))
    assert (story.title, story.url) == ("<b>Up</b> - or down", "")


@pytest.mark.parametrize(
    "body", [b"", b"<html><body>Sorry</body></html>", rss()[:-9], b'<!DOCTYPE r [<!ENTITY a "b">]>' + rss()]
)
async def test_a_block_page_or_cut_feed_is_not_taken_for_no_news(body):
    async with answering(reply(body)) as site:
        with pytest.raises(Unreadable, match=r"^Google News: "):
            await google_news.stories(site.web, "Acme", NOW, 3)


async def test_recorded_filings(shared):
    folder = shared / "sources/bse-announcements"
    pages = [
        reply((folder / name).read_bytes())
        for name in ("ann_sub_category_get_data.json", "written/empty.json")
    ]
    async with answering(*pages) as site:
        found = await filings.stories(site.web, "500325", datetime(2026, 6, 9, 20, tzinfo=UTC), 3)
    assert [asked.query["pageno"] for asked in site.asked] == ["1", "2"]
    assert (site.asked[0].query["strPrevDate"], site.asked[0].query["strToDate"]) == ("20260607", "20260610")
    assert site.asked[0].headers["origin"] == "https://www.bseindia.com"
    assert len(found) == 2
    assert found[0].title.startswith("Update On Institutional Investors' Meeting")
    assert found[0].summary.endswith("in the said one-on-one meeting.")
    assert found[0].published_at == datetime(2026, 6, 9, 14, 14, 2, 210000, tzinfo=UTC)
    assert found[0].url.endswith("/AttachLive/94035dd9-d667-49df-8161-a90b6c8cd851.pdf")
    (uncategorised,), total = filings.parse((folder / "announcements.json").read_bytes())
    assert (uncategorised.category[:7], total) == ("Reg. 39", 1292)


def page(*ids, total):
    rows = [{"NEWSID": id, "NEWSSUB": "Results", "NEWS_DT": "2026-10-15T10:00:00"} for id in ids]
    return reply({"Table": rows, "Table1": [{"ROWCNT": total}]})


@pytest.mark.parametrize(
    ("pages", "count", "requests"),
    [
        ([page("a", "b", total=3), page("c", total=3)], 3, 2),
        ([page("a", total=9)], 1, 2),  # The same page for ever.
        ([page(total=0)], 0, 1),
        ([reply({})], 0, 1),
        ([reply("No Record Found!")], 0, 1),
    ],
)
async def test_filings_are_paged_until_there_are_no_more(pages, count, requests):
    async with answering(*pages) as site:
        assert len(await filings.stories(site.web, "500325", NOW, 3)) == count
    assert len(site.asked) == requests


async def test_silence_about_a_large_company_fails_the_probes():
    async with answering(reply(b"<rss><channel/></rss>"), reply({})) as site:
        for source in (google_news, filings):
            with pytest.raises(Unreadable, match="Reliance Industries"):
                await source.probe(site.web, NOW)
