import json
import re
from pathlib import Path

import pytest

from ebenezer.runtime.settings import Settings
from tests.documents import DOCS, generated


@pytest.mark.parametrize("name", ["openapi.json", "asyncapi.json"])
def test_a_generated_document_is_not_stale(name):
    stored = json.loads((DOCS / name).read_text("utf-8"))
    assert stored == json.loads(json.dumps(generated()[name])), "run `python -m tests.documents`"


def test_the_configuration_page_gives_each_setting_with_its_default():
    rows = dict(
        re.findall(r"^\| `([A-Z_*]+)` \| (.*?) \|", (DOCS / "configuration.md").read_text("utf-8"), re.M)
    )
    special = {"tz": "TZ", "named_secrets": "EBENEZER_SECRET_*"}
    fields = {special.get(name, f"EBENEZER_{name.upper()}"): f for name, f in Settings.model_fields.items()}
    assert rows.keys() - {"EBENEZER_URL", "EBENEZER_TOKEN"} == fields.keys()  # Those two are the commands'.
    for variable, field in fields.items():
        if isinstance(field.default, bool | int | float | str):
            assert rows[variable] == f"`{str(field.default).lower()}`", variable


@pytest.mark.parametrize(
    "page", [*sorted(DOCS.glob("*.md")), *sorted(DOCS.parent.glob("*.md"))], ids=lambda p: p.name
)
def test_a_page_links_only_to_files_and_headings_that_exist(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = target.partition("#")
        linked = Path(page.parent, path) if path else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], target
