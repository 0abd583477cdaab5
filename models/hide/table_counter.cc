#include "models/hide/table_counter.h"

#include <tbb/parallel_for.h>

namespace adrank {

void TableCounter::Batch::Add(std::string_view item, std::string_view context_key, double trials,
                              double successes, std::string_view person, double weight) {
  if (trials * weight == 0) return;
  if (last_context_ == 0 || context_key != last_key_) {
    last_key_ = context_key;
    last_context_ = counter_.ContextId(context_key);
  }
  const uint32_t context = last_context_;
  if (successes > 0 && !person.empty()) {
    std::string key;
    AppendLevel(item, key);
    key += person;
    counter_.successes_by_person_.Update(key, [&](std::vector<BinomialRow>& rows) {
      rows.push_back({context, successes, weight * successes});
    });
    successes = 0;
  }
  rows_.Add({item}, {context, weight * trials, weight * successes});
}

void TableCounter::Batch::Flush() {
  rows_.Flush(
      counter_.items_,
      [](ItemRows& item, const BinomialRow& row) {
        if (item.rows.size() == item.rows.capacity()) {
          MergeRows(item.rows, 0);
          item.rows.reserve(item.rows.size() * 3 / 2 + 4);
        }
        item.rows.push_back(row);
      },
      [](const ItemRows& item) { __builtin_prefetch(item.rows.data() + item.rows.size()); });
}

TableCounter::TableCounter(std::vector<Feature> context_features)
    : features_(std::move(context_features)), levels_(features_.size()) {}

uint32_t TableCounter::ContextId(std::string_view key) {
  return context_ids_.Update(key, [&](uint32_t& id) {
    if (id == 0) {
      id = ++context_count_;
      const std::vector<std::string_view> levels = SplitLevels(key);
      const std::lock_guard lock(levels_mutex_);
      for (size_t i = 0; i < levels_.size(); ++i) levels_[i].emplace(levels[i], true);
    }
    return id;
  });
}

absl::Status TableCounter::CheckLevels() {
  const std::lock_guard lock(levels_mutex_);
  for (size_t i = 0; i < features_.size(); ++i) {
    if (levels_[i].size() > kMaxLevels) return TooManyLevels(features_[i]);
  }
  return absl::OkStatus();
}

void TableCounter::AddItem(std::string_view item) {
  items_.Update(item, [](ItemRows&) {});
}

void TableCounter::AddContext(std::string_view key, double earlier_trials) {
  earlier_trials_.emplace_back(ContextId(key), earlier_trials);
}

BinomialTable TableCounter::Finish(std::vector<std::string>& item_ids,
                                   std::vector<Context>* found) {
  const auto contexts = context_ids_.TakeSorted();
  std::vector<uint32_t> positions(contexts.size() + 1);
  for (uint32_t i = 0; i < contexts.size(); ++i) positions[contexts[i].second] = i;
  const auto renumber = [&](std::vector<BinomialRow>& rows) {
    for (BinomialRow& row : rows) row.context = positions[row.context];
    MergeRows(rows, 0);
  };
  auto items = items_.TakeSorted();
  tbb::parallel_for(size_t{0}, items.size(), [&](size_t i) { renumber(items[i].second.rows); });

  // A person's one success is shared among the contexts of the repeats.
  for (auto& [key, repeats] : successes_by_person_.TakeSorted()) {
    renumber(repeats);
    double total = 0;
    for (const BinomialRow& repeat : repeats) total += repeat.trials;
    std::vector<BinomialRow>& rows =
        std::ranges::lower_bound(items, key.substr(0, key.find('\0')), {},
                                 [](const auto& item) -> const auto& { return item.first; })
            ->second.rows;
    for (const BinomialRow& repeat : repeats) {
      std::ranges::lower_bound(rows, repeat.context, {}, &BinomialRow::context)->successes +=
          repeat.successes / total;
    }
  }

  BinomialTable table = {.factors = {}, .context_count = contexts.size()};
  for (const auto& [id, item] : items)
    table.item_starts.push_back(table.item_starts.back() + item.rows.size());
  table.rows.reserve(table.item_starts.back());
  for (auto& [id, item] : items) {
    item_ids.push_back(std::move(id));
    table.rows.insert(table.rows.end(), item.rows.begin(), item.rows.end());
    item = {};
  }

  std::vector<double> weights;
  for (const Totals& totals : TotalsBy(table, Side::kContext)) weights.push_back(totals.trials);
  for (const auto& [id, trials] : earlier_trials_) weights[positions[id]] += trials;
  for (size_t i = 0; found != nullptr && i < contexts.size(); ++i)
    found->push_back({contexts[i].first, weights[i]});
  std::vector<std::string_view> values(contexts.size());
  std::vector<size_t> offsets(contexts.size());
  for (const Feature& feature : features_) {
    for (size_t i = 0; i < contexts.size(); ++i) {
      values[i] = contexts[i].first.c_str() + offsets[i];  // Up to the NUL.
      offsets[i] += values[i].size() + 1;
    }
    table.factors.push_back(MakeFactor(feature, Side::kContext, values, weights));
  }
  return table;
}

}  // namespace adrank
