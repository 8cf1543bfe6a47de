"""Posts each evening's orders, and any failure, to a chat group or a user's server."""
