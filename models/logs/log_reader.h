// The one reader behind every subcommand. docs/logs.md says what it accepts.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/base/status.h"
#include "models/logs/chunk_parser.h"
#include "models/logs/log_files.h"
#include "models/logs/log_options.h"

namespace adrank {

// Makes the sink for one chunk of a file. Called from several threads.
using SinkFactory = std::function<std::unique_ptr<RowSink>(const Layout& layout)>;

// Streams `files` in chunks that are parsed on all cores. The error is that of the first bad row in
// file order, whatever the number of threads.
absl::StatusOr<RowCounts> ReadLog(std::span<const LogFile> files, const Schema& schema,
                                  const LogOptions& options, const SinkFactory& make_sink);

// A sink for readers that parse rows side by side and then use them in file order.
// `parse(row)` returns an Item, which is kept if the row is ok; `use(items)` returns a Status.
template <typename Item, typename Parse, typename Use>
SinkFactory InOrder(Parse parse, Use use) {
  struct Sink final : RowSink {
    Sink(const Parse& parse, const Use& use) : parse(parse), use(use) {}
    void Add(Row& row) override {
      Item item = parse(row);
      if (row.ok()) items.push_back(std::move(item));
    }
    absl::Status Commit() override { return use(std::span<Item>(items)); }

    Parse parse;
    Use use;
    std::vector<Item> items;
  };
  return [=](const Layout&) { return std::make_unique<Sink>(parse, use); };
}

}  // namespace adrank
