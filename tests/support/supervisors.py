import time


class Unsupervised:
    """For an attempt on its own, with no budget."""

    def __init__(self):
        self._opens_at = 0.0

    def check(self):
        pass

    def reserve(self, most_usd):
        pass

    def is_within_budget(self):
        return True

    def settle(self, cost_usd):
        pass

    def back_off(self, seconds):
        self._opens_at = time.monotonic() + seconds

    def wait_for_provider(self):
        time.sleep(max(0.0, self._opens_at - time.monotonic()))

    def report(self, activity):
        pass
