"""What agents' programs print: Claude Code's stream-json, Codex's JSON lines, a chat completion, or text.

The clients add fields and events often, so what is not known here is skipped. A line that cannot be read gets its
reason, and the lines after it are read as usual.
"""

import json
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from orchestration.rules.runner import Dollars, Tokens, Usage

MOST_ANSWER_LINES = 5_000
TELLING_INPUTS = ("command", "file_path", "notebook_path", "url", "query", "pattern")


class Line(NamedTuple):
    kind: str
    text: str


class Stream:
    """Plain text. All of it is the answer, and the exit code says whether it is complete."""

    has_last_line = False

    def __init__(self) -> None:
        self.usage = Usage()
        self.ending = ""  # by the stream's own word
        self.note = ""
        self._answer: deque[str] = deque(maxlen=MOST_ANSWER_LINES)

    @property
    def answer(self) -> str:
        return "\n".join(self._answer).strip()

    def read(self, number: int, text: str) -> list[Line]:
        self._answer.append(text)
        return [Line("said", text)] if text.strip() else []


class Events(Stream):
    has_last_line = True

    def read(self, number: int, text: str) -> list[Line]:
        if not text.strip():
            return []
        try:
            event = json.loads(text)
            if isinstance(event, dict) and isinstance(event.get("type"), str):
                return [line for line in self._read(event) if line.text.strip()]
            reason = "it is not an object with a type"
        except ValidationError as error:
            first = error.errors()[0]
            reason = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except (ValueError, RecursionError) as error:
            reason = f"it is not JSON ({getattr(error, 'msg', 'too large or too deep')})"
        return [Line("malformed", f"Line {number} was not read, because {reason}: {text}")]

    def _read(self, event: dict[str, Any]) -> Iterator[Line]:
        raise NotImplementedError

    def _end(self, ending: str, text: str) -> None:
        self.ending, self.note = ending, "" if ending == "delivered" else text
        if ending == "delivered" and text:
            self._answer = deque([text])


class Block(BaseModel):
    type: str
    text: str = ""
    thinking: str = ""
    name: str = ""
    input: Any = None
    content: Any = None
    is_error: bool | None = None


class MessageUsage(BaseModel):
    input_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None


class Message(BaseModel):
    id: str = ""
    model: str = ""
    content: list[Block] | str
    usage: MessageUsage | None = None


class Turn(BaseModel):
    message: Message
    parent_tool_use_id: str | None = None
    error: str | None = None


class ModelUsage(BaseModel):
    inputTokens: Tokens = 0
    cacheCreationInputTokens: Tokens = 0
    cacheReadInputTokens: Tokens = 0
    outputTokens: Tokens = 0


class Result(BaseModel):
    subtype: str
    is_error: bool = False
    result: str | None = None
    errors: list[Any] = []


class Totals(BaseModel):
    total_cost_usd: Dollars | None = None
    modelUsage: dict[str, ModelUsage] = {}


class Claude(Events):
    ENDINGS = {"success": "provider", "error_max_budget_usd": "budget", "error_max_turns": "overrun"}

    def __init__(self) -> None:
        super().__init__()
        self._asked = ""
        self._counted: dict[str, tuple[int, int, int]] = {}  # by message, since each of its blocks repeats its usage
        self._sums = (0, 0, 0)

    def _read(self, event: dict[str, Any]) -> Iterator[Line]:
        match event:
            case {"type": "system", "subtype": "init", "model": str(model)}:
                self._asked = self.usage.model = model[:200]
                yield Line("notice", f"Claude Code {event.get('claude_code_version', '')} started with {model}")
            case {"type": "system", "subtype": "api_retry"}:
                tries = f"{event.get('attempt')} of {event.get('max_retries')}"
                yield Line("notice", f"The provider failed ({event.get('error')}). Retry {tries}.")
            case {"type": "system", "subtype": "model_refusal_fallback", "fallback_model": str(model)}:
                self._answered_by(model)
                yield Line("notice", f"{event.get('original_model')} refused, so {model} goes on")
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"}}:
                yield Line("notice", "The provider's rate limit is reached.")
            case {"type": "assistant" | "user"}:
                yield from self._turn(Turn.model_validate(event), event["type"] == "assistant")
            case {"type": "result"}:
                result = Result.model_validate(event)
                failed = result.is_error or result.subtype != "success"
                said = result.result or "; ".join(map(str, result.errors)) or (result.subtype if failed else "")
                self._end(self.ENDINGS.get(result.subtype, "crashed") if failed else "delivered", said)
                self._total(Totals.model_validate(event))  # Last, so that a faulty figure does not cost the answer.

    def _answered_by(self, model: str) -> None:
        # "[1m]" asks for a longer context, and "<synthetic>" marks what the client wrote itself.
        if model and not model.startswith("<") and model != self._asked.partition("[")[0]:
            self.usage.model, self.usage.substituted = model[:200], bool(self._asked)

    def _turn(self, turn: Turn, own: bool) -> Iterator[Line]:
        message = turn.message
        if own and turn.parent_tool_use_id is None:
            self._answered_by(message.model)
        if used := message.usage:
            sent = (used.input_tokens or 0) + (used.cache_creation_input_tokens or 0)
            now = (sent, used.cache_read_input_tokens or 0, used.output_tokens or 0)
            before, self._counted[message.id] = self._counted.get(message.id, (0, 0, 0)), now
            self._count(*(total + new - old for total, new, old in zip(self._sums, now, before, strict=True)))
        for block in [] if isinstance(message.content, str) else message.content:
            if block.type == "text" and own:
                yield Line("error" if turn.error else "said", block.text)
            elif block.type == "thinking":
                yield Line("thought", block.thinking)
            elif block.type == "tool_use":
                yield Line("tool", f"{block.name} {_telling(block.input)}")
            elif block.type == "tool_result":
                yield Line("error" if block.is_error else "output", _text(block.content))

    def _count(self, sent: int, cached: int, received: int) -> None:
        self._sums = (sent, cached, received)
        if any(self._sums):
            self.usage.input_tokens, self.usage.cached_tokens, self.usage.output_tokens = (
                min(total, 10**12) for total in self._sums
            )

    def _total(self, totals: Totals) -> None:
        """These are running totals, so the latest replaces what came before. A crash may report a cost of zero."""
        if models := totals.modelUsage.values():
            self._count(
                sum(used.inputTokens + used.cacheCreationInputTokens for used in models),
                sum(used.cacheReadInputTokens for used in models),
                sum(used.outputTokens for used in models),
            )
        self.usage.cost = totals.total_cost_usd or self.usage.cost


