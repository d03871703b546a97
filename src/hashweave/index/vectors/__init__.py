"""Search of float vectors through a bit a dimension.

`index.py` joins the parts, each of which also serves a caller that stores the vectors itself:

    quantiser = Quantiser.fit(sample, metric, n_rows)     learns from a sample
    codes = quantiser.encode(batch)                       a record of fixed size for each row
    segments = Segments(quantiser).extended(codes)        lays them out for the scan
    depth = Depth.measure(segments, queries, rows, true_merits)
    segments.candidates(queries, k, depth.effort(k), mask)
"""
