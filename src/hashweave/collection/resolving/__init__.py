"""`dedupe` and `link` for a table or a collection: its rows become what `entities` works on."""
