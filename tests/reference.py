"""`make reference`: writes the reference pages of the manual from the code. Each keeps its own text above the mark.

Nothing here uses argparse's help formatter, whose output differs between Python versions and terminal widths.
"""

import argparse
import os
import re
from collections import defaultdict
from pathlib import Path

import django
from markdown.extensions.toc import slugify

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- `make reference` writes the rest of this page from the code. -->"
EVERYWHERE = ("help", "json", "directory")  # Options that the top of the page describes.


def prose(text):
    """On one line, and with nothing that Markdown would take for a tag, a cell's end or emphasis."""
    parts = re.split(r"(`[^`]*`)", " ".join((text or "").split()))
    parts[::2] = [re.sub(r"([*|])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2]]
    return "".join(parts)


def table(head, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in (head, ["---"] * len(head), *rows)) if rows else ""


def contents(headings):
    return " ·\n".join(f"[{heading}](#{slugify(heading, '-')})" for heading in headings)


def commands(parser, words=()):
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield " ".join(words), parser
    for group in groups:
        for word, child in group.choices.items():
            yield from commands(child, (*words, word))


def spelt(action):
    value = action.metavar or ("|".join(action.choices) if action.choices else action.dest.upper())
    value = " ".join(value) if isinstance(value, tuple) else value
    value += "…" if action.nargs in ("*", "+") else ""
    if not action.option_strings:
        return value
    value = "" if action.nargs == 0 else f"[{value}]" if action.nargs == "?" else value
    return f"{'|'.join(action.option_strings)} {value}".strip()


def usage(name, parser, actions):
    parts = {}
    for action in sorted(actions, key=lambda each: bool(each.option_strings)):
        group = next((each for each in parser._mutually_exclusive_groups if action in each._group_actions), None)
        needed = action.required if action.option_strings else action.nargs not in ("?", "*")
        if group:
            text = " | ".join(map(spelt, group._group_actions))
            parts[group] = f"({text})" if group.required else f"[{text}]"
        else:
            repeats = "…" if isinstance(action, argparse._AppendAction) else ""
            parts[action] = (spelt(action) if needed else f"[{spelt(action)}]") + repeats
    lines = [f"cyclegate {name}"]
    for part in parts.values():
        lines[-1:] = [f"{lines[-1]} {part}"] if len(lines[-1] + part) < 100 else [lines[-1], f"    {part}"]
    return "\n".join(["```text", *lines, "```"])


def cli():
    from orchestration.client.arguments import parser, subcommand

    found = dict(commands(parser()))
    usual = {action.help for action in subcommand("land")._actions}  # ID and --timeout
    yield contents(sorted(found))
    for name, command in found.items():
        actions = [a for a in command._actions if a.dest not in EVERYWHERE and a.help != argparse.SUPPRESS]
        described = [action for action in actions if action.help and action.help not in usual]
        rows = [(f"`{spelt(a).replace('|', '/')}`", prose(a.help.replace("%%", "%"))) for a in described]
        yield from (f"## {name}", prose(command.description), usage(name, command, actions))
        yield table(("Option", "Meaning"), rows)


def kind(schema):
    """A JSON schema's type, in words. Choices are sorted, since `typing` keeps the order that it saw first."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name.startswith("Items_"):
            inner = name.removeprefix("Items_").removesuffix("_")
            return f"page of {'object' if inner.startswith('dict') else kind({'$ref': inner})}"
        return f"[{name}](#{name.lower()})"
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return ", ".join(f"`{choice}`" for choice in sorted(filter(None, map(str, choices))))
    if several := schema.get("anyOf") or schema.get("allOf"):
        return " or ".join(sorted(dict.fromkeys(map(kind, several)), key=lambda each: (each == "null", each)))
    if schema.get("type") == "array":
        return f"list of {kind(schema['items'])}" if schema.get("items") else "list"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"map of {kind(values)}"
    return "file" if schema.get("format") == "binary" else schema.get("type", "any")


def fields(schema):
    required = schema.get("required", [])
    return table(
        ("Field", "Type", "Meaning"),
        [
            (f"`{name}{'' if name in required else '?'}`", kind(field), prose(field.get("description")))
            for name, field in schema.get("properties", {}).items()
        ],
    )


def shapes(schemas, level):
    for name, schema in sorted(schemas.items()):
        if not name.startswith("Items_"):
            yield from (f"{level} {name}", prose(schema.get("description")), fields(schema) or kind(schema))


def parameter(each):
    choices = f" ({kind(each['schema'])})" if "enum" in each["schema"] else ""
    return f"`{each['name']}{'' if each['required'] else '?'}`{choices}"


def body(content):
    return ", ".join(
        kind(each["schema"]) if "schema" in each else media for media, each in content.get("content", {}).items()
    )


def rest():
    from orchestration.api.routes import api

    described, topics = api.get_openapi_schema(path_prefix="/api/v1/"), defaultdict(list)
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            query = [each for each in operation["parameters"] if each["in"] == "query" and each["name"] != "project"]
            topics[f"Operations on {operation['tags'][0]}"].append(
                (
                    f"`{method.upper()} {path.removeprefix('/api/v1/')}`",
                    prose(operation["description"]),
                    " ".join([*map(parameter, query), body(operation.get("requestBody", {}))]).strip(),
                    body(operation["responses"][200]),
                )
            )
    yield contents([*sorted(topics), "Shapes"])
    for topic, rows in sorted(topics.items()):
        yield from (f"## {topic}", table(("Operation", "Does", "Takes", "Gives"), rows))
    yield "## Shapes"
    yield from shapes(described["components"]["schemas"], "###")


def mcp():
    from orchestration.client.tools import TOOLS
    from orchestration.rules.roles import spoken

    shared = {}
    yield contents(sorted(TOOLS))
    for name, tool in sorted(TOOLS.items()):
        schema = tool.arguments.model_json_schema()
        shared |= schema.get("$defs", {})
        about = [f"For: {', '.join(sorted(map(spoken, tool.roles)))}."]
        about += ["Listed only where task packages are in use."] if tool.for_packages else []
        about += [f"Only on stdio: {', '.join(f'`{each}`' for each in tool.local)}."] if tool.local else []
        yield from (f"## {name}", prose(tool.description), " ".join(about), fields(schema))
    yield "## Shapes"
    yield from shapes(shared, "###")


def pages():
    """Each file, with the text that it should have."""
    for name, parts in (("cli.md", cli), ("api.md", rest), ("mcp.md", mcp)):
        own = (DOCS / name).read_text(encoding="utf-8").partition(MARK)[0].strip()
        yield DOCS / name, "\n\n".join(filter(None, (own, MARK, *parts()))) + "\n"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    for file, text in pages():
        file.write_text(text, encoding="utf-8")
