#include "server/reload/load_model.h"

#include <google/protobuf/arena.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <numeric>

#include "core/model/limits.h"
#include "core/model/model_file.h"
#include "server/process/limits.h"

namespace adrank {
namespace {

// Protobuf has no way but an exception to hear that its arena cannot grow.
struct NoRoomForBlock {
  absl::Status status;
};

// A model's messages, such as the millions of ads of a file of format 1, come and go as a few large
// blocks. These come straight from the system, because the allocator would keep them once they are
// freed, which doubles our memory. Messages take 1 to 20 times their size in the file, so the free
// memory is looked at for each block.
google::protobuf::ArenaOptions MappedBlocks() {
  google::protobuf::ArenaOptions options;
  options.start_block_size = options.max_block_size = 1 << 20;
  options.block_alloc = [](size_t size) {
    if (const auto claim = ClaimMemory(size); !claim.ok()) throw NoRoomForBlock{claim.status()};
    void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    return block;
  };
  options.block_dealloc = [](void* block, size_t size) { munmap(block, size); };
  return options;
}

// `model` is on an arena of MappedBlocks.
absl::StatusOr<AdColumns> Decode(std::string_view bytes, v1::Model& model) {
  // Outside the arena are a copy of the messages' bytes, their long strings, and the sets that
  // find repeated ids.
  constexpr size_t kHeapBytesPerByte = 5;
  ADRANK_ASSIGN_OR_RETURN(const MemoryClaim claim,
                          ClaimMemory(kHeapBytesPerByte * (bytes.size() - AdColumnsSize(bytes))));
  return DecodeServedModel(bytes, model);
}

// An upper bound on the memory that making an IndexedModel takes. Each constant is for one entry,
// beside the bytes that it copies from the file, in a hash table as empty as it can be: 7/16 full.
size_t IndexBytes(const v1::Model& model, const AdColumns& ads, size_t file_bytes) {
  constexpr size_t kBytesPerAd = 44;
  constexpr size_t kBytesPerTerms = 2048;
  constexpr size_t kBytesPerLevel = 400;  // It may be indexed in lower case too.
  size_t terms = model.apps_size();
  for (const v1::App& app : model.apps()) terms += app.segments_size();
  const v1::FeatureModel& features = model.feature_model();
  size_t levels = features.pairs_size() + features.context().ad_kinds_size();
  for (const auto* list : {&features.features(), &features.context().features()}) {
    for (const v1::FeatureModel::Feature& feature : *list) levels += feature.levels_size();
  }
  return file_bytes + features.ByteSizeLong() + kBytesPerAd * (model.ads_size() + ads.size()) +
         kBytesPerTerms * terms + kBytesPerLevel * levels;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const LoadedModel>> LoadModel(const FileContents& file,
                                                             const TokenCodec& codec,
                                                             SeriesNames& app_names,
                                                             const std::stop_token& stop) try {
  const std::string_view bytes = file.texts.front();
  google::protobuf::Arena arena(MappedBlocks());
  auto& model = *v1::Model::default_instance().New(&arena);
  ADRANK_ASSIGN_OR_RETURN(const AdColumns ads, Decode(bytes, model));
  if (stop.stop_requested()) return absl::CancelledError("cancelled");

  ADRANK_ASSIGN_OR_RETURN(const MemoryClaim claim,
                          ClaimMemory(IndexBytes(model, ads, bytes.size())));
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
    ++loaded->apps_by_cannot_tell[model.apps(i).cannot_tell()];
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
} catch (const NoRoomForBlock& no_room) {
  return no_room.status;
}

}  // namespace adrank
