"""The `zoo` command. Heavy imports wait inside the commands, so that `--help` answers at once."""

from zoo.cli.main import app

__all__ = ["app"]
