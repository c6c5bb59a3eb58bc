"""`fleet pr --unfinished`: pushes the branches of unfinished cards, for another clone to go on."""

from board.cards import CLOSED, Card, State, Work
from board.errors import InvalidInput, Refused
from board.store.facts import Fact
from fleet.agents.external_logins import secrets_of
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.git.patch import Patch
from fleet.git.remote import Remote
from fleet.merge.lookahead import STAND_IN
from fleet.runner.landing_parts import LandingParts


async def push_unfinished(parts: LandingParts) -> list[str]:
    """Returns a message for each card that has work."""
    remote, notes = await Remote.to_push_to(parts.base), []
    for card in (await parts.store.cards()).values():
        if card.branch.started and card.state not in CLOSED:
            branch = CardBranch(remote.repository, card.id)
            try:
                if await _push(parts, remote, card, branch):
                    notes.append(f"Pushed {branch.name}.")
            except (GitError, InvalidInput, Refused) as error:
                notes.append(f"Did not push {branch.name}: {error.cause}")
    return notes


async def _push(parts: LandingParts, remote: Remote, card: Card, branch: CardBranch) -> bool:
    """Returns False if the card has no work to push."""
    repository, work = remote.repository, await branch.work()
    if not work or not (patch := await Patch.of(repository, work)).files:
        return False
    if external := parts.config.external(card.spec.agent):
        parts.redactor.learn(secrets_of(external))
    # A push would publish a secret, or have the forge run a workflow that no one has read.
    if held := parts.verifier.rules.findings(patch):
        raise Refused(f"{'; '.join(each.text for each in held)}.")
    await _check_what_it_stands_on(parts, work)
    theirs = await remote.fetch(branch.name)
    if theirs and not await repository.contains(work.head, theirs):
        raise Refused(f"{remote.name} has other work there.")
    await branch.check_movable()
    tip = await branch.condense(work, card.spec.title, theirs)
    await remote.push(tip, branch.name, replacing=theirs)
    return True


async def _check_what_it_stands_on(parts: LandingParts, work: Work) -> None:
    """Refuse if the push would also publish a flagged, cancelled or withdrawn card below it."""
    below = await parts.project.repository.log(work.base, "--not", "--remotes")
    withdrawn = await parts.store.fact_keys(Fact.WITHDRAWN)
    cards = (await parts.store.cards()).values()
    flagged = {c.landing.identity for c in cards if c.awaits_approval and c.branch.flags}
    wanted = {card.id for card in cards if card.state is not State.CANCELLED}
    for commit in below:
        name = next(iter(commit.cards), commit.subject)
        if commit.identity in flagged:
            raise Refused(f"it stands on {name}, which is flagged and not approved.")
        if (parent := name.removeprefix(STAND_IN)) != name:
            if parent not in wanted:
                raise Refused(f"it started early on {parent}, which was cancelled.")
            if parts.verifier.rules.findings(await Patch.of(parts.project.repository, commit.work)):
                raise Refused(f"it started early on {parent}, which is flagged.")
        if commit.identity in withdrawn:
            raise Refused(f"it stands on a version of {name} that has left the stack.")
