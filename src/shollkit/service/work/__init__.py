"""What happens outside the server's own process: jobs, and the quick work that a page waits for."""
