// Turning a table's rows into the Past of a later table, so that a refit needs only the new rows.
#pragma once

#include <vector>

#include "models/stats/regression.h"

namespace adrank {

// By item, its rows and its past as one row in a context that adds nothing to the score. That row
// has their successes, and as many trials as it takes for `fit` to expect the same of it.
std::vector<Totals> ItemEvidence(const BinomialTable& table, const Regression& fit);

// The table's rows and its past together. It has the cells of the terms of `fit`, and of every
// interaction that selection could add later.
Past Summarize(const BinomialTable& table, const Regression& fit);

}  // namespace adrank
