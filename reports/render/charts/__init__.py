"""The charts of a report, drawn with matplotlib's object API: pyplot is slow and keeps state."""
