"""The API. Nothing here loads a user's image or table: that happens in the processes of `work`."""
