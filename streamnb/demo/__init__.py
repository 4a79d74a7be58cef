"""`streamnb demo`: example streams through the real log and worker, into models of their own."""
