#include "models/logs/log_reader.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <set>

#include "core/base/text.h"
#include "models/logs/chunker.h"

namespace adrank {
namespace {

// A chunk on its way through the pipeline.
struct Work {
  absl::Status status;
  Chunk chunk;
  std::unique_ptr<RowSink> sink;
  RowCounts counts;
  std::vector<std::pair<int, std::string>> json_keys;
};

// Adds up the chunks, in file order, and judges the log as a whole.
class Tally {
 public:
  Tally(std::span<const LogFile> files, const Schema& schema, const LogOptions& options)
      : first_file_(files.front()),
        schema_(schema),
        options_(options),
        seen_(schema.columns.size()) {
    counts_.kind = schema.what;
    counts_.files = std::ssize(files);
  }

  absl::Status Add(const Work& work) {
    ADRANK_RETURN_IF_ERROR(work.status);
    const Layout& layout = *work.chunk.layout;
    if (first_layout_ == nullptr) first_layout_ = work.chunk.layout;
    counts_.Add(work.counts);
    counts_.similar_columns.insert(layout.similar.begin(), layout.similar.end());
    for (size_t column = 0; column < seen_.size(); ++column) {
      if (layout.positions[column] != kAbsent) seen_[column] = true;
    }
    for (const auto& [column, key] : work.json_keys) {
      seen_[column] = true;
      const std::string* theirs = options_.columns.Find(schema_.columns[column]);
      if (theirs != nullptr && ColumnKey(*theirs) == ColumnKey(key)) {
        mapped_keys_.insert(schema_.columns[column]);
      }
    }
    if (counts_.bad <= options_.max_bad_rows) return work.sink->Commit();
    if (counts_.used == 0) ADRANK_RETURN_IF_ERROR(CheckColumnsWereSeen());
    if (options_.max_bad_rows == 0) return Invalid("{}", counts_.errors.front());
    return Invalid("more than {} rows are bad, which is past --max-bad-rows. The first: {}",
                   options_.max_bad_rows, counts_.errors.front());
  }

  absl::StatusOr<RowCounts> Finish() const {
    for (const std::string& ours : mapped_keys_) options_.columns.NoteFound(ours);
    ADRANK_RETURN_IF_ERROR(CheckColumnsWereSeen());
    if (counts_.used > 0) return counts_;
    std::string why;
    if (counts_.outside_window > 0) {
      why +=
          fmt::format("; {} are outside --since and --until", WithCommas(counts_.outside_window));
    }
    if (counts_.bad > 0) {
      why += fmt::format("; {} are bad. The first: {}", WithCommas(counts_.bad),
                         counts_.errors.front());
    }
    return Invalid("{}: the {} has no rows to use{}", first_file_.name, schema_.what, why);
  }

 private:
  // One part of JSON Lines may lack a required key, since all its values are null. A whole log may
  // not.
  absl::Status CheckColumnsWereSeen() const {
    if (first_layout_ == nullptr) return absl::OkStatus();
    for (const std::vector<int>& choices : first_layout_->missing) {
      if (std::ranges::any_of(choices, [&](int column) { return seen_[column]; })) continue;
      const int* waiver = FindOrNull(schema_.waived_by, choices.front());
      if (waiver != nullptr && seen_[*waiver]) continue;
      return At(first_layout_->file_name,
                MissingColumn(choices, *first_layout_, schema_, options_.columns));
    }
    return absl::OkStatus();
  }

  const LogFile& first_file_;
  const Schema& schema_;
  const LogOptions& options_;
  std::shared_ptr<const Layout> first_layout_;
  std::vector<bool> seen_;  // By schema column, whether some file has it.
  // Our columns that a key of JSON Lines gave by the user's name. The map hears of them at the end,
  // since until then the thread that opens files writes to it.
  std::set<std::string> mapped_keys_;
  RowCounts counts_;
};

}  // namespace

absl::StatusOr<RowCounts> ReadLog(std::span<const LogFile> files, const Schema& schema,
                                  const LogOptions& options, const SinkFactory& make_sink) {
  if (files.empty()) return Invalid("no file is named for the {}", schema.what);
  using Item = std::shared_ptr<Work>;
  Chunker chunker(files, schema, options);
  Tally tally(files, schema, options);
  absl::Status status;
  std::atomic<bool> stop = false;

  const auto cut = [&](tbb::flow_control& flow) {
    auto work = std::make_shared<Work>();
    const absl::StatusOr<bool> more = stop ? false : chunker.Next(work->chunk);
    work->status = more.status();
    if (!more.ok()) stop = true;
    if (more.ok() && !*more) flow.stop();
    return work;
  };
  const auto parse = [&](Item work) {
    if (!work->status.ok()) return work;
    const Chunk& chunk = work->chunk;
    ChunkParser parser(*chunk.layout, schema, options);
    work->sink = make_sink(*chunk.layout);
    work->counts = parser.Parse(chunk.text, chunk.first_line, *work->sink);
    work->json_keys = parser.KeysRead();
    work->sink->Flush();
    return work;
  };
  const auto commit = [&](const Item& work) {
    if (!status.ok()) return;
    status = tally.Add(*work);
    if (!status.ok()) stop = true;
    if (options.progress) options.progress("reading the " + schema.what, work->chunk.share_read);
  };
  tbb::parallel_pipeline(
      2 * static_cast<size_t>(tbb::this_task_arena::max_concurrency()),
      tbb::make_filter<void, Item>(tbb::filter_mode::serial_in_order, cut) &
          tbb::make_filter<Item, Item>(tbb::filter_mode::parallel, parse) &
          tbb::make_filter<Item, void>(tbb::filter_mode::serial_in_order, commit));
  ADRANK_RETURN_IF_ERROR(status);
  return tally.Finish();
}

}  // namespace adrank
