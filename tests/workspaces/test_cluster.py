"""What only a cluster can go through."""

import json
import os
import signal

import pytest

from fleet.git import bundles
from tests.support.project import assert_none_left, processes_with, wait_for_process
from tests.support.scripted_server import bash, finish

pytestmark = pytest.mark.offline


def test_a_node_dies_in_mid_card(project, cluster, marker):
    project.configure('verify = "true"\nlimits.attempts = 0')
    steps = [bash("echo $NODE_NAME > first"), bash(f"sleep {marker}")]
    project.add("card", steps=[*steps, bash("echo $NODE_NAME > second"), finish()])

    with project.started("run", "--json", fresh=True) as runner:
        doomed = cluster.node_of(wait_for_process(f"sleep {marker}"))
        cluster.kill_node(doomed)
        lines = list(runner.stdout)
        assert runner.wait() == 0

    assert [line for line in lines if not line.startswith("{")] == []
    (stop,) = (event for event in map(json.loads, lines) if event["type"] == "card_interrupted")
    assert stop["reason"] == "its workspace on the node 127.0.0.1 was lost"
    assert (project.text("first"), project.text("second")) == (doomed, *cluster.nodes)
    assert project.card("card")["attempts"] == 0
    assert project.server.results("card")[1].startswith("Interrupted, outcome unknown")


def test_a_node_dies_under_the_merge_queue(project, cluster, marker):
    project.configure(f'checks.merge = "test ! -e card.txt || sleep {marker} || true"')
    project.add("card")
    with project.started("run", fresh=True) as runner:
        first = wait_for_process(f"sleep {marker}")
        cluster.kill_node(cluster.node_of(first))
        first.wait()
        wait_for_process(f"sleep {marker}").kill()
        assert runner.wait() == 0
    assert (project.landed(), project.card("card")["attempts"]) == (["card"], 0)


def test_when_the_runner_dies_so_do_its_actors(project, cluster, marker):
    project.add("card", steps=[bash(f"sleep {marker}")])
    with project.started("run", fresh=True) as runner:
        wait_for_process(f"sleep {marker}")
        assert processes_with("ray::Bootstrap")
        runner.send_signal(signal.SIGKILL)
    assert_none_left("ray::Bootstrap")


def test_more_cards_than_room_take_turns_through_ray_client(project, cluster):
    address = f'address = "ray://127.0.0.1:{cluster.client_port}"'
    project.configure(f'verify = "true"\nchecks.parallel = 1\n[cluster]\ncpus = 2\n{address}')
    project.commit({"board/__init__.py": "raise SystemExit('not fleet')"})
    for number in range(5):
        steps = [bash(f"echo $NODE_NAME > c{number}"), finish()]
        project.add(f"c{number}", "--verify", f"test -f c{number}", steps=steps)
    with project.started("run", fresh=True) as runner:
        said = runner.stdout.read()
        assert (runner.wait(), "Traceback" in said) == (0, False), said
    assert {project.text(f"c{number}") for number in range(5)} <= {"a", "b"}
    # Each card's check has also run on its base, though the cards had taken all the room.
    assert {project.card(f"c{number}")["evidence"]["grade"] for number in range(5)} == {"proven"}


def test_only_what_a_node_lacks_is_sent(project, cluster, monkeypatch):
    sizes, pack = [], bundles.pack

    async def measured(*args):
        sizes.append(len(bundle := await pack(*args)))
        return bundle

    monkeypatch.setattr(bundles, "pack", measured)
    project.commit({"large": os.urandom(200_000).hex(), "board/__init__.py": "raise SystemExit"})
    for run in range(2):
        for number in range(3):
            project.add(f"c{run}{number}", "--verify", "true")
        project.fleet("run")
    assert 1 <= sum(size > 200_000 for size in sizes) <= len(cluster.nodes)
    assert sorted(sizes)[-3] < 3000
    assert not project.git("count-objects", "-v").count("packs: 1")


@pytest.mark.bubblewrap
def test_share_comes_from_the_nodes_own_checkout(project, cluster, tmp_path):
    project.put({".venv/where": "at home"})
    project.add("without", steps=[bash("ls -A > listing"), finish()])
    assert "Cards on the cluster do not get .venv" in project.fleet("run")
    assert ".venv" not in project.text("listing")

    project.git("clone", "-q", ".", str(theirs := tmp_path / "on the nodes"))
    (theirs / ".venv").mkdir()
    (theirs / ".venv/where").write_text("on the node")
    project.configure(f'cluster.checkout = "{theirs}"')
    project.add("with", steps=[bash("cp .venv/where where"), finish()])
    project.fleet("run")
    assert project.text("where") == "on the node"


def test_a_node_with_another_fleet_is_refused(project, cluster, tmp_path):
    (info := tmp_path / "old/fleet_kanban-0.0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: fleet-kanban\nVersion: 0.0.1\n")
    cluster.add_node("old", cpus=3, PYTHONPATH=str(info.parent))
    project.configure("cluster.cpus = 3")
    project.add("card")
    try:
        assert "The node 127.0.0.1 has fleet 0.0.1" in project.fleet("run", code=2)
    finally:
        cluster.kill_node("old")
    assert project.statuses() == {"card": "ready"}


def test_a_cluster_with_no_room_is_waited_for_only_so_long(project, cluster):
    project.configure("[cluster]\nmemory = 9000\npatience = 1")
    project.add("card")
    assert "no node with 1 CPU and 9000 GiB free" in project.fleet("run", code=2)


@pytest.mark.parametrize("address", ["127.0.0.1:9", "ray://127.0.0.1:9"])
def test_a_cluster_that_cannot_be_reached(project, address):
    project.configure(f'cluster.address = "{address}"')
    project.add("card")
    for command in ("run", "doctor"):
        said = project.fleet(command, code=2)
        assert f"The Ray cluster at {address} cannot be reached" in said


def test_files_that_a_node_could_not_read_rightly_are_refused(project):
    project.commit({".gitattributes": "*.key filter=vault\n"})
    project.git("config", "filter.vault.clean", "cat")
    project.configure('cluster.address = "127.0.0.1:9"')
    project.add("card")
    assert "the git filter 'vault', which nodes lack" in project.fleet("run", code=2)
