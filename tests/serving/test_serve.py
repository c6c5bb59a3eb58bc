"""`fleet serve`, with scripted programs in the place of vLLM and nvidia-smi."""

import functools
import http.server
import json
import os
import re
import shlex
import signal
import socket
import sys
import threading

import pytest

from fleet.serving import catalog, machine, offloading, templates
from fleet.serving.placement import Placement
from subagents.admission.cache_size import CacheSize
from tests.support.project import assert_none_left, read_until

VLLM = """
import http.server, subprocess, sys
subprocess.Popen(["sleep", sys.argv[-1]])
print("INFO [loader.py:1] Starting to load model X...", flush=True)
class Healthy(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
port = int(sys.argv[sys.argv.index("--port") + 1])
http.server.HTTPServer(("127.0.0.1", port), Healthy).serve_forever()
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def program(name, source):
        (tmp_path / "bin" / name).write_text(f"#!{sys.executable}\n{source}")
        (tmp_path / "bin" / name).chmod(0o755)

    return program


def free_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return str(unused.getsockname()[1])


H100 = "81559, 81000, 9.0, H100"
RTX_4090 = "24564, 24100, 8.9, RTX 4090"
DISPLAY = "8188, 6900, 8.9, RTX 4060"


@pytest.fixture
def gpus(install, monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: machine.Memory(free_gib=240, shm_gib=128))

    def plug_in(*cards):
        rows = "\n".join(f"{number}, GPU-{number}a, {card}" for number, card in enumerate(cards))
        install("nvidia-smi", f"print({rows!r})")

    return plug_in


def printed(project, *words):
    return project.fleet("serve", "--print", *words).splitlines()[-1]


def flag(line, name):
    words = shlex.split(line)
    return words[words.index(name) + 1] if name in words else None


def test_it_prints_a_shell_line_with_the_users_flags_last(project, gpus):
    gpus(H100)
    line = printed(project, "--seed", "7")
    assert line.startswith("vllm serve Qwen/Qwen3.8-27B-FP8 ") and line.endswith(" --seed 7")
    for flags in (
        "--host 127.0.0.1",
        "--enable-prefix-caching --enable-prompt-tokens-details --scheduling-policy priority",
        "--max-num-seqs 80 --tool-call-parser qwen3_coder --reasoning-parser qwen3",
    ):
        assert flags in line


@pytest.mark.parametrize(
    ("cards", "named", "model", "devices", "split", "copies"),
    [
        ([RTX_4090], [], "gpt-oss-20b", None, None, None),
        ([RTX_4090] * 2, [], "27B-FP8", None, "2", None),
        ([RTX_4090] * 5, [], "27B-FP8", None, "2", "2"),
        ([H100] * 8, [], "27B-FP8", None, None, "8"),
        ([DISPLAY, H100], [], "27B-FP8", "1", None, None),
        (["81559, 900, 9.0, H100", H100, H100], [], "27B-FP8", "1,2", None, "2"),
        ([RTX_4090, "24576, 24300, 8.6, RTX 3090"], [], "gpt-oss-20b", "1", None, None),
        (["24576, 24300, 7.5, Titan RTX"], [], "9B", None, None, None),
        (["81559, [N/A], [N/A], H100"], [], "27B-FP8", None, None, None),
        ([H100] * 4, ["Qwen/Qwen3-8B"], "8B", None, None, "4"),
        ([H100] * 4, ["Qwen/Qwen3.5-122B-A10B-FP8"], "122B", None, "4", None),
        ([H100] * 8, ["zai-org/GLM-5.2"], "GLM", None, "8", None),
        ([DISPLAY, H100, H100], ["-tp", "2"], "27B-FP8", None, None, None),
    ],
)
def test_it_uses_the_gpus_that_are_free_and_alike(
    project, gpus, cards, named, model, devices, split, copies
):
    gpus(*cards)
    line = printed(project, *named)
    assert model in flag(line, "serve") and flag(line, "--device-ids") == devices
    assert flag(line, "--tensor-parallel-size") == split
    assert flag(line, "--data-parallel-size") == copies


def test_it_counts_among_the_visible_gpus_in_the_order_of_their_slots(project, gpus, monkeypatch):
    gpus(H100, RTX_4090, DISPLAY)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,GPU-1,-1,0")
    line = printed(project)
    assert line.startswith("CUDA_DEVICE_ORDER=PCI_BUS_ID vllm serve openai/gpt-oss-20b ")
    assert flag(line, "--device-ids") == "1"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "No NVIDIA GPU" in project.fleet("serve", "--print", code=2)


def test_only_tuning_that_cannot_change_replies_is_on_by_default(project, gpus):
    gpus(H100)
    plain, tuned = (
        printed(project),
        printed(project, "--offload", "64", "--fp8-cache", "--speculate"),
    )
    assert flag(plain, "--kv-offloading-size") == "120"
    assert "--kv-cache-dtype" not in plain and "--speculative" not in plain
    assert (flag(tuned, "--kv-offloading-size"), flag(tuned, "--kv-cache-dtype")) == ("64", "fp8")
    assert json.loads(flag(tuned, "--speculative-config"))["method"] == "ngram"
    assert "offloading" not in project.fleet("serve", "--print", "--offload", "0")
    assert printed(project, "--kv_offloading_size=9").count("offloading") == 1


QWEN = catalog.BEST_FIRST[0].name
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}


@pytest.mark.parametrize(
    ("case", "gib", "said"),
    [
        ({}, 120, ""),
        ({"free": 2000, "shm": 1000}, 158, ""),
        ({"shm": 64}, 63, ""),
        ({"gpus": 2}, 60, ""),
        ({"gpus": 2, "flags": ["-tp", "2", "-dp=1"], "free": 600, "shm": 300}, 299, ""),
        ({"shm": 0.06}, 0, "--shm-size 121g"),
        ({"free": 60}, 0, "--offload 56"),
        ({"gpus": 8}, 0, "It needs 448 GiB"),
        ({"model": "deepseek-ai/DeepSeek-V4-Flash"}, 0, "not known to be sound"),
        ({"model": "new/model"}, 0, "not known to be sound"),
        ({"vllm": (0, 27)}, 0, "Upgrade vLLM"),
        ({"flags": ["--speculative-config.method", "mtp"]}, 0, "--speculative-config"),
        ({"flags": ["--prefix-match-unit=16"]}, 0, "--prefix-match-unit"),
        ({"environment": EXPANDABLE}, 0, "PYTORCH_CUDA_ALLOC_CONF"),
    ],
)
def test_how_much_is_offloaded_by_default(case, gib, said):
    cards = [machine.Gpu(number, "H100", 79, 79) for number in range(case.get("gpus", 1))]
    found = offloading.by_default(
        catalog.named(case.get("model", QWEN)),
        Placement(cards, split=1),
        case.get("flags", []),
        machine.Memory(case.get("free", 240), case.get("shm", 128)),
        case.get("vllm"),
        case.get("environment", {}),
    )
    assert found.gib == gib and said in found.obstacle and bool(said) == bool(found.obstacle)


def test_without_room_it_serves_and_says_the_cost_and_the_fix(project, gpus, monkeypatch):
    gpus(H100)
    monkeypatch.setattr(machine, "memory", lambda: machine.Memory(240, 0.06))
    said = " ".join(project.fleet("serve", "--print").split())
    assert "will take longer" in said and "--shm-size" in said and "--kv-offloading" not in said


def test_a_containers_limit_bounds_its_free_memory(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "some").write_text(f"{2**20}\n")
    monkeypatch.setattr(machine, "_CONTAINER_LIMITS", list(tmp_path.glob("*o?e")))
    assert machine.memory().free_gib == 1 / 1024


def test_an_old_vllm_is_known_by_its_files(project, gpus, install, tmp_path):
    gpus(H100)
    install("vllm", "")
    (tmp_path / "lib/python3.12/site-packages/vllm-0.27.1.dist-info").mkdir(parents=True)
    assert "Upgrade vLLM" in " ".join(project.fleet("serve", "--print").split())


@pytest.mark.parametrize(
    ("words", "starts"), [([], ["True", "False"]), (["--offload", "9"], ["True"])]
)
def test_only_fleets_own_offloading_is_given_up_if_vllm_dies(project, gpus, install, words, starts):
    gpus(H100)
    install("vllm", "import sys; sys.exit(f'offloads={\"--kv-offloading-size\" in sys.argv}')")
    said = project.fleet("serve", "--port", free_port(), *words, code=2)
    assert re.findall(r"offloads=(\w+)", said) == starts


@pytest.mark.parametrize(
    ("card", "model", "code"),
    [
        ("24576, 24300, 7.5, Titan RTX", "Qwen/Qwen3-8B", 2),
        ("24576, 24300, 8.6, RTX 3090", "Qwen/Qwen3-8B", 0),
        ("24576, 24300, 8.6, RTX 3090", "openai/gpt-oss-20b", 2),
        (RTX_4090, "openai/gpt-oss-20b", 0),
    ],
)
def test_an_fp8_cache_is_refused_where_vllm_has_no_kernel_for_it(project, gpus, card, model, code):
    gpus(card)
    said = project.fleet("serve", model, "--print", "--fp8-cache", code=code)
    assert ("Leave out --fp8-cache" in said) == bool(code)


@pytest.mark.parametrize(
    ("model", "cache", "advice"),
    [
        (QWEN, CacheSize(1000, 784, 784, 2352), "--kv-offloading-size"),
        ("an-alias", CacheSize(1000, 16, 16, offloaded_tokens=900), "--kv-offloading-size"),
        (QWEN, CacheSize(1000, 784, 16, 2352, 3000), "--prefix-match-unit"),
        (QWEN, CacheSize(1000, 784, 784, 2352, 3000), None),
        ("deepseek-ai/DeepSeek-V4-Flash", CacheSize(1000, 16, 16), None),
    ],
)
def test_the_flag_that_would_gain_most(model, cache, advice):
    found = offloading.advice(model, cache)
    assert advice in found if advice else found is None


def test_it_asks_for_no_more_memory_than_is_free(project, gpus):
    gpus("24564, 21000, 8.9, RTX 4090")
    assert flag(printed(project), "--gpu-memory-utilization") == "0.83"
    gpus(DISPLAY, "24576, 24300, 6.1, Tesla P40")
    assert "RTX 4060, 6.7 of 8.0 GiB free" in project.fleet("serve", "--print", code=2)


@pytest.mark.parametrize(
    ("model", "tools", "reasoning"),
    [
        *(
            (each.name, "qwen3_coder", "qwen3")
            for each in catalog.BEST_FIRST
            if "Qwen" in each.name
        ),
        ("Qwen/Qwen3-Coder-Next", "qwen3_coder", None),
        ("mistralai/Ministral-3-8B-Reasoning-2512", "mistral", "mistral"),
        ("thinkingmachines/Inkling-NVFP4", "inkling", "inkling"),
        ("deepseek-ai/DeepSeek-R1-0528-Qwen3-8B", "hermes", "qwen3"),
        ("nvidia/NVIDIA-Nemotron-3-Nano-4B-BF16", "qwen3_coder", "nemotron_v3"),
    ],
)
def test_a_model_gets_the_parsers_of_its_family(model, tools, reasoning):
    family = catalog.family_of(model)
    assert (family.tool_parser, family.reasoning_parser) == (tools, reasoning)


def test_a_familys_template_is_downloaded_once(project, install, tmp_path, monkeypatch):
    (tmp_path / "tool_chat_template_gemma4.jinja").write_text("{{ messages }}")
    install("vllm", "import sys; print(open(sys.argv[-1]).read()); sys.exit(1)")
    model = "google/gemma-4-12B-it"
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), files) as server:
        monkeypatch.setattr(templates, "EXAMPLES", f"http://127.0.0.1:{server.server_port}")
        assert "curl" in project.fleet("serve", model, "--print")
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert "{{ messages }}" in project.fleet("serve", model, "--port", free_port(), code=2)
    assert flag(printed(project, model), "--chat-template").endswith("gemma4.jinja")
    assert "own chat template" in project.fleet(
        "serve", "x/DeepSeek-V3.1", "--port", free_port(), code=2
    )


def test_it_says_what_to_do_without_a_gpu_vllm_or_a_known_family(project, install, monkeypatch):
    install("nvidia-smi", "raise SystemExit(9)")
    monkeypatch.setattr(machine, "find_vllm", lambda: None)
    said = project.fleet("serve", code=2)
    assert "No NVIDIA GPU" in said and "FLEET_BASE_URL" in said
    assert "[vllm]" in project.fleet("serve", "Qwen/Qwen3-8B", code=2)
    assert "--tool-call-parser NAME" in project.fleet("serve", "new/model", "--print", code=2)
    assert "=mine" in project.fleet("serve", "new/model", "--print", "--tool-call-parser=mine")


@pytest.mark.smoke
def test_it_waits_for_health_and_leaves_no_process(project, install, marker):
    install("vllm", VLLM)
    port = free_port()
    with project.started("serve", "Qwen/Qwen3-8B", "--port", port, "--mark", marker) as serving:
        assert "Starting to load model X" in read_until(serving, "load model")
        assert f"http://127.0.0.1:{port}/v1" in read_until(serving, "Ready")
        assert f"Port {port}" in project.fleet("serve", "Qwen/Qwen3-8B", "--port", port, code=2)
        serving.send_signal(signal.SIGINT)
        assert serving.wait() == 130
    assert_none_left(marker)


def test_a_vllm_that_dies_is_reported_with_its_errors(project, install):
    install("vllm", "print('CUDA out of memory'); raise SystemExit(1)")
    said = project.fleet("serve", "Qwen/Qwen3-8B", "--port", free_port(), code=2)
    assert "exit code 1" in said and "CUDA out of memory" in said


def test_the_engines_error_is_shown_and_the_tracebacks_above_it_are_not(project, install):
    output = [
        "(EngineCore pid=2) WARNING 01-02 03:04:05 [a.py:1] ImportError: an optional kernel",
        *(
            f"(Worker_TP{n} pid={n}) ERROR 01-02 03:04:05 [b.py:2] {text}"
            for n in (3, 4)
            for text in (f"torch.OutOfMemoryError: GPU {n} is out of memory.", "It has 2 GiB.")
        ),
        *['(APIServer pid=1)   File "launcher.py", line 1, in start'] * 40,
        "(APIServer pid=1) RuntimeError: See root cause above.",
    ]
    install("vllm", f"print(*{output!r}, sep='\\n'); raise SystemExit(1)")
    said = project.fleet("serve", "Qwen/Qwen3-8B", "--port", free_port(), code=2)
    assert (
        "1:\ntorch.OutOfMemoryError: GPU 3 is out of memory.\nIt has 2 GiB.\nRuntimeError" in said
    )
    assert "smaller model" in said and "launcher.py" not in said


def test_workers_do_not_outlive_a_vllm_that_was_killed(project, install, marker):
    install("vllm", f"import os; os.system('sleep {marker} &'); os.kill(os.getpid(), 9)")
    assert "was killed" in project.fleet("serve", "Qwen/Qwen3-8B", "--port", free_port(), code=2)
    assert_none_left(marker)


def test_vllm_finds_its_own_programs_and_reports_no_usage(project, install, tmp_path):
    show = "print(shutil.which('ninja'), os.environ['VLLM_NO_USAGE_STATS'])"
    install("vllm", f"import os, shutil; {show}; raise SystemExit(1)")
    install("ninja", "")
    (tmp_path / "bin").rename(tmp_path / "venv")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/vllm").symlink_to(tmp_path / "venv/vllm")
    said = project.fleet("serve", "Qwen/Qwen3-8B", "--port", free_port(), code=2)
    assert f"{tmp_path}/venv/ninja 1" in said
