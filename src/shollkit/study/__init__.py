"""A folder of files with its settings, and the run that joins the steps."""
