"""Files and frames become typed records. Nothing is learned here."""
