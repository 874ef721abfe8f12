"""Tables in text. Each program's reader builds on `table`."""
