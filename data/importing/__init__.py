"""From the tables in files to the store's rows, and a user's lists."""
