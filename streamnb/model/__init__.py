"""The mathematics. No I/O.

state.py has the arrays, loop.py the one loop that scores and learns, kinds/ what each kind puts into that loop, and
model.py the object that owns them.
"""
