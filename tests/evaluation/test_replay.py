"""What `fleet replay` may do outside its sandbox. The model is scripted."""

from tests.hub.test_servers import awkward
from tests.support.scripted_server import call, finish, write


def test_a_replay_reads_from_a_shared_server_and_changes_nothing_there(project, tmp_path):
    project.configure(awkward())
    ticket = tmp_path / "ticket"
    steps = [call("odd__poke", path=str(ticket)), call("odd__figures"), write("a"), finish()]
    project.add("a", steps=steps)
    project.fleet("run")
    ticket.unlink()

    project.fleet("replay", "--model", "default")

    denied, read = project.server.results("a")[:2]
    assert not ticket.exists() and 'deny = "odd__poke"' in denied and read == '{"open": 3}'
