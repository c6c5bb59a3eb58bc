"""Takes a person's edits from `fleet open` into a card, and tells the card's agent about them."""

from board.cards import Card, Work
from board.events import Feedback, FeedbackKind
from board.store import Store
from fleet.git.card_branch import CardBranch
from fleet.project import Project
from fleet.user_worktree import UserWorktree
from mcp_servers.text import cut

_MAX_DIFF_CHARS = 6000


async def take_user_edits(project: Project, store: Store, card: Card, work: Work) -> Work:
    """Returns the card's work with the edits in it."""
    repository, worktree = project.repository, UserWorktree.of(project, card)
    if not (edits := await worktree.edits()):
        return work
    diff = await repository.git("diff-tree", "-p", edits.base, edits.head)
    text = (
        "A person has edited your files. Keep their changes, and read a file before you write it.\n"
        f"{cut(diff.encode(errors='replace').decode(), _MAX_DIFF_CHARS)}"
    )
    # The agent is told before the branch moves. After a crash, telling it twice does no harm.
    paths = await repository.git.fields(
        "diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", edits.base, edits.head
    )
    await store.record(Feedback(FeedbackKind.REMARK, text, edited=paths, card=card.id))
    return await worktree.take_into(CardBranch(repository, card.id), work, edits)
