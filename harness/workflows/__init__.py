"""What each command does. A workflow returns a result, and prints nothing."""
