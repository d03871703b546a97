"""The routes, a file for each job. Ids stay out of paths, so that any id can be named."""
