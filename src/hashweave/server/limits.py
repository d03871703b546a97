"""What one request may ask for. GET /info and the manual state these."""

MAX_K = 1_000
MAX_CANDIDATES = 10_000
MAX_QUERIES = 1_000
MAX_BATCH_WORK = 100_000
"""A batch's queries times its k, or times its candidates."""
MAX_RECORDS = 10_000
"""To add or to delete."""
MAX_ANSWERS = 1_000
MAX_LISTED = 100
"""Clusters, records of one cluster, or questions."""
MAX_BODY_BYTES = 1_000_000
MAX_UPLOAD_BYTES = 20_000_000
FILTER_SECONDS = 2.0

LARGE_PATHS = ("/search/image", "/search/batch", "/records")
"""Their bodies may be as large as an upload."""
