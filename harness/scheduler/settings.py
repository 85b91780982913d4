"""The settings of the scheduler."""

from pydantic import Field

from harness.store.lease import LEASE_SECONDS
from paragone_base.settings import Section


class RunSettings(Section):
    """The [run] table."""

    lease_seconds: float = Field(default=LEASE_SECONDS, ge=1, le=3600)
    min_free_mib: int = Field(default=1024, ge=0)
    send_keys: bool = True
