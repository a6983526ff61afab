"""Seeded damage to a sample: to its lines and characters, or, where it is JSON, to its values."""

import json
import re
from contextlib import suppress

SPLINTERS = [
    *"|`*_#-:;,.()[]{}<>\"'\\/&!?@$%=~ \t\r\n\0\f\xa0\u2028\ufeff\u0301²٣ßİſK𝒳",
    *("```", "---", "**", "## ", "- ", "\n\n", "\n  ", "<!--", "-->", "\x1b[", "../", "&a ", "*a", "!!set ", "? "),
    *(r"\u0000", r"\ud800", r'"\0"', r'"\ud800"', r'"\U7fffffff"', r'"\UFFFFFFFF"', "&#0;", "%YAML 9", "null", "None"),
    *(
        "0",
        "-1",
        "1e999",
        "NaN",
        "9" * 20,
        "9" * 4_300,
        "9" * 5_000,
        "0001-01-01T00:00+23:59",
        "9999-12-31T23:59-23:59",
    ),
]
VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    2**63,
    10**400,
    "",
    " ",
    "\0",
    "\ud800",
    "x" * 300,
    [],
    {},
    [[]],
    [None],
    [{}],
    {"": 0},
]
DEEP = ["[" * 400 + "]" * 400, "[" * 1_200 + "]" * 1_200, '{"a":' * 400 + "0" + "}" * 400]
WORD = re.compile(r"\w+|\W")


def mutated(chance, samples):
    text = chance.choice(samples)
    for _ in range(chance.choice((1, 1, 2, 3, 6))):
        text = chance.choice((_lines, _words, _words, _values, _values))(chance, text, chance.choice(samples))
    return text


def _lines(chance, text, other):
    lines, others = text.split("\n"), other.split("\n")
    at, start = chance.randrange(len(lines)), chance.randrange(len(others))
    lines[at : at + chance.choice((0, 1, 1, 3, len(lines)))] = others[start : start + chance.choice((0, 1, 1, 4))]
    return "\n".join(lines)


def _words(chance, text, other):
    words = WORD.findall(text)
    at = chance.randrange(len(words) + 1)
    source = chance.choice((SPLINTERS, SPLINTERS, SPLINTERS, WORD.findall(other), [""], DEEP))
    words[at : at + chance.choice((0, 1, 1, 2, 9))] = [chance.choice(source)]
    return "".join(words)


def _values(chance, text, other):
    """Of the whole text, or of one of its lines."""
    pieces = text.split("\n") if text.startswith('{"') else [text]
    at = chance.randrange(len(pieces))
    with suppress(ValueError, RecursionError):
        if places := list(_places(document := json.loads(pieces[at]))):
            (holder, key), (donor, name) = chance.choice(places), chance.choice(places)
            value = chance.choice((*VALUES, *[json.loads(json.dumps(donor[name]))] * 6, *[KeyError] * 3))
            holder[key] = value
            if value is KeyError:
                del holder[key]
            pieces[at] = json.dumps(document)
            return "\n".join(pieces)
    return _words(chance, text, other)


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
