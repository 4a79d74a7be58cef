"""Mail as it really arrives: reading a message, finding messages in mailboxes, and stamping a verdict on one."""
