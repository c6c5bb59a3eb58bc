"""Text that is repainted only when it changes."""

from textual.content import Content
from textual.widgets import Static


class CachedStatic(Static):
    def show(self, content: Content, *, resize: bool = False) -> None:
        if not (isinstance(self.content, Content) and self.content.is_same(content)):
            self.update(content, layout=resize)
