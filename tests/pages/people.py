"""Members and browser sessions, for tests."""

from selectolax.lexbor import LexborHTMLParser

AS_BROWSER = {"Accept": "text/html"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def add_member(system, *portfolios, name="Meera"):
    return await system.call("POST", "/api/members", 201, json={"name": name, "portfolios": portfolios})


async def read_page(client, path, **request):
    response = await client.get(path, follow_redirects=True, **request)
    assert response.status_code == 200, (path, response.text)
    return LexborHTMLParser(response.text)


def words(node):
    return " ".join(node.text().split())


async def sign_in(visitor, token):
    """The headers that this browser's own pages would send."""
    visitor.cookies.clear()
    page = await read_page(visitor, "/sign-in", params={"token": token})
    cookie = visitor.cookies["ebenezer_session"]
    visitor.cookies.clear()
    csrf = page.css_first("meta[name=csrf-token]").attributes["content"]
    return {"Cookie": f"ebenezer_session={cookie}", "X-CSRF-Token": csrf}
