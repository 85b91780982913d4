"""External agents: any command, run in the sandbox, with a bridge to the run's model."""
