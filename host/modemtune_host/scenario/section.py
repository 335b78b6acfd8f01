"""What every table of a scenario file shares: strict types, and errors in the file's own terms."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from modemtune_host.names.spelling import unknown

MAX_STEPS = 1_000_000
MAX_SECONDS = 400 * 86_400


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError(f"expected a table with keys such as {next(iter(cls.model_fields))}")
        for key in table:
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return table

    def one_of(self, *keys: str) -> None:
        if sum(key in self.model_fields_set for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys)}")


def _beside_scenario(name: Any, info: ValidationInfo) -> Path:
    if not isinstance(name, str):
        raise ValueError("expected a file name in quotes")
    return Path(str(info.context), Path(name).expanduser())


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


File = Annotated[Path, BeforeValidator(_beside_scenario)]
Steps = Annotated[int, Field(ge=1, le=MAX_STEPS)]
Share = Annotated[float, Field(ge=0, le=1)]


def explain(error: ValidationError, document: Any) -> str:
    """Return the first mistake, led by its place in the file, such as "channel[2].snr_db"."""
    mistakes = error.errors()
    mistake = next((m for m in mistakes if "unknown key" in m["msg"]), mistakes[0])
    place = ""
    for step in mistake["loc"]:
        if isinstance(step, str):
            place += f".{step}"
            document = document.get(step) if isinstance(document, dict) else None
        elif isinstance(document, list) and step < len(document):
            place += f"[{step + 1}]"
            document = document[step]
    if mistake["type"] == "missing":
        cause = "this key is required"
    elif mistake["type"] == "value_error":
        cause = str(mistake["ctx"]["error"])
    else:
        cause = f"{mistake['msg'][0].lower()}{mistake['msg'][1:]}, got {mistake['input']!r:.60}"
    return f"{place[1:]}: {cause}" if place else cause
