"""Results that are too long are cut, and the whole is kept. The model is scripted."""

import re

from tests.support.scripted_server import bash, call, finish


def last_result(request):
    return request["messages"][-1]["content"]


def read_on(request):
    """Follow the last result's advice."""
    path, offset = re.search(r'read\(path="(\S+)", offset=(\d+)\)', last_result(request)).groups()
    return call("read", path=path, offset=int(offset))


def test_long_output_keeps_its_ends_and_can_be_paged_through(project):
    project.commit({".gitignore": "build/\n"})
    steps = [
        bash("seq 100000"),
        read_on,
        bash("printf 'a%.0s' $(seq 20000); printf MIDDLE; printf 'z%.0s' $(seq 20000)"),
        read_on,
        bash("mkdir build; printf 'needle(\\nnext' | tee build/made > kept"),
        call("search", pattern="needle("),
        finish(),
    ]
    project.add("a", steps=steps)
    project.fleet("run")
    ends, middle, one_line, its_middle, _, found = project.server.results("a")
    head = ends.partition("\n[…")[0]
    assert ends.startswith("1\n2\n") and ends.endswith("\n100000")
    assert middle.startswith(f"{len(head.split())}\n") and "of 100000" in middle
    assert "MIDDLE" not in one_line and "MIDDLE" in its_middle
    assert found == "kept\n1:needle(\n2-next"

    outputs = project.root / ".git/fleet/outputs"
    project.fleet("gc", "--older-than", "1")
    assert len(list(outputs.iterdir())) == 2
    project.fleet("gc", "--older-than", "0")
    assert not list(outputs.iterdir())
