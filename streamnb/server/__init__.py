"""`streamnb serve`: the HTTP API, the dashboard, metrics and the spamd protocol, as front ends on the engine."""
