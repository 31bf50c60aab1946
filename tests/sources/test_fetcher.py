import asyncio
import gzip
import io
import threading
import tracemalloc
import zipfile
from datetime import date
from time import monotonic

import pytest

from ebenezer.local.server import free_port
from ebenezer.runtime.faults import Passing, Permanent
from ebenezer.sources import fetcher, nse
from ebenezer.sources.errors import NoFile, Refused, Unavailable, Unreadable
from ebenezer.sources.fetcher import MB, Fetcher, Party, retry_after
from tests.sources.stub import answering, reply

PARTY = Party("Example", max_bytes=MB)
URL = "https://source.example/file"
DAY = date(2026, 8, 18)


async def test_a_mirror_is_asked_for_the_host_path_and_query():
    async with answering(reply(b"ok")) as site:
        assert await site.web.read(PARTY, URL, bytes, params={"q": "M&M"}) == b"ok"
    assert (site.asked[0].path, site.asked[0].query) == ("/source.example/file", {"q": "M&M"})
    assert site.asked[0].headers["user-agent"].startswith("Mozilla/")


async def test_a_proxy_in_the_environment_is_not_used_for_loopback(monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    async with answering(reply(b"ok")) as site:
        assert await site.web.read(PARTY, URL, bytes) == b"ok"


async def test_parsing_happens_off_the_event_loop():
    async with answering(reply()) as site:
        assert await site.web.read(PARTY, URL, lambda _: threading.get_ident()) != threading.get_ident()


@pytest.mark.parametrize(
    "fault", [reply(status=503), reply(status=429), reply(status=408), reply(b"half", content_length=8), b""]
)
async def test_a_passing_fault_is_retried(fault):
    async with answering(fault, reply(b"ok")) as site:
        assert await site.web.read(PARTY, URL, bytes) == b"ok"


async def test_retries_are_bounded_and_the_fault_names_the_source():
    async with answering(reply(status=503)) as site:
        with pytest.raises(Passing, match=r"^Example: answered 503"):
            await site.web.read(PARTY, URL, bytes)
    assert len(site.asked) == 3


async def test_a_source_that_is_not_listening_is_a_passing_fault():
    async with Fetcher(f"http://127.0.0.1:{free_port()}") as web:
        with pytest.raises(Unavailable, match="Example: could not connect"):
            await web.read(PARTY, URL, bytes)


@pytest.mark.parametrize("status", [302, 400, 401, 403, 404])
async def test_a_refusal_is_neither_retried_nor_followed(status):
    async with answering(reply(status=status, location="/elsewhere")) as site:
        with pytest.raises(Refused, match=f"Example: answered {status}") as caught:
            await site.web.read(PARTY, URL, bytes)
    assert isinstance(caught.value, Permanent)
    assert len(site.asked) == 1


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (reply(b"<html>", 404), NoFile),
        (reply(b"<html>", 403), Refused),
        (reply(b"<html>Access Denied</html>"), Unreadable),
        (reply(b""), Unreadable),
    ],
)
async def test_only_a_404_from_nse_can_be_a_holiday(answer, fault):
    async with answering(answer) as site:
        with pytest.raises(Permanent, match=r"^NSE: ") as caught:
            await nse.closes(site.web, DAY)
    assert type(caught.value) is fault


async def test_a_short_retry_after_is_waited_out():
    async with answering(reply(status=429, retry_after=1), reply(b"ok")) as site:
        assert await site.web.read(PARTY, URL, bytes) == b"ok"
    assert site.asked[1].at - site.asked[0].at >= 0.99


async def test_a_long_retry_after_goes_to_the_caller_and_quiets_the_requests_behind_it():
    async with answering(reply(status=429, retry_after=119)) as site:
        reads = [site.web.read(PARTY, URL, bytes) for _ in range(40)]
        faults = await asyncio.gather(*reads, return_exceptions=True)
    assert all(isinstance(fault, Unavailable) and 10 < fault.retry_after <= 119 for fault in faults)
    assert len(site.asked) <= fetcher.CONNECTIONS_PER_HOST


