"""The checklist: written first, frozen with the brief, and unknown until each item is settled."""

from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator

from .errors import BadInput
from .findings import Severity
from .strict import Strict, clean_command


class Item(Strict):
    number: int = 0  # its place in the cycle's whole list
    text: str
    bar: str = ""  # what counts as a pass, where the text does not say
    severity: Severity = "P1"
    command: str = ""  # Its exit code settles the item. Without one, a reviewer does.
    workstream: str = ""

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @field_validator("severity", "workstream", mode="before")
    @classmethod
    def _case(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str):
            return value
        return value.strip().upper() if info.field_name == "severity" else value.lower()

    @field_validator("text", "bar")
    @classmethod
    def _line(cls, value: str, info: ValidationInfo) -> str:
        if info.field_name == "text" and not value:
            raise BadInput("A checklist item needs its text. Say what must hold, or remove it.", field="checklist")
        return " ".join(value.split())

    @field_validator("command")
    @classmethod
    def _command(cls, value: str) -> str:
        return clean_command(value, "checklist")

    def line(self) -> str:
        bar = f" Pass: {self.bar}" if self.bar else ""
        return f"{self.number}. [{self.severity}] {self.text}{bar}" + (f" (`{self.command}`)" if self.command else "")
