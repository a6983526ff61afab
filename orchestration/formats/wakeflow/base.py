"""What all these files share: reading the JSON, naming the file, and keeping thread ids out."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from orchestration.formats.text import require_storable
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within
from orchestration.rules.words import some

Document = dict[str, Any]
CURRENT, TRANSPORT = ".wakeflow-active/current", ".wakeflow-local/wakeflow-delivery"
STATE, EVENTS = "wakeflow-state.json", "controller-events.jsonl"
OURS = {"writtenBy": "cyclegate"}  # marks the files that an export may replace
DEEPEST, MOST_FAULTS = 50, 200
HIDDEN = "[thread id]"
THREAD_KEY = re.compile(r"thread[_-]?id", re.IGNORECASE)
THREAD_IN_TEXT = re.compile(
    # It must look like an id, since a task may well speak of `thread_id = current`.
    r"""thread[\s_-]?id\\?["']?\s{0,9}[:=]\s{0,9}\\?["']?((?=[\w-]{0,99}\d)[\w-]{12,200})"""
    r"|threads?(?:[\s_-]?id)?[\s/:#]{1,3}([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
    re.IGNORECASE,
)

Id = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Text = Annotated[str, StringConstraints(min_length=1)]
Texts = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    BeforeValidator(lambda value: [each for each in value if each != ""] if isinstance(value, list) else value or []),
]
Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Shape(BaseModel):
    """Keys are in camel case, unknown ones are allowed, and null means absent."""

    model_config = ConfigDict(alias_generator=to_camel, str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _present(cls, value: Any) -> Any:
        return present(value) if isinstance(value, dict) else value

    def written(self) -> Document:
        return self.model_dump(by_alias=True, exclude_none=True)


class Reason(NamedTuple):
    code: str
    message: str
    fix: str


class Faulty(BadInput):
    def __init__(self, what: str, reasons: list[Reason]):
        self.reasons = reasons[:MOST_FAULTS]
        said = some([f"{reason.code}: {reason.message} ({reason.fix})" for reason in reasons], 5)
        super().__init__(f"{what}. {said}.", code=reasons[0].code, data={"reasons": listed(self.reasons)})


def listed(reasons: Iterable[Reason]) -> list[Document]:
    return [reason._asdict() for reason in reasons]


def present(document: Document) -> Document:
    return {key: value for key, value in document.items() if value is not None}


Model = TypeVar("Model", bound=Shape)


def shaped(model: type[Model], document: Any, noun: str) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        faults = [(".".join(map(str, each["loc"])), each["msg"]) for each in error.errors()[:MOST_FAULTS]]
        reasons = [Reason(f"{noun}-malformed", f"{place or noun}: {said}", "correct it") for place, said in faults]
        raise Faulty(f"The {noun} is malformed", reasons) from None


def read_json(given: str | Document, noun: str, threads: Iterable[str] = ()) -> Document:
    """One object, also when it is pasted inside a code fence. No thread id gets past this."""
    try:
        text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        require_within("document", text)
        text = re.sub(r"\A```\w*|```\Z", "", text.removeprefix("\ufeff").strip())
        document = json.loads(text, parse_constant=_refuse, parse_float=_finite)
        if not isinstance(document, dict):
            raise ValueError("it must be one object")
        try:
            require_storable(document, "it")
        except BadInput as error:
            raise ValueError(error.message.rstrip(".")) from None
        return dict(without_threads(document, threads))
    except (ValueError, RecursionError) as error:
        reason = Reason(f"{noun}-not-json", str(error), "write it as one JSON object")
        raise Faulty(f"The {noun} is not valid JSON", [reason]) from None


def _refuse(word: str) -> float:
    raise ValueError(f"{word} is not a number that JSON has")


def _finite(word: str) -> float:
    return number if abs(number := float(word)) != float("inf") else _refuse(word)


def without_threads(value: Any, known: Iterable[str] = ()) -> Any:
    """Drops each `threadId`, and masks in all text its value, the `known` ids, and whatever is labelled as one."""
    own, text = set(thread_ids(value)), json.dumps(value, ensure_ascii=False)
    require_within("threads", len(own))
    named = own | {each for each in known if each in text}
    found = sorted((each for each in named if len(each) >= 6), key=len, reverse=True)
    ids = re.compile("|".join(map(re.escape, found)) or "(?!)")

    def cleaned(item: Any) -> Any:
        if isinstance(item, dict):
            return {cleaned(key): cleaned(each) for key, each in item.items() if not THREAD_KEY.fullmatch(key)}
        if isinstance(item, list):
            return [cleaned(each) for each in item]
        return ids.sub(HIDDEN, item) if isinstance(item, str) else item

    return cleaned(value)


def thread_ids(value: Any, depth: int = 0) -> list[str]:
    if depth > DEEPEST:
        raise ValueError(f"it is nested more than {DEEPEST} levels deep")
    if isinstance(value, str):
        return [labelled or spoken for labelled, spoken in THREAD_IN_TEXT.findall(value)]
    pairs = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    found: list[str] = []
    for key, each in pairs:
        named = isinstance(each, str) and THREAD_KEY.fullmatch(str(key))
        found += [each] if named else thread_ids(each, depth + 1)
    return found


def file_name(name: str) -> str:
    cleaned = re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("-.")
    if cleaned == name and len(name) <= 48:
        return name
    return f"{cleaned[:48].rstrip('-')}--{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def transport_file(folder: str, demand: str, name: str) -> str:
    return f"{TRANSPORT}/{folder}/{demand}__{file_name(name)}.json"


def file_text(name: str, content: Any) -> str:
    if name.endswith(".jsonl"):
        return "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in content)
    return json.dumps(content, ensure_ascii=False, indent=2) + "\n"
