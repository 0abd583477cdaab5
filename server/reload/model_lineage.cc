#include "server/reload/model_lineage.h"

#include <algorithm>

namespace adrank {

ModelLineage::Model ModelLineage::InMemory(uint64_t hash) const {
  for (const Model& model : {current_, previous_}) {
    if (model != nullptr && model->file_hash == hash) return model;
  }
  return nullptr;
}

void ModelLineage::Serve(Model model, std::span<const ArchivedModel> archive) {
  served_.erase(std::ranges::find(served_, model->file_hash), served_.end());
  const auto is_way_back = [&](const Model& earlier) {
    return earlier != nullptr && std::ranges::count(served_, earlier->file_hash) > 0 &&
           !IsRejected(archive, earlier->file_hash);
  };
  previous_ = is_way_back(current_) ? current_ : is_way_back(previous_) ? previous_ : nullptr;
  served_.push_back(model->file_hash);
  current_ = std::move(model);
}

void ModelLineage::RollBack() {
  Reject(current_->file_hash);
  Serve(previous_, {});
}

}  // namespace adrank
