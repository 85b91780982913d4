"""What can go wrong in a call to a provider, sorted by who is at fault and what happens next."""

from paragone_base import MachineError, ParagoneError
from paragone_base.retry import Retryable


class CallError(Exception):
    """A provider's answer in place of a reply. `may_be_billed` is set where the reply had begun."""

    may_be_billed = False


class Transient(Retryable, CallError):
    """A rate limit, an outage or a broken stream: the call is tried again."""


class GaveUp(MachineError):
    """Every try failed. The attempt is interrupted, not failed."""


class AccountError(MachineError, CallError):
    """A missing or bad key, or no credit: the provider stops at once, and no attempt is used up."""


class RequestRejected(MachineError, CallError):
    """The provider will not take what we send, such as an unknown model or option. The attempt is interrupted."""


class BadRequest(RequestRejected):
    """An HTTP 400, 413 or 422. Whatever it says, the request may be too large."""


class ContextOverflow(BadRequest):
    """The provider says that the request is too large. `measure` is tokens, images or bytes."""

    def __init__(self, message: str, measure: str = "tokens") -> None:
        super().__init__(message)
        self.measure = measure


class Blocked(MachineError, CallError):
    """The provider's moderation stopped a call. The attempt is interrupted, since such blocks often pass."""


class BadReply(MachineError):
    """The provider's replies cannot be used, through no act of the model. The attempt is interrupted."""


class Refused(CallError):
    """The model declined the task, or a music service its prompt. This is final."""


class Paused(Exception):
    """The run was told to stop, or reached its budget. The attempt is interrupted."""


class OutOfTime(Exception):
    """The attempt's clock ran out during a call."""


class AttemptHeld(MachineError):
    """Another runner holds the attempt. One on another machine may be dead, and then its lease will expire."""

    def __init__(self, message: str, holder_may_be_dead: bool = False, lease_seconds: float = 0) -> None:
        super().__init__(message)
        self.holder_may_be_dead = holder_may_be_dead
        self.lease_seconds = lease_seconds


class LeaseLost(MachineError):
    """Another runner took the attempt over, so this one can no longer write to it."""


class ModelFailure(Exception):
    """The model cannot go on, by its own fault. This is final."""


def may_be_billed(error: Exception) -> bool:
    """Whether a failed call may have cost money. An unknown error, as from a user's own model, counts as billed."""
    return error.may_be_billed if isinstance(error, CallError) else not isinstance(error, ParagoneError | Paused)
