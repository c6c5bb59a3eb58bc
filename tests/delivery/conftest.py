from tests.support.remote import forge, gh, reviewer  # noqa: F401
