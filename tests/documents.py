"""The generated documents. `python -m tests.documents` writes them again."""

import json
from pathlib import Path

from contracts import asyncapi
from services.coordinator.app import routes

DOCS = Path(__file__).resolve().parents[1] / "docs"


def generated():
    app = routes()
    return {"openapi.json": app.openapi(), "asyncapi.json": asyncapi.document(app.version)}


if __name__ == "__main__":
    for name, document in generated().items():
        (DOCS / name).write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", "utf-8")
