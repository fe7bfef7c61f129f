"""`gym-core schema`."""

import json

from gym_core.cli.arguments import AsJson
from gym_core.cli.terminal import stdout
from gym_core.config.json_schema import config_schema


def command(as_json: AsJson = False) -> None:
    """Print a JSON Schema of the config, with the installed plugins' keys, for editors."""
    print(json.dumps(config_schema(), indent=None if as_json else 1), file=stdout())
