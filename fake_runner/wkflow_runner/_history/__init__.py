"""An instance's history: as records, as text, and as the exported JSON."""
