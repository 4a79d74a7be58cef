"""One file for each kind, named as the kind is, with a `KIND` in it. loop.py says what goes into one."""
