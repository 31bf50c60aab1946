"""The base of whatever a user writes as JSON."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Body(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in given if isinstance(given, dict) else ():
            if name not in known and name not in cls.model_fields:
                raise ValueError(f"there is no field {name!r:.80}; known fields: {', '.join(known)}")
        return given
