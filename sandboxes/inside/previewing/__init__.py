"""The `preview` command, with which a model checks and plays its scene."""
