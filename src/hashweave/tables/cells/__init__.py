"""What a cell says: its text, its number, its date, or that it is missing."""
