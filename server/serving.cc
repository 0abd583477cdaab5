#include "server/serving.h"

#include <google/protobuf/arena.h>

#include <algorithm>
#include <numeric>

#include "core/limits.h"
#include "core/model_file.h"

namespace adrank {

absl::StatusOr<std::shared_ptr<const LoadedModel>> LoadedModel::FromFile(const FileContents& file,
                                                                         const TokenCodec& codec,
                                                                         SeriesNames& app_names) {
  // Millions of small messages come and go as a few large blocks.
  google::protobuf::ArenaOptions blocks;
  blocks.max_block_size = 1 << 20;
  google::protobuf::Arena arena(blocks);
  auto& model = *v1::Model::default_instance().New(&arena);
  ADRANK_RETURN_IF_ERROR(DecodeModel(file.texts.front(), model));

  auto loaded = std::make_shared<LoadedModel>();
  loaded->index = std::make_shared<IndexedModel>(model, codec);
  loaded->newest_data_date = model.newest_data_date();
  loaded->file_hash = file.hash;
  loaded->app_series.resize(model.apps_size());
  std::vector<int> by_size(model.apps_size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, std::greater(),
                           [&](int i) { return model.apps(i).statistics().clicks(); });
  for (const int i : by_size) {
    const v1::ClickStatistics& seen = model.apps(i).statistics();
    loaded->app_series[i] = app_names.SlotOf(model.apps(i).app_id());
    if (loaded->app_series[i] > SeriesNames::kOther &&
        seen.measured_clicks() >= kMinClicksForDiscount) {
      loaded->fitted_shares.push_back({model.apps(i).app_id(),
                                       static_cast<double>(seen.accidental_clicks()) /
                                           static_cast<double>(seen.measured_clicks()),
                                       seen.unmeasured_share()});
    }
  }
  return loaded;
}

}  // namespace adrank
