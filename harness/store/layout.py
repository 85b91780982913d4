"""What lies beside the benchmarks' folders in a runs folder. runs/README.md says what each holds."""

DEMO_MARK = "DEMO"
DISCARDED = "discarded"
LOGS = "logs"
MERGING = ".merging"
PANEL = "panel"
SUBMISSIONS = "submissions"
VENDOR = "vendor"
