"""What the service keeps: its database, and each job's folder."""
