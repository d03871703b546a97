"""A table becomes typed rows. Nothing is learned here."""
