"""`fleet serve`."""

import shlex
import time
from typing import Annotated

import typer

from board.errors import EnvironmentProblem
from fleet.cli.output import complain, say
from fleet.project import fleet_home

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
) -> None:
    """Start vLLM, with a model that suits your GPU.

    Further flags are passed on to `vllm serve`.
    """
    from fleet.serving import catalog, machine, process

    flags = words or []
    named = flags.pop(0) if flags and not flags[0].startswith("-") else None
    model, gpus = (named, 1) if named else _pick_model(machine.gpu_memory())
    arguments, vllm = catalog.command(model, port, gpus, flags), machine.find_vllm()
    if only_print:
        say(shlex.join(["vllm", *arguments]))
        return
    if not vllm:
        raise EnvironmentProblem(
            "vLLM is not installed.",
            f"In fleet's checkout, run: pipx install --force '.[vllm]'\n{_USE_ANOTHER_SERVER}",
        )
    process.check_free(port)
    log = fleet_home() / f"vllm-{port}.log"
    say(f"Starting {model}. The first start downloads it. vLLM's log is {log}")
    await process.serve([vllm, *arguments], port, log, _Progress().show, lambda: _say_ready(port))


def _pick_model(gpus: list[float]) -> tuple[str, int]:
    from fleet.serving import catalog

    if not (choice := catalog.pick(gpus)):
        found = f"A GPU of {max(gpus):.0f} GiB is too small" if gpus else "No NVIDIA GPU was found"
        raise EnvironmentProblem(
            f"{found}, so fleet picks no model.",
            f"If vLLM can run one anyway, name it: fleet serve MODEL\n{_USE_ANOTHER_SERVER}",
        )
    complain(
        f"GPU memory: {' + '.join(f'{each:.0f}' for each in gpus)} GiB, which suits {choice[0]}."
    )
    return choice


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


def _say_ready(port: int) -> None:
    url = f"http://127.0.0.1:{port}/v1"
    export = "" if port == _DEFAULT_PORT else f"export FLEET_BASE_URL={url}; "
    say((f"Ready at {url}. ", "green"), "Ctrl-C stops it.")
    say(("Next: ", "bold"), f"in another terminal, {export}fleet doctor")
