"""Each stated limit refuses input far past it, in a process whose memory is capped.

"Quickly" is judged by how little was read, which a busy machine cannot change. `pytest -s` shows the times.
"""

import asyncio
import io
import sys
import zipfile
import zlib
from contextlib import contextmanager, suppress
from time import monotonic

import httpx
import psutil
import pytest

from tests.harness import TOKEN

MB = 2**20
CAP = 400 * MB
BUFFERS = 32 * MB  # What the sockets at both ends may hold.
IMPORTS = "/api/portfolios/1/imports"
FORM = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="trades.csv"\r\n\r\n'


@contextmanager
def timed(limit):
    began = monotonic()
    yield
    print(f"{limit}: refused in {monotonic() - began:.2f} s")


async def pour(writer, first, until):
    """Send chunks without end. Returns how many bytes went before `until` was true, or the other end left."""
    sent, chunk = 0, first + b" " * MB
    with suppress(ConnectionError):
        while not until() and sent < 4 * CAP:
            writer.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            await writer.drain()
            await asyncio.sleep(0)
            sent, chunk = sent + MB, b" " * MB
    return sent


async def post_without_end(system, path, kind, first):
    reader, writer = await asyncio.open_connection(*system.options["addr"].split(":"))
    head = f"POST {path} HTTP/1.1\r\nHost: {system.options['addr']}\r\nAuthorization: Bearer {TOKEN}\r\n"
    writer.write(f"{head}Content-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
    answer = asyncio.create_task(reader.readline())
    sent = await pour(writer, first, answer.done)
    status = int((await answer).split()[1])
    writer.transport.abort()
    return status, sent


def zip_of_two_gigabytes(stated_size):
    packer = zlib.compressobj(wbits=-15)
    megabyte = packer.compress(b"0" * MB) + packer.flush(zlib.Z_FULL_FLUSH)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("trades.csv", megabyte * 2000 + packer.flush())
        entry = archive.getinfo("trades.csv")
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, stated_size
    return packed.getvalue()


@pytest.fixture
async def endless_source():
    poured = []

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        poured.append(await pour(writer, b"", writer.is_closing))
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", poured


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can cap another process's memory")
async def test_each_limit_refuses_under_a_memory_cap(system, endless_source):
    sources_url, poured = endless_source
    process = await system.spawn("coordinator", "prices", sources_url=sources_url)
    psutil.Process(process.popen.pid).rlimit(psutil.RLIMIT_DATA, (CAP, CAP))
    await system.portfolio()

    async def refusal(status, method, path, **request):
        return (await system.call(method, path, status, **request))["detail"]

    for limit, stated, request in [
        ("Upload", 21 * MB, (IMPORTS, "multipart/form-data; boundary=edge", FORM)),
        ("Body", MB, ("/api/portfolios", "application/json", b'{"name": "')),
        ("Sign-in form", MB, ("/sign-in", "application/x-www-form-urlencoded", b"token=")),
    ]:
        with timed(limit):
            status, sent = await post_without_end(system, *request)
        assert status in (400, 413), limit
        assert sent < stated + BUFFERS, limit

    with timed("A portfolio's times"):
        times = {"news": {"times": ["09:00"] * 100_000}}
        assert "at most 24" in await refusal(422, "PATCH", "/api/portfolios/1/settings", json=times)
    with timed("Chain length"):
        steps = {"steps": [{"job": "health"}] * 50_000}
        assert "at most 50" in await refusal(422, "PUT", "/api/chains/long", json=steps)

    honest, lying = ({"file": ("trades.zip", zip_of_two_gigabytes(size))} for size in (2000 * MB, 1000))
    with timed("Zip expansion"):
        assert "unpacks to" in await refusal(413, "POST", IMPORTS, files=honest)
    with timed("Zip expansion, understated"):
        assert "memory" not in await refusal(422, "POST", IMPORTS, files=lying)

    with timed("Reply size"):
        run = await system.run("prices", "prices")
    assert run["status"] == "failed"
    assert "larger than" in run["summary"]
    assert max(poured) < 32 * MB + BUFFERS

    async with httpx.AsyncClient(base_url=system.url) as stranger:
        with timed("Sign-in rate, 30 tries"):
            answers = [await stranger.post("/sign-in", data={"token": f"wrong-{n}"}) for n in range(30)]
    assert answers[0].status_code == 401
    assert 429 in {answer.status_code for answer in answers}

    assert await process.is_ready()
    assert "MemoryError" not in process.log.read_text()
