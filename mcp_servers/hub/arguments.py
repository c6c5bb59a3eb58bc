"""Reading and validating the arguments that a model wrote."""

import json
import re
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from mcp_servers.errors import ToolFailure
from mcp_servers.text import MAX_DEPTH, is_too_deep

# Arguments of other harnesses in which a model only says why it makes the call.
_REMARKS = ("description", "explanation", "justification", "reason", "thought", "security_risk")
# With any of these, a schema may allow arguments that are not under `properties`.
_OPEN_ENDED = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "if", "$ref")
_MAX_NAMES_CHARS = 200


class ArgumentValidator:
    def __init__(self, tool: str, schema: Mapping[str, Any]) -> None:
        self._tool = tool
        self._schema = schema
        try:
            Draft202012Validator.check_schema(dict(schema))
        except (SchemaError, RecursionError, OverflowError):
            schema = {}  # invalid or another dialect, so the server has to check
        # With an empty registry, a `$ref` is never fetched from the network.
        self._validator = Draft202012Validator(schema, registry=Registry())

    def parse(self, arguments: object, *, may_ignore: bool) -> tuple[dict[str, Any], str]:
        """Validate arguments, given as JSON text or as a value. Raises `ToolFailure`.

        Returns them, with a note on any that were left out. An argument that the tool lacks might
        have changed what it does, so the call is refused unless `may_ignore`.
        """
        given = self._read(arguments)
        unknown = [name for name in given if not self._has(name)]
        names = ", ".join(f"`{name}`" for name in unknown)[:_MAX_NAMES_CHARS]
        if not (may_ignore or all(_changes_nothing(name, given[name]) for name in unknown)):
            raise self._failure(f"Not run: {self._tool} does not take {names}")
        known = {name: value for name, value in given.items() if name not in unknown}
        self._validate(known)
        return known, names and f"[Ignored: {names}. The tool is {self._signature()}.]"

    def _read(self, arguments: object) -> dict[str, Any]:
        try:
            if isinstance(arguments, str):
                arguments = json.loads(arguments.strip() or "{}")
            # This raises for a lone surrogate, NaN or infinity. No server can be sent those.
            json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise self._failure(f"The arguments are not valid JSON ({error})") from None
        if is_too_deep(arguments):
            raise self._failure(f"The arguments are nested more than {MAX_DEPTH} levels deep")
        if not isinstance(arguments, dict):
            raise self._failure("The arguments must be a JSON object")
        required = self._required()
        # Strict decoding makes some models write null for an argument that they mean to omit.
        return {
            k: v
            for k, v in arguments.items()
            if v is not None or k in required or self._takes_null(k)
        }

    def _has(self, name: str) -> bool:
        properties = self._schema["properties"]
        is_open = any(self._schema.get(key, False) is not False for key in _OPEN_ENDED)
        # A schema that lists no arguments may simply not describe them.
        return name in properties or name in self._required() or is_open or not properties

    def _validate(self, given: dict[str, Any]) -> None:
        try:
            error = best_match(self._validator.iter_errors(given))
        except (Unresolvable, RecursionError, OverflowError, re.error):
            return  # the schema cannot be applied here, so the server has to check
        if error:
            where = "".join(f"{part}: " for part in error.absolute_path)
            raise self._failure(f"Bad arguments: {where}{error.message[:200]}")

    def _takes_null(self, name: str) -> bool:
        return '"null"' in json.dumps(self._schema["properties"].get(name, {}))

    def _required(self) -> list[str]:
        return list(self._schema.get("required", ()))

    def _signature(self) -> str:
        required = self._required()
        names = (name if name in required else f"{name}?" for name in self._schema["properties"])
        return f"{self._tool}({', '.join(names)})"

    def _failure(self, problem: str) -> ToolFailure:
        return ToolFailure(f"{problem.rstrip('. ')}. Call it again as {self._signature()}.")


def _changes_nothing(name: str, value: object) -> bool:
    return name in _REMARKS or (name == "replace_all" and value is False)
