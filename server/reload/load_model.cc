#include "server/reload/load_model.h"

#include <google/protobuf/arena.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <numeric>

#include "core/model/limits.h"
#include "core/model/model_file.h"

namespace adrank {
namespace {

// The millions of ads of a file of format 1 come and go as a few large blocks. These come straight
// from the system, because the allocator would keep them once they are freed, which doubles our
// memory.
google::protobuf::ArenaOptions MappedBlocks() {
  google::protobuf::ArenaOptions options;
  options.start_block_size = options.max_block_size = 1 << 20;
  options.block_alloc = [](size_t size) {
    void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    return block;
  };
  options.block_dealloc = [](void* block, size_t size) { munmap(block, size); };
  return options;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const LoadedModel>> LoadModel(const FileContents& file,
                                                             const TokenCodec& codec,
                                                             SeriesNames& app_names) {
  google::protobuf::Arena arena(MappedBlocks());
  auto& model = *v1::Model::default_instance().New(&arena);
  ADRANK_ASSIGN_OR_RETURN(const AdColumns ads, DecodeServedModel(file.texts.front(), model));

  auto loaded = std::make_shared<LoadedModel>();
  loaded->index = std::make_shared<IndexedModel>(model, codec, ads);
  if (loaded->index->hide_rates.size() < model.ads_size() + ads.size())
    return Invalid("an ad_id appears twice; `adrank model show` says which");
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
