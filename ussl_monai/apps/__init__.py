"""The `ussl` command."""