@pytest.mark.parametrize(
    ("asked", "seconds"),
    [
        ("120", 120),
        ("Tue, 18 Aug 2026 12:01:30 GMT", 90),
        ("Tue, 18 Aug 2026 11:00:00 GMT", 0),
        ("9" * 400, 86_400),
        ("soon", None),
        ("-5", None),
    ],
)
def test_retry_after_is_read_as_seconds_or_by_the_servers_own_clock(asked, seconds):
    assert retry_after({"retry-after": asked, "date": "Tue, 18 Aug 2026 12:00:00 GMT"}) == seconds


async def test_a_host_is_paced_across_fetchers(monkeypatch):
    monkeypatch.setattr(fetcher, "LOOPBACK", ())
    party = Party("Example", pace=(4, 1))
    async with answering(reply()) as site, Fetcher(site.url) as other:
        started = monotonic()
        await asyncio.gather(*(web.read(party, URL, bytes) for web in (site.web, other) * 3))
    assert site.asked[-1].at - started >= 0.49  # Four at once, then one each quarter of a second.


async def test_a_reply_that_drips_for_ever_is_given_up():
    async def drip(writer):
        writer.write(reply(content_length=10**6))
        while True:
            writer.write(b".")
            await writer.drain()
            await asyncio.sleep(0.01)

    async with answering(drip) as site:
        with pytest.raises(Unavailable, match=r"no whole reply in 0\.1 s"):
            await site.web.read(Party("Example", seconds=0.1), URL, bytes)


async def test_a_reply_without_end_is_refused_at_the_limit():
    async def flood(writer):
        writer.write(reply(content_length=10**12))
        while True:
            writer.write(bytes(65536))
            await writer.drain()

    async with answering(flood) as site:
        with pytest.raises(Unreadable, match="Example: the reply is larger than 1 MB"):
            await site.web.read(PARTY, URL, bytes)


async def test_a_compressed_reply_is_read_unless_it_is_cut():
    packed = gzip.compress(b"ok" * 100)
    async with answering(*(reply(body, content_encoding="gzip") for body in (packed, packed[:-9]))) as site:
        assert await site.web.read(PARTY, URL, bytes) == b"ok" * 100
        with pytest.raises(Unavailable, match="cut or damaged"):
            await site.web.read(PARTY, URL, bytes)


async def peak_memory_while_refused(read, message):
    tracemalloc.start()
    try:
        with pytest.raises(Unreadable, match=message):
            await read
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


async def test_a_reply_that_inflates_past_the_limit_is_refused_without_being_inflated():
    gigabyte = gzip.compress(bytes(4 * MB)) * 250
    async with answering(reply(gigabyte, content_encoding="gzip")) as site:
        assert await peak_memory_while_refused(site.web.read(PARTY, URL, bytes), "larger than") < 16 * MB


def zip_of(megabytes, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive,
        archive.open("a.csv", "w") as table,
    ):
        for _ in range(megabytes):
            table.write(bytes(MB))
    return packed.getvalue()


async def test_a_zip_that_unpacks_past_the_limit_is_refused_without_being_unpacked():
    async with answering(reply(zip_of(96))) as site:
        message = "NSE: the zip unpacks to more than 16 MB"
        assert await peak_memory_while_refused(nse.closes(site.web, DAY), message) < 64 * MB


def test_a_zip_method_that_cannot_be_bounded_is_refused():
    with pytest.raises(ValueError, match="plainly packed"):
        nse.parse_closes(zip_of(1, zipfile.ZIP_BZIP2), DAY)


@pytest.mark.parametrize("key", ["secret\nkey", "secret₹key"])
async def test_a_key_that_cannot_be_sent_is_refused_without_being_quoted(key):
    async with answering(reply()) as site:
        with pytest.raises(Refused, match="address or key") as caught:
            await site.web.read(Party("Example", {"Authorization": key}), URL, bytes)
    assert "secret" not in str(caught.value)
