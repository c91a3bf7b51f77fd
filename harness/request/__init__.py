"""What the user asks for, checked before any device is touched."""
