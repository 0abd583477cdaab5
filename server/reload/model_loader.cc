#include "server/reload/model_loader.h"

#include "core/model/model_file.h"
#include "server/process/limits.h"
#include "server/reload/load_model.h"

namespace adrank {
namespace {

// A smaller file takes about a millisecond, which is no reason to start a thread.
constexpr size_t kSmallFileBytes = 64 << 10;

}  // namespace

template <typename Result, typename Work>
absl::StatusOr<Result> ModelLoader::Run(size_t file_bytes, Work work,
                                        const std::stop_token& cancel) {
  if (!give_way_ || file_bytes < kSmallFileBytes) return work(cancel);
  return background_.Run<Result>(std::move(work), cancel);
}

absl::StatusOr<std::shared_ptr<const FileContents>> ModelLoader::Read(const std::string& path) {
  using Contents = std::shared_ptr<const FileContents>;
  const size_t bytes = ReadServedSize(path);
  const auto read = [path, bytes](const std::stop_token&) -> absl::StatusOr<Contents> {
    const absl::StatusOr<MemoryClaim> claim = ClaimMemory(bytes);
    ADRANK_RETURN_IF_ERROR(At(path, claim.status()));
    ADRANK_ASSIGN_OR_RETURN(std::string text, ReadServedBytes(path));
    auto contents = std::make_shared<FileContents>();
    contents->Add(std::move(text));
    return contents;
  };
  return Run<Contents>(bytes, read, {});
}

absl::StatusOr<std::shared_ptr<const LoadedModel>> ModelLoader::Load(
    const FileContents& file, bool validate_only, const std::stop_token& cancel) {
  const auto load = [this, file = file.shared_from_this(),
                     validate_only](const std::stop_token& stop) {
    SeriesNames no_series("", 0);
    return LoadModel(*file, codec_, validate_only ? no_series : app_names_, stop);
  };
  return Run<std::shared_ptr<const LoadedModel>>(file.texts.front().size(), load, cancel);
}

}  // namespace adrank
