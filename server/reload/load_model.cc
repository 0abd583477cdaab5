#include "server/reload/load_model.h"

#include <absl/cleanup/cleanup.h>
#include <google/protobuf/arena.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <numeric>

#include "core/model/limits.h"
#include "core/model/model_file.h"
#include "server/process/limits.h"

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

// The most that parsing and checking take for each byte of messages, as for short ads of format 1.
constexpr size_t kParsedBytesPerByte = 10;

// An upper bound on the memory of an IndexedModel. Hash tables are at least 7/16 full.
size_t IndexBytes(const v1::Model& model, const AdColumns& ads, size_t file_bytes) {
  constexpr size_t kBytesPerAd = 44;  // Besides as much again as it takes in the file.
  constexpr size_t kBytesPerTerms = 2048;
  size_t terms = model.apps_size();
  for (const v1::App& app : model.apps()) terms += app.segments_size();
  return file_bytes + kBytesPerAd * (model.ads_size() + ads.size()) + kBytesPerTerms * terms;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const LoadedModel>> LoadModel(const FileContents& file,
                                                             const TokenCodec& codec,
                                                             SeriesNames& app_names,
                                                             const std::stop_token& stop) {
  const std::string_view bytes = file.texts.front();
  ADRANK_RETURN_IF_ERROR(
      CheckFreeMemory(kParsedBytesPerByte * (bytes.size() - AdColumnsSize(bytes))));
  google::protobuf::Arena arena(MappedBlocks());
  auto& model = *v1::Model::default_instance().New(&arena);
  ADRANK_ASSIGN_OR_RETURN(const AdColumns ads, DecodeServedModel(bytes, model));
  if (stop.stop_requested()) return absl::CancelledError("cancelled");

  // An index fills its memory slowly, so other loads that are under way count in full.
  static std::atomic<size_t> being_indexed = 0;
  const size_t needed = IndexBytes(model, ads, bytes.size());
  const absl::Cleanup indexed = [needed] { being_indexed -= needed; };
  ADRANK_RETURN_IF_ERROR(CheckFreeMemory(being_indexed += needed));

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
}

}  // namespace adrank
