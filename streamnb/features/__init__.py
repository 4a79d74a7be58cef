"""From an event's content to its features. No I/O.

Python lays the content out as a *document* (document.py); one compiled pass turns a batch of documents into hashes
for the model and names for the store (scanner.py).
"""
