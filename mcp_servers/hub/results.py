"""Converts an MCP result to what a model is sent: text and images."""

import base64
import json

from mcp_types import (
    AudioContent,
    BlobResourceContents,
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ImageContent,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from board.messages import Image
from mcp_servers.errors import ToolFailure
from mcp_servers.hub.output_store import OutputStore

MAX_IMAGES = 4


def has_images(result: CallToolResult) -> bool:
    return any(map(_image_data, result.content))


def read(result: CallToolResult, outputs: OutputStore) -> tuple[str, tuple[Image, ...]]:
    """The text names each image where it stood."""
    parts, images = [], list[Image]()
    for block in result.content:
        if (data := _image_data(block)) and len(images) < MAX_IMAGES:
            try:
                images.append(outputs.keep_image(base64.b64decode(data)))
                parts.append(str(images[-1]))
            except (ToolFailure, ValueError) as failure:
                parts.append(f"[Not shown: {failure}]")
        else:
            parts.append(_block(block))
    # By the protocol, text and structured content say the same, so one is enough.
    has_text = any(isinstance(block, TextContent) and block.text for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts), tuple(images)


def _image_data(block: ContentBlock) -> str | None:
    match block:
        case ImageContent():
            return block.data
        case EmbeddedResource(resource=BlobResourceContents() as blob):
            return blob.blob if (blob.mime_type or "").startswith("image/") else None
    return None


def _block(block: ContentBlock) -> str:
    match block:
        case TextContent():
            return block.text
        case ImageContent() | AudioContent():
            return f"[{block.mime_type}, {_size(block.data)}, not shown]"
        case ResourceLink():
            return f"[resource {block.uri}: {block.description or block.name}]"
        case EmbeddedResource(resource=TextResourceContents() as resource):
            return f"[resource {resource.uri}]\n{resource.text}"
        case EmbeddedResource(resource=BlobResourceContents() as blob):
            kind = blob.mime_type or "binary"
            return f"[resource {blob.uri}: {kind}, {_size(blob.blob)}, not shown]"
    return f"[{block.type}, not shown]"


def _size(encoded: str) -> str:
    return f"{len(encoded.rstrip('=')) * 3 // 4:,} bytes"
