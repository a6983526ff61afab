"""What it means for a row to hold a word that someone typed: in any letter case, with or without its accents."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any

from django.db.models import Func, IntegerField, Q
from django.db.models.functions import Length
from django.db.models.lookups import LessThan

from orchestration.formats.text import search_words

MOST_WORDS = 20
LONGEST = 100  # PostgreSQL refuses a pattern that is much longer.
LATIN = (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))


class Bytes(Func):
    function = "OCTET_LENGTH"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


def words_of(typed: str) -> list[str]:
    return [word[:LONGEST] for word in typed.split()[:MOST_WORDS]]


@cache
def _accented() -> dict[str, str]:
    """By each plain letter, the same with every accent."""
    found: dict[str, str] = defaultdict(str)
    for letter in map(chr, LATIN):
        found[search_words(letter).split()[-1]] += letter
    return dict(found)


def spellings(word: str) -> str:
    """A pattern for Python and PostgreSQL alike. A letter that is typed with an accent must have that accent."""
    parts = []
    for letter in unicodedata.normalize("NFC", word).lower():
        if letter.isascii() and letter.isalpha():
            parts.append(f"[{letter}{letter.upper()}{_accented().get(letter, '')}][\u0300-\u036f]*")
        else:
            forms = {unicodedata.normalize(form, case) for form in ("NFC", "NFD") for case in (letter, letter.upper())}
            parts.append(f"(?:{'|'.join(map(re.escape, sorted(forms)))})")
    return "".join(parts)


def holding(word: str, *fields: str) -> Q:
    """For a table with no `Searchable`. The pattern is slow, so only text that is not all ASCII is put to it."""
    found = Q()
    for field in fields:
        found |= Q(**{f"{field}__icontains": word})
        found |= Q(LessThan(Length(field), Bytes(field)), **{f"{field}__regex": spellings(word)})
    return found
