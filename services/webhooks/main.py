import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import urlsplit

import httpx
from pydantic import SecretStr

from contracts.http_call import SECRET, HttpCall
from ebenezer.runtime.context import Context, Service
from ebenezer.runtime.jobs import Passing, Permanent, Step, job
from ebenezer.sources.fetcher import retry_after


def with_secrets(text: str, secrets: Mapping[str, SecretStr]) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if name not in secrets:
            raise Permanent(f"{name} is not set where the webhooks service runs")
        return secrets[name].get_secret_value().strip()

    return SECRET.sub(value, text)


@job("http")
async def call_url(step: Step[httpx.AsyncClient]) -> str:
    call, secrets = HttpCall.model_validate(step.params), step.settings.named_secrets
    headers = {name: with_secrets(value, secrets).strip() for name, value in call.headers.items()}
    # Many hooks keep their secret in the path, so messages name the host alone.
    host = urlsplit(call.url).netloc
    try:
        async with (
            asyncio.timeout(call.timeout_seconds),
            step.resources.stream(
                call.method,
                with_secrets(call.url, secrets),
                headers=headers | {"Idempotency-Key": step.key},
                content=call.body if isinstance(call.body, str) else None,
                json=None if isinstance(call.body, str) else call.body,
            ) as response,  # The body is never read, so its size does not matter.
        ):
            status = response.status_code
    except TimeoutError:
        raise Passing(f"{host} did not answer within {call.timeout_seconds:g} s") from None
    except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError):
        raise Permanent(f"the request to {host} cannot be sent: check its URL, headers and secrets") from None
    except httpx.TransportError as error:
        raise Passing(f"{host} could not be reached: {str(error) or type(error).__name__}") from None
    answered = f"{host} answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if response.is_success:
        return answered
    if response.is_server_error or status in (408, 429):
        raise Passing(answered, retry_after(response.headers))
    raise Permanent(answered)


@asynccontextmanager
async def lifespan(_: Context) -> AsyncIterator[httpx.AsyncClient]:
    # Redirects are not followed, and cookies not kept: one chain's secrets must reach no other address.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    async with httpx.AsyncClient(
        timeout=None, cookies=no_cookies, headers={"User-Agent": "Ebenezer"}
    ) as client:
        yield client


service = Service(jobs=[call_url], lifespan=lifespan)
