"""The coordinator's API, as the commands use it."""

from collections.abc import Iterator
from functools import cached_property
from http import HTTPStatus
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

import typer

from ebenezer.cli.output import Failure, Json, warn
from ebenezer.local import instance

if TYPE_CHECKING:
    import httpx

PAGE = 1000
REMOTE = "Another machine"

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        envvar="EBENEZER_URL",
        help="The coordinator's address. Default: the `ebenezer up` on this machine.",
        rich_help_panel=REMOTE,
    ),
]
Token = Annotated[
    str | None,
    typer.Option(
        "--token",
        envvar="EBENEZER_TOKEN",
        help="An owner's or a member's token. Default: EBENEZER_OWNER_TOKEN.",
        rich_help_panel=REMOTE,
    ),
]


def segment(name: object) -> str:
    """A name as one part of a path."""
    return quote(str(name), safe=":", errors="replace").replace(".", "%2E")


def local_url(address: str) -> str:
    """How this machine reaches a server that listens at HOST:PORT."""
    from ebenezer.runtime.settings import host_and_port

    host, port = host_and_port(address)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Api:
    def __init__(self, url: str, token: str, *, direct: bool) -> None:
        import httpx

        self.url = url.rstrip("/")
        if not url.startswith(("http://", "https://")):
            raise Failure(f"{url!r} is not an address such as http://127.0.0.1:8080.")
        if not (token.isascii() and token.isprintable()):
            raise Failure("The token has characters that no token has. Copy it again.")
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=httpx.Timeout(300, connect=10),
            trust_env=not direct,  # A proxy must not be handed the token of a local instance.
        )

    def send(self, method: str, path: str, **options: Any) -> "httpx.Response":
        import httpx

        try:
            return self._http.request(method, self.url + path, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            reason = str(error) or type(error).__name__
            raise Failure(f"Ebenezer does not answer at {self.url}: {reason}", {"status": 503}) from None

    def request(self, method: str, path: str, **options: Any) -> "httpx.Response":
        response = self.send(method, "/api" + path, **options)
        if response.is_success:
            return response
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            raise Failure(f"{self.url} does not accept this token.", {"status": response.status_code})
        problem = self.read(response)
        raise Failure(str(problem.get("detail") or response.reason_phrase), problem)

    def read(self, response: "httpx.Response") -> Json:
        try:
            return dict(response.json()) if response.content else {}
        except (ValueError, TypeError):
            raise Failure(
                f"{self.url} answered {response.status_code}, and not as Ebenezer does.",
                {"status": response.status_code},
            ) from None

    def call(self, method: str, path: str, **options: Any) -> Json:
        return self.read(self.request(method, path, **options))

    def get(self, path: str, **params: Any) -> Json:
        return self.call("GET", path, params={k: v for k, v in params.items() if v is not None})

    def each(self, path: str, /, page: int = PAGE, **params: Any) -> Iterator[Json]:
        cursor = None
        while True:
            found = self.get(path, limit=page, cursor=cursor, **params)
            yield from found["items"]
            if not (cursor := found["next"]):
                return

    def first(self, limit: int, path: str, **params: Any) -> list[Json]:
        return list(islice(self.each(path, min(limit, PAGE), **params), limit))

    @cached_property
    def zone(self) -> ZoneInfo | None:
        """The zone that schedules keep. A member may not ask, and sees this machine's."""
        response = self.send("GET", "/api/settings")
        return ZoneInfo(self.read(response)["time_zone"]) if response.is_success else None


def connect(url: str | None, token: str | None) -> Api:
    """The instance that was named, else a running `up`, else a coordinator at EBENEZER_ADDR."""
    from ebenezer.runtime.settings import load_settings

    settings = load_settings()
    running = instance.find(settings.home)
    if running and (url or running.url).rstrip("/") == running.url:
        if running.demo:
            warn("This is the demo, with simulated prices.", "dim")
        return Api(running.url, token or running.token, direct=True)
    token = token or (settings.owner_token.get_secret_value() if settings.owner_token else None)
    if token:
        return Api(url or local_url(settings.addr), token, direct=url is None)
    if url:
        raise Failure(f"Give a token for {url}, with --token or EBENEZER_TOKEN.")
    raise Failure(
        f"Ebenezer is not running from {settings.home}. Start it with `ebenezer up`, "
        "or name another instance with --url and --token."
    )
