"""Write every generated file: `python -m tools.generate`."""

import json
from pathlib import Path

from tools import reference
from tools.dashboards import DASHBOARDS
from tools.schemas import CHANNELS, asyncapi, json_schema

ROOT = Path(__file__).parents[1]


def generated() -> dict[str, str]:
    """Each file's text, by its path in the repository."""
    documents = {f"schemas/{each.schema_file}": json_schema(each.message) for each in CHANNELS}
    documents["schemas/asyncapi.json"] = asyncapi()
    documents |= {f"deploy/grafana/dashboards/{name}.json": d for name, d in DASHBOARDS.items()}
    return {
        **{path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()},
        "docs/metrics.md": reference.metrics_page(),
        "docs/settings.md": reference.settings_page(),
        "docs/messages.md": reference.messages_page(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).write_text(text, encoding="utf-8")
