"""Gets one track from a provider and stores its bytes, going on from wherever the attempt stopped."""

import time
from dataclasses import asdict, dataclass

from harness.audio import audio_extension
from harness.errors import AccountError, GaveUp, ModelFailure, Refused, RequestRejected, Transient
from harness.ledger import LedgerWriter, stopping_on_write_error
from harness.music.calls import calls, close_call, open_call, pending_job
from harness.music.errors import InDoubt, JobFailed, JobLost, NoAudio
from harness.music.events import CallEnd, CallStart
from harness.music.provider import Job, MusicProvider, Request, Track
from harness.music.settings import MusicSettings
from harness.music.tracks import find_original
from harness.music.wire import excerpt, for_the_record
from harness.retry import Retrier
from harness.store import Hold
from harness.store.stored import ORIGINAL
from paragone_base.text import duration

_MOST_ANSWERS_WITHOUT_AUDIO = 2
_FIRST_POLL_SECONDS = 0.25
_CHECK_SECONDS = 0.2
_AGAIN = "Running the same command makes a new paid call."


@dataclass(frozen=True)
class Generation:
    """The calls for one prompt's track."""

    provider: MusicProvider
    request: Request
    hold: Hold
    retrier: Retrier
    settings: MusicSettings

    def run(self) -> None:
        """Pay for the track or collect its pending job, until the audio is stored.

        Raises Refused or ModelFailure where the attempt ends without a track.
        """
        while not find_original(self.hold.folder):
            self._raise_if_ended()
            try:
                if job := pending_job(self.hold.record):
                    self._collect(job)
                else:
                    self.retrier.call(lambda _: self._buy())
            except Refused as error:
                close_call(
                    self.hold, CallEnd("refused", "maybe" if pending_job(self.hold.record) else "no", str(error))
                )
            except NoAudio as error:
                close_call(self.hold, CallEnd("no_audio", "maybe", str(error)))
            except JobFailed as error:
                close_call(self.hold, CallEnd("failed", "no" if error.is_free else "maybe", str(error)))
                if error.is_free:
                    LedgerWriter(self.hold).refund(calls(self.hold.record)[-1]["price"] or 0)
                raise JobFailed(f"The provider's job failed: {error}. {_AGAIN}") from None
        close_call(self.hold, CallEnd("delivered", "yes"))

    def _raise_if_ended(self) -> None:
        """Raise if the calls so far end the attempt. They are read from the record, so a crash wins no extra try."""
        history = calls(self.hold.record)
        if history and history[-1]["outcome"] == "refused":
            raise Refused(f"The provider's moderation declined it: {history[-1]['detail']}.")
        if sum(call["outcome"] == "no_audio" for call in history) >= _MOST_ANSWERS_WITHOUT_AUDIO:
            raise ModelFailure(f"The model answered twice without audio: {history[-1]['detail']}.")

    def _buy(self) -> None:
        hold, supervisor, price = self.hold, self.retrier.supervisor, self.provider.model.price
        supervisor.check()
        self.provider.require_key()
        supervisor.reserve(price)
        cost: float | None = 0
        try:
            supervisor.report("generating")
            with stopping_on_write_error(hold.folder):
                CallStart(**asdict(self.request)).log(hold)
                open_call(hold, price)
            cost = price
            result = self.provider.submit(self.request)
            if isinstance(result, Job):
                with stopping_on_write_error(hold.folder):
                    close_call(hold, CallEnd("pending", "yes", job=asdict(result)))
            elif not self._keep(result):
                raise InDoubt(f"The reply is not audio ({_glimpse(result.audio)})", result.audio)
        except (Transient, AccountError, RequestRejected) as error:
            cost = 0
            close_call(hold, CallEnd("rejected", "no", str(error)))
            raise
        except Refused:
            cost = 0
            raise
        except InDoubt as error:
            if error.body:
                hold.write(f"reply-{len(calls(hold.record))}.bin", error.body)
            close_call(hold, CallEnd("unknown", "maybe", str(error)))
            raise InDoubt(f"{error}. It may have been billed, so it was not repeated. {_AGAIN}") from None
        finally:
            supervisor.settle(cost)

    def _collect(self, job: Job) -> None:
        limit, pause = self.settings.job_timeout, min(_FIRST_POLL_SECONDS, self.settings.poll_seconds)
        deadline = time.monotonic() + limit
        self.retrier.supervisor.report(f"waiting for job {excerpt(job.id)}")
        try:
            while not self.retrier.call(lambda _: self._is_collected(job)):
                if time.monotonic() > deadline:
                    late = f"Job {excerpt(job.id)} is not done after {duration(limit)}"
                    if self.provider.forgets_jobs:
                        raise JobLost(f"{late}, and the server may have forgotten it")
                    raise GaveUp(f"{late}. Run the same command to go on waiting for it, at no cost.")
                self._sleep(pause)
                pause = min(pause * 1.5, self.settings.poll_seconds)
        except JobLost as error:
            close_call(self.hold, CallEnd("lost", "yes", str(error)))
            raise JobLost(f"{error}. {_AGAIN}") from None

    def _is_collected(self, job: Job) -> bool:
        track = self.provider.collect(job)
        if track and not self._keep(track):
            raise Transient(f"the download is not audio ({_glimpse(track.audio)})")
        return track is not None

    def _sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self.retrier.supervisor.check()
            time.sleep(min(left, _CHECK_SECONDS))

    def _keep(self, track: Track) -> bool:
        if not (extension := audio_extension(track.audio)):
            return False
        with stopping_on_write_error(self.hold.folder):
            try:
                self.hold.write(f"{ORIGINAL}.{extension}", track.audio)
            except OSError as error:
                if not pending_job(self.hold.record):  # A job's track can be collected again, at no cost.
                    close_call(self.hold, CallEnd("unwritten", "yes", error.strerror or "", bytes=len(track.audio)))
                raise
        record = self.hold.record
        details = record.details | {"returned": for_the_record(track.returned)}
        self.hold.update(details=details, flags=[*record.flags, *track.flags])
        return True


def _glimpse(body: bytes) -> str:
    return f"{len(body)} bytes: {excerpt(body[:4096].decode(errors='replace'))[:120]}" if body else "it is empty"