class Change(BaseModel):
    path: str
    kind: Any = ""


class Item(BaseModel):
    type: str
    text: str = ""
    message: str = ""
    command: str = ""
    aggregated_output: str | None = None
    exit_code: int | None = None
    status: str = ""
    changes: list[Change] = []
    server: str = ""
    tool: str = ""
    arguments: Any = None
    error: Any = None
    query: str = ""


class ItemEvent(BaseModel):
    item: Item


class TurnUsage(BaseModel):
    input_tokens: Tokens
    cached_input_tokens: Tokens = 0
    output_tokens: Tokens


class Completion(BaseModel):
    usage: TurnUsage | None = None


class Codex(Events):
    """No event carries the model or a price."""

    def _read(self, event: dict[str, Any]) -> Iterator[Line]:
        match event:
            case {"type": "item.started"}:
                item = ItemEvent.model_validate(event).item
                if item.type == "command_execution":
                    yield Line("tool", f"$ {item.command}")
                elif item.type == "mcp_tool_call":
                    yield Line("tool", f"{item.server}.{item.tool} {_telling(item.arguments)}")
            case {"type": "item.completed"}:
                yield from self._completed(ItemEvent.model_validate(event).item)
            case {"type": "turn.completed"}:
                self._end("delivered", "")
                if used := Completion.model_validate(event).usage:  # a total for the thread
                    self.usage.input_tokens = max(0, used.input_tokens - used.cached_input_tokens)
                    self.usage.cached_tokens, self.usage.output_tokens = used.cached_input_tokens, used.output_tokens
            case {"type": "turn.failed"}:
                self._end("provider", _text(event.get("error")))
            case {"type": "error"}:  # It may yet reconnect.
                self.note = _text(event)
                yield Line("error", self.note)

    def _completed(self, item: Item) -> Iterator[Line]:
        match item.type:
            case "agent_message":
                self._answer = deque([item.text])
                yield Line("said", item.text)
            case "reasoning":
                yield Line("thought", item.text)
            case "command_execution":
                how = item.status if item.exit_code is None else f"exit {item.exit_code}"
                yield Line("output" if item.exit_code == 0 else "error", f"{item.aggregated_output or ''}({how})")
            case "file_change":
                yield Line("tool", ", ".join(f"{change.kind} {change.path}" for change in item.changes))
            case "web_search":
                yield Line("tool", f"search {item.query}")
            case "mcp_tool_call" if item.error:
                yield Line("error", _text(item.error))
            case "error":
                yield Line("notice", item.message)


class Reply(BaseModel):
    content: str | None = None
    refusal: str | None = None


class Choice(BaseModel):
    finish_reason: str | None = None
    message: Reply


class ChatUsage(BaseModel):
    prompt_tokens: Tokens | None = None
    completion_tokens: Tokens | None = None


class ChatCompletion(BaseModel):
    model: str = ""
    choices: list[Choice] = Field(min_length=1)
    usage: ChatUsage | None = None


class Chat(Events):
    """One chat completion. The model's name is only the server's own word."""

    def _read(self, event: dict[str, Any]) -> Iterator[Line]:
        match event:
            case {"type": "error"}:
                self._end("provider", _text(event))
                yield Line("error", self.note)
            case {"type": "completion", "models": list(models)}:
                answer = ChatCompletion.model_validate(event.get("answer"))
                self.usage.model = answer.model[:200]
                self.usage.substituted = bool(answer.model) and answer.model not in models
                if used := answer.usage:
                    self.usage.input_tokens, self.usage.output_tokens = used.prompt_tokens, used.completion_tokens
                choice = answer.choices[0]
                if choice.message.refusal:
                    self._end("malformed", f"It refused: {choice.message.refusal}")
                elif choice.finish_reason != "stop":  # What it got to say may look like a whole verdict.
                    self._end("malformed", f"Its answer was cut off ({choice.finish_reason}).")
                else:
                    self._end("delivered", choice.message.content or "")
                yield Line("said", choice.message.content or "")


def gist(arguments: dict[str, Any]) -> str:
    """The one argument that says most of a tool call, if there is one."""
    return next((str(arguments[name]) for name in TELLING_INPUTS if name in arguments), "")


def _telling(arguments: Any) -> str:
    return (gist(arguments) if isinstance(arguments, dict) else "") or json.dumps(arguments, ensure_ascii=False)


def _text(content: Any) -> str:
    match content:
        case {"text": str(text)} | {"message": str(text)} | str(text):
            return text
        case list():
            return "\n".join(map(_text, content))
        case {"type": str(kind)}:
            return f"({kind})"
    return "" if content is None else json.dumps(content, ensure_ascii=False)


FORMATS: dict[str, type[Stream]] = {"claude": Claude, "codex": Codex, "chat": Chat, "text": Stream}
