"""The kinds of value that config keys take."""

import json
import re
import shlex
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainValidator,
)

from mcp_servers.permissions.policy import RULE
from mcp_servers.sandbox.hosts import check_entry

_Item = TypeVar("_Item")
_MAX_TEXT_BYTES = 128 * 1024  # Linux's limit on one argument or variable
_MAX_URL_CHARS = 8000


def is_header_value(text: str) -> bool:
    """Whether HTTP can carry the text in a header."""
    return re.fullmatch(r"[\t -~]*", text) is not None


def parse_jobs(value: object) -> int | Literal["auto"]:
    if value == "auto":
        return "auto"
    if re.fullmatch(r"[1-9][0-9]{0,5}", str(value)):
        return int(str(value))
    raise ValueError('it must be "auto", or a whole number from 1 up')


def _argument(text: str) -> str:
    """Accepts only text that can be handed to a program."""
    if re.search(r"[\0\ud800-\udfff]", text):
        raise ValueError("it must not hold a NUL or bytes that are not UTF-8")
    if len(text.encode()) >= _MAX_TEXT_BYTES:
        raise ValueError(f"it must be shorter than {_MAX_TEXT_BYTES // 1024} KiB")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be empty")
    return text


def _header_name(text: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", text, re.ASCII):
        raise ValueError("a header's name must be ASCII with no space or colon, such as X-Team")
    if text.lower() in ("content-length", "transfer-encoding"):
        raise ValueError("this header is set for each request, so leave it out")
    return text


def _header_value(text: str) -> str:
    if not is_header_value(text.strip()):
        raise ValueError("a header must be one line of ASCII, with no invisible characters")
    return text.strip()


def _env_name(text: str) -> str:
    if "=" in text:
        raise ValueError("a variable's name must not hold =")
    return text


def _json_object(table: dict[str, Any]) -> dict[str, Any]:
    try:
        json.dumps(table, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("JSON has no dates, nan or inf, so put quotes around them") from None
    return table


def _url(text: str) -> str:
    if len(text) > _MAX_URL_CHARS:
        raise ValueError(f"it must be at most {_MAX_URL_CHARS:,} characters long")
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be a URL such as http://127.0.0.1:8000/v1")
    return text.strip().rstrip("/")


def _inside(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise ValueError("it must be a path inside the repository, relative to its root")
    if any("**" in part and part != "**" for part in path.parts):
        raise ValueError("** must stand alone between slashes, as in **/*.env")
    return str(path)


def _no_other_users_home(text: str) -> str:
    if text.startswith("~") and text.partition("/")[0] != "~":
        raise ValueError("a path may start with ~/, but not with another user's name")
    return text


def _in_home(text: str) -> str:
    if not text.startswith("~/") or ".." in PurePosixPath(text).parts or not text[2:].strip("./"):
        raise ValueError("it must be a path in your home folder, starting with ~/")
    return str(PurePosixPath(text))


def _split_command(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _cluster_address(text: str) -> str:
    if not re.fullmatch(r"auto|(ray://)?([\w.-]+|\[[\da-fA-F:]+\]):[1-9]\d{0,4}", text.strip()):
        raise ValueError('it must be "auto", "HOST:PORT" or "ray://HOST:PORT"')
    return text.strip()


def _rule(text: str) -> str:
    if not RULE.fullmatch(text):
        raise ValueError('a rule is a tool\'s name or glob, or "bash(COMMAND GLOB)"')
    return text


def _variable(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", text):
        raise ValueError("it must be the name of an environment variable, not its value")
    return text


def _login(text: str) -> str:
    """A variable's name, or a file in the home folder or in the checkout."""
    return _in_home(text) if text.startswith("~") else _inside(text)


def _network(value: object) -> bool | list[str]:
    if isinstance(value, bool):
        return value
    hosts = value if isinstance(value, list) else [value]
    if not all(isinstance(host, str) for host in hosts):
        raise ValueError('it must be true, false or a list of hosts, such as ["pypi.org"]')
    return [check_entry(str(host)) for host in hosts]


def _mcp_files(value: object) -> bool | list[str]:
    if isinstance(value, bool):
        return value
    if str(value).strip().lower() in ("true", "false"):
        return str(value).strip().lower() == "true"
    paths = value if isinstance(value, list) else [value]
    if not all(isinstance(path, str) for path in paths):
        raise ValueError('it must be true, false or a list of files, such as [".cursor/mcp.json"]')
    return [_no_other_users_home(_not_blank(_argument(str(path)))) for path in paths]


def _review(value: object) -> bool | Literal["after"]:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.strip().lower() == "after":
        return "after"
    raise ValueError('it must be true, false or "after"')


def _repository(text: str) -> str:
    name = text.strip().strip("/").removesuffix(".git")
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", name, re.ASCII) or ".." in name.split("/"):
        raise ValueError('it must be "owner/name", without the forge\'s address')
    return name


def _subject(text: str) -> str:
    rest = text.replace("{title}", "").replace("{id}", "")
    if "{title}" not in text or re.search(r"[{}]", rest) or not text.isprintable():
        raise ValueError('it must be one line with {title} and perhaps {id}, as in "feat: {title}"')
    return text


class _ListOrSingle:
    """Tells editors that a single value may stand for the list."""

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema = handler(core)
        return {"anyOf": [schema, schema["items"]]}


Many = Annotated[
    list[_Item], BeforeValidator(lambda v: v if isinstance(v, list) else [v]), _ListOrSingle()
]
Argument = Annotated[str, AfterValidator(_argument)]
Text = Annotated[Argument, AfterValidator(_not_blank)]
Inside = Annotated[Argument, AfterValidator(_inside)]
Rule = Annotated[Argument, AfterValidator(_rule)]
Variable = Annotated[Argument, AfterValidator(_variable)]
Url = Annotated[Argument, AfterValidator(_url)]
Readable = Annotated[Text, AfterValidator(_no_other_users_home)]
InHome = Annotated[Text, AfterValidator(_in_home)]
EnvName = Annotated[Text, AfterValidator(_env_name)]
Headers = dict[
    Annotated[str, AfterValidator(_header_name)], Annotated[str, AfterValidator(_header_value)]
]
JsonObject = Annotated[dict[str, Any], AfterValidator(_json_object)]
# A program and its arguments. A single string is split as a shell would split it.
Argv = Annotated[
    list[Argument], Field(min_length=1), BeforeValidator(_split_command), _ListOrSingle()
]
ClusterAddress = Annotated[str, AfterValidator(_cluster_address)]
Jobs = Annotated[
    int | Literal["auto"], PlainValidator(parse_jobs, json_schema_input_type=int | Literal["auto"])
]
Review = Annotated[
    bool | Literal["after"], PlainValidator(_review, json_schema_input_type=bool | Literal["after"])
]
Login = Annotated[Text, AfterValidator(_login)]
NetworkAccess = Annotated[
    bool | list[str], PlainValidator(_network, json_schema_input_type=bool | list[str] | str)
]
McpFiles = Annotated[
    bool | list[str], PlainValidator(_mcp_files, json_schema_input_type=bool | list[str] | str)
]
Gibibytes = Annotated[float, Field(ge=0, le=100_000)]
RepositoryName = Annotated[Text, AfterValidator(_repository)]
Subject = Annotated[str, AfterValidator(_subject)]
EventName = Literal[
    "run_started",
    "run_finished",
    "card_started",
    "card_finished",
    "card_held",
    "card_blocked",
    "card_returned",
    "card_failed",
    "card_landed",
]
Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Duration = Annotated[float, Field(gt=0, le=10_000_000)]
Money = Annotated[float, Field(ge=0, le=10**12)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
