"""One module a command, with a `command` function and, for its help, an `EXAMPLES` text.

All of them are imported for `bench --help`, so each imports heavy things inside its function.
"""
