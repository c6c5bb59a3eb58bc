"""`fleet serve`."""

import os
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from board.errors import EnvironmentProblem, how_to_install
from fleet.cli.output import complain, indented, say
from fleet.project import fleet_home
from fleet.serving import catalog, command, machine, offloading, placement
from fleet.serving.flags import has_flag
from fleet.serving.offloading import Offloading

_DEFAULT_PORT = 8000
_SECONDS_BETWEEN_STEPS = 5
_USE_ANOTHER_SERVER = (
    "Or use a server that runs elsewhere: export FLEET_BASE_URL=http://HOST:8000/v1\n"
    "llama.cpp, Ollama, LM Studio and hosted APIs work that way too."
)


async def serve(
    words: Annotated[list[str] | None, typer.Argument(metavar="[MODEL] [VLLM FLAGS...]")] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=1, max=65535, help="The port to listen on.")
    ] = _DEFAULT_PORT,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the vLLM command instead of running it.")
    ] = False,
    offload: Annotated[
        int | None,
        typer.Option(
            metavar="GIB",
            min=0,
            help="CPU memory for evicted histories. By default what is free allows; 0 is none.",
        ),
    ] = None,
    fp8_cache: Annotated[
        bool, typer.Option("--fp8-cache", help="Double the cache. It may change replies.")
    ] = False,
    speculate: Annotated[
        bool,
        typer.Option("--speculate", help="Draft tokens from the prompt. It may change replies."),
    ] = False,
) -> None:
    """Start vLLM, with a model that suits your GPU.

    Further flags are passed on to `vllm serve`.
    """
    flags = words or []
    named = flags.pop(0) if flags and not flags[0].startswith("-") else None
    found = machine.survey()
    model = catalog.named(named) if named else _pick_model(found.gpus)
    chosen = placement.place(model, found.gpus)
    if chosen and not command.places_itself(flags):
        _explain(model, chosen, found.gpus)
    template = await _template(model.name, flags, may_download=not only_print)
    tuning = command.tuning_flags(model.name, chosen, fp8_cache=fp8_cache, speculate=speculate)
    flags = [*tuning, *Offloading(offload or 0).flags, *flags]
    extra = _offloading(model, chosen, flags) if offload is None else Offloading()
    # If vLLM cannot start with the offloading that fleet has chosen, it is started without.
    attempts = [
        command.arguments(model.name, port, chosen, template, [*each, *flags])
        for each in ([extra.flags, []] if extra.gib else [[]])
    ]
    if only_print:
        _print(attempts[0], command.device_order(found))
    else:
        await _run(model.name, port, attempts, command.device_order(found))


def _offloading(
    model: catalog.ServedModel, chosen: placement.Placement | None, flags: Sequence[str]
) -> Offloading:
    if not chosen or has_flag(flags, offloading.FLAG):
        return Offloading()
    version = machine.version_of(vllm) if (vllm := machine.find_vllm()) else None
    found = offloading.by_default(model, chosen, flags, machine.memory(), version, os.environ)
    if found.gib:
        complain(f"Each copy keeps evicted histories in {found.gib} GiB of CPU memory.")
    else:
        complain(f"Serving without CPU offloading. {offloading.COST}\n{indented(found.obstacle)}")
    return found


def _print(arguments: list[str], variables: dict[str, str]) -> None:
    complain("To turn vLLM's usage reports off, as fleet does: export VLLM_NO_USAGE_STATS=1")
    say(shlex.join([*map("=".join, variables.items()), "vllm", *arguments]))


async def _run(model: str, port: int, attempts: list[list[str]], variables: dict[str, str]) -> None:
    from fleet.serving import process

    if not (vllm := machine.find_vllm()):
        raise EnvironmentProblem(
            "vLLM is not installed.",
            f"{how_to_install('vllm')}\n{_USE_ANOTHER_SERVER}",
        )
    process.check_free(port)
    log = fleet_home() / f"vllm-{port}.log"
    say(f"Starting {model}. The first start downloads it. vLLM's log is {log}")
    environment = variables | command.NO_USAGE_REPORTS | {"PATH": machine.search_path(vllm)}
    for arguments in attempts:
        try:
            await process.serve(
                [vllm, *arguments], environment, port, log, _Progress().show, lambda: _ready(port)
            )
        except process.DiedStarting as error:
            if arguments is attempts[-1]:
                raise
            complain(f"{error.cause}\nTrying again without CPU offloading. {offloading.COST}")


def _pick_model(gpus: Sequence[machine.Gpu]) -> catalog.ServedModel:
    if model := placement.best_model(gpus):
        return model
    cause = "No NVIDIA GPU was found, so fleet picks no model."
    if gpus:
        least = catalog.BEST_FIRST[-1]
        cause = (
            f"Fleet's smallest model needs {least.gib} GiB free, on a GPU of compute capability "
            f"{least.capability} or more. This machine has:\n{indented(_list(gpus))}"
        )
    raise EnvironmentProblem(
        cause, f"If vLLM can run one anyway, name it: fleet serve MODEL\n{_USE_ANOTHER_SERVER}"
    )


def _explain(
    model: catalog.ServedModel, chosen: placement.Placement, gpus: Sequence[machine.Gpu]
) -> None:
    copies = f", as {chosen.copies} copies" if chosen.copies > 1 else ""
    split = f", split over {chosen.split} GPUs" if chosen.split > 1 else ""
    complain(f"{model.name}{copies}{split}, on:\n{indented(_list(chosen.gpus))}")
    if unused := [gpu for gpu in gpus if gpu not in chosen.gpus]:
        complain(f"Not used:\n{indented(_list(unused))}")


def _list(gpus: Sequence[machine.Gpu]) -> str:
    return "\n".join(
        f"GPU {gpu.number}: {gpu.name}, {gpu.free_gib:.1f} of {gpu.total_gib:.1f} GiB free"
        for gpu in gpus
    )


async def _template(model: str, flags: Sequence[str], *, may_download: bool) -> Path | None:
    from fleet.serving import templates

    family = catalog.family_of(model)
    if not (family and family.template) or has_flag(flags, "--chat-template"):
        return None
    file = fleet_home() / "templates" / family.template
    if may_download and not file.exists():
        await templates.download(file)
    if file.exists():
        return file
    complain(
        "Using the model's own chat template, which may mishandle tool calls. For vLLM's, run:\n"
        + indented(
            shlex.join(["curl", "-f", "--create-dirs", "-o", str(file), templates.url(file)])
        )
    )
    return None


class _Progress:
    """Shows each start-up step at most every few seconds, as progress bars print many lines."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._shown: dict[str, float] = {}

    def show(self, line: str) -> None:
        seconds, step = time.monotonic() - self._began, line[:12]
        if seconds >= self._shown.get(step, -_SECONDS_BETWEEN_STEPS) + _SECONDS_BETWEEN_STEPS:
            self._shown[step] = seconds
            say((f"{seconds:4.0f} s  {line[:110]}", "dim"))


def _ready(port: int) -> None:
    url = f"http://127.0.0.1:{port}/v1"
    export = "" if port == _DEFAULT_PORT else f"export FLEET_BASE_URL={url}; "
    say((f"Ready at {url}. ", "green"), "Ctrl-C stops it.")
    say(("Next: ", "bold"), f"in another terminal, {export}fleet doctor")
