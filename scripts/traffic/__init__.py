"""Real traffic for lbfix's tests. docs/testing.md describes the commands."""
