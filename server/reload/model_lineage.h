// Which model is served, which one a rollback returns to, and which may not come back.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "core/model/model_archive.h"
#include "core/service/serving.h"

namespace adrank {

// A model is known by the hash of its file. No threads and no files: the refresher brings those.
//
// Invariants:
//  1. `previous` was served before `current`, and was not rolled back, here or in the archive.
//  2. `served_` lists the models that led to `current`, oldest first, and ends with it.
class ModelLineage {
 public:
  using Model = std::shared_ptr<const LoadedModel>;

  const Model& current() const { return current_; }
  const Model& previous() const { return previous_; }

  // The current or the previous model if it has this hash, so that it need not be loaded again.
  Model InMemory(uint64_t hash) const;

  // Serves `model`. If it led to the current one, that is a step back, with no previous model.
  void Serve(Model model, std::span<const ArchivedModel> archive);

  // Rejects the current model and serves the previous one, which must exist.
  void RollBack();

  void Reject(uint64_t hash) { rejected_.insert(hash); }
  bool Rejects(uint64_t hash) const { return rejected_.contains(hash); }
  const std::set<uint64_t>& rejected() const { return rejected_; }
  void ForgetRejections() { rejected_.clear(); }

 private:
  Model current_;
  Model previous_;
  std::vector<uint64_t> served_;
  std::set<uint64_t> rejected_;
};

}  // namespace adrank
