"""Mail as it really arrives: reading a message, and stamping a verdict on one."""
