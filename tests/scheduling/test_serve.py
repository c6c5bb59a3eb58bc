"""`fleet serve`, with scripted programs in the place of vLLM and nvidia-smi."""

import os
import shlex
import signal
import socket
import sys

import pytest

from fleet.serving import catalog, machine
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

    def program(name, source):
        (tmp_path / "bin" / name).write_text(f"#!{sys.executable}\n{source}")
        (tmp_path / "bin" / name).chmod(0o755)

    return program


def free_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return str(unused.getsockname()[1])


def test_it_picks_a_model_for_the_gpus_that_it_may_use(project, install, monkeypatch):
    install("nvidia-smi", "print('0, GPU-aa, 24564\\n1, GPU-bb, 24564')")
    words = shlex.split(project.fleet("serve", "--print", "--seed", "7").splitlines()[-1])
    assert words[:3] == ["vllm", "serve", "Qwen/Qwen3.8-27B-FP8"] and words[-2:] == ["--seed", "7"]
    for flags in (
        "--host 127.0.0.1",
        "--enable-prefix-caching --enable-prompt-tokens-details --scheduling-policy priority",
        "--tensor-parallel-size 2 --tool-call-parser qwen3_coder",
        "--reasoning-parser qwen3",
    ):
        assert flags in " ".join(words)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert "gpt-oss-20b" in project.fleet("serve", "--print")


def test_every_model_of_the_ladder_has_its_parser():
    for need, model in catalog.MODELS_BY_MEMORY:
        assert catalog.pick([need]) == (model, 1)
        assert "--tool-call-parser" in catalog.command(model, 8000, 1, [])


def test_it_says_what_to_do_without_a_gpu_vllm_or_a_known_family(project, install, monkeypatch):
    install("nvidia-smi", "raise SystemExit(9)")
    monkeypatch.setattr(machine, "find_vllm", lambda: None)
    said = project.fleet("serve", code=2)
    assert "No NVIDIA GPU" in said and "FLEET_BASE_URL" in said
    assert "[vllm]" in project.fleet("serve", "Qwen/Qwen3-8B", code=2)
    assert "--tool-call-parser NAME" in project.fleet("serve", "new/model", "--print", code=2)
    assert "=mine" in project.fleet("serve", "new/model", "--print", "--tool-call-parser=mine")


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


def test_a_vllm_that_dies_is_reported_with_its_last_words(project, install):
    install("vllm", "print('CUDA out of memory'); raise SystemExit(1)")
    said = project.fleet("serve", "Qwen/Qwen3-8B", "--port", free_port(), code=2)
    assert "exit code 1" in said and "CUDA out of memory" in said
