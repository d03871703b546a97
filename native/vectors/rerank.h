// Giving a scan's candidates their true scores, and going deeper where those call for it.
//
// An effort suits queries like the rows. The true scores that another query finds can show that it
// needs more, in two ways:
//
// - A row is lost if its estimate errs below the level down to which rows were reranked. The errors
//   are normal with a known deviation, so the best scores found give the *risk* of that: the share
//   of such rows that would be lost. The level is lowered until the risk is small.
// - If the best scores are no more than the rows of an unread partition may reach by chance, then
//   that partition is read too.
#pragma once

#include "vectors/batch.h"
#include "vectors/originals.h"

namespace hashweave {

// Write the best `k` rows of each query of a batch that has been scanned, and their true scores.
void rerank_batch(VectorBatch& batch, const Originals& originals, Job& job, size_t k, int64_t* rows,
                  float* scores);

}  // namespace hashweave
