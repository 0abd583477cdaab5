#include "models/rollout/archive.h"

#include <algorithm>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/model/model_file.h"

namespace adrank {

namespace fs = std::filesystem;

absl::StatusOr<WholeModel> WholeModel::Read(const fs::path& path) {
  WholeModel whole;
  whole.path = path;
  ADRANK_ASSIGN_OR_RETURN(whole.bytes, ReadFile(path));
  ADRANK_RETURN_IF_ERROR(At(path.string(), DecodeModel(whole.bytes, whole.model)));
  ADRANK_RETURN_IF_ERROR(At(path.string(), DecodeHistory(whole.bytes).status()));
  whole.hash = StableHash(ServedPart(whole.bytes));
  return whole;
}

absl::Status WholeModel::CopyTo(const fs::path& to) const {
  absl::Status copied = WriteFile(to, bytes);
  if (copied.ok()) return copied;
  const fs::path target = fs::weakly_canonical(fs::absolute(to));
  const fs::path link = target.parent_path() / ("." + target.filename().string() + ".link");
  std::error_code error;
  fs::remove(link, error);
  fs::create_hard_link(fs::canonical(path), link, error);
  if (error) return copied;
  fs::rename(link, target);
  return absl::OkStatus();
}

absl::StatusOr<Archive> Archive::Read(const fs::path& folder) {
  Archive archive(folder);
  ADRANK_ASSIGN_OR_RETURN(const std::vector<ArchivedModel> named, ListArchive(folder));
  for (const ArchivedModel& name : named) {
    Entry& entry = archive.entries_.emplace_back(Entry{name, folder / name.FileName()});
    if (entry.hash) continue;
    if (const absl::StatusOr<WholeModel> whole = WholeModel::Read(entry.path); whole.ok()) {
      entry.hash = whole->hash;
      entry.version = whole->model.version();
    }
  }
  return archive;
}

bool Archive::Rejects(uint64_t hash) const {
  return IsRejected(std::vector<ArchivedModel>(entries_.begin(), entries_.end()), hash);
}

std::vector<Archive::Entry> Archive::Good() const {
  std::vector<Entry> good = entries_;
  std::erase_if(good, [&](const Entry& entry) {
    return entry.rejected || (entry.hash && Rejects(*entry.hash));
  });
  return good;
}

absl::Status Archive::Adopt(const WholeModel& live) {
  const std::vector<Entry> good = Good();
  if (Rejects(live.hash) || (!good.empty() && good.front().hash == live.hash)) {
    return absl::OkStatus();
  }
  ADRANK_RETURN_IF_ERROR(live.CopyTo(Incoming()));
  MoveIn(Incoming(), live);
  return absl::OkStatus();
}

void Archive::MoveIn(const fs::path& file, const WholeModel& model) {
  const ArchivedModel name = {entries_.empty() ? 1 : entries_.front().number + 1, model.hash,
                              model.model.version()};
  fs::rename(file, folder_ / name.FileName());
  entries_.insert(entries_.begin(), Entry{name, folder_ / name.FileName()});
}

std::vector<std::string> Archive::RejectAfter(uint64_t number) {
  std::vector<std::string> versions;
  for (Entry& entry : entries_) {
    if (entry.number <= number || entry.rejected) continue;
    entry.rejected = true;
    const fs::path marked = folder_ / entry.FileName();
    fs::rename(std::exchange(entry.path, marked), marked);
    versions.push_back(entry.version);
  }
  return versions;
}

void Archive::Pardon(uint64_t hash) {
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.rejected && entry.hash == hash && fs::remove(entry.path);
  });
}

void Archive::Prune(int keep) {
  int good = 0;
  int rejected = 0;
  std::erase_if(entries_, [&](const Entry& entry) {
    if (!entry.rejected) return ++good > keep + 1 && fs::remove(entry.path);
    if (++rejected > keep && !fs::is_empty(entry.path)) WriteFile(entry.path, "").IgnoreError();
    return false;
  });
}

}  // namespace adrank
