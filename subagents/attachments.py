"""Puts a card's attachments into its prompt."""

from board.cards import Spec
from board.messages import Image
from mcp_servers.errors import ToolFailure
from mcp_servers.hub.hub import Hub


def attachments(spec: Spec, hub: Hub) -> tuple[str, tuple[Image, ...]]:
    """The documents' text, which together takes the room of one tool result, and the images."""
    parts, images = [], []
    for attachment in spec.attachments:
        try:
            stored = hub.outputs.fetch(attachment.path)
        except ToolFailure:
            stored = None
        if isinstance(stored, Image):
            images.append(stored)
        elif stored is None:
            parts.append(
                f"The attachment {attachment.name} has been lost. Call ask if you need it."
            )
        else:
            parts.append(f"The attachment {attachment.name} holds this:\n```\n{stored}\n```")
    return hub.fit("\n\n".join(parts)), tuple(images)
