"""A tuning: its file, what it is valid for, and which ones a run uses."""
