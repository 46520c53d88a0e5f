"""The `mien` command. Commands import what they need as they run, so that it starts fast."""
