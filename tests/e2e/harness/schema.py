"""Holds JSON output to docs/report.schema.json."""

import json

from . import ROOT


def _closed(node):
    """Readers must allow new fields, but here an undocumented one is a mistake."""
    if "properties" in node:
        node["additionalProperties"] = False
    return node


def validate(reports):
    import jsonschema  # Not at the top, since `make check` collects every test without it.

    schema = json.loads((ROOT / "docs/report.schema.json").read_text(), object_hook=_closed)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert reports
    for report in reports:
        jsonschema.Draft202012Validator(schema).validate(report)
