"""Export, import and rebuild.

A snapshot is a stream of *parts* (parts.py). `capture` reads them from a store, `archive` carries them in a file, and
`restore` writes them aside and swaps them in with one commit. A rebuild learns into a scratch store, and then goes
the same way.
"""
