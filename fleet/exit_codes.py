"""Exit codes. Users script against these."""

from enum import IntEnum

from board.errors import FleetError, Outage, Refused


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    WRONG = 2
    WAITING = 3
    STOPPED = 4
    INTERRUPTED = 130

    @classmethod
    def for_error(cls, error: BaseException) -> "Exit":
        match error:
            case Refused():
                return cls.FAILED
            case Outage():
                return cls.STOPPED
            case FleetError():
                return cls.WRONG
        return cls.FAILED if isinstance(error, Exception) else cls.INTERRUPTED
