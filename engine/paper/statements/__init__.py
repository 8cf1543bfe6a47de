"""A broker's statements: read, booked, and set against the account."""
