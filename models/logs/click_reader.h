// Reading a click log so that each click counts once.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "models/logs/click_columns.h"
#include "models/logs/log_reader.h"
#include "models/logs/repeated_clicks.h"

namespace adrank {

// Takes the clicks of one chunk, as a RowSink takes its rows.
class ClickSink {
 public:
  virtual ~ClickSink() = default;

  // Sees each sound row before rows are merged. It may fail the row or complete the click, whose
  // views must stay valid until the next call.
  virtual void Check(Row& /*row*/, LoggedClick& /*click*/) {}
  // Follows Check if the row stands for a click of the days asked for.
  virtual void Add(const Row& row, const LoggedClick& click) = 0;
  virtual void Flush() {}
  virtual absl::Status Commit() { return absl::OkStatus(); }
};

// Most logs have no click twice, so the first read takes every row as a click, and is the only one
// if that proves true.
//
//   ClickReader reader(files, columns, options);
//   do {
//     counts = {};
//     ADRANK_ASSIGN_OR_RETURN(rows, reader.Read([&] { return std::make_unique<Sink>(counts); }));
//   } while (reader.must_read_again());
class ClickReader {
 public:
  // All three outlive it.
  ClickReader(std::span<const LogFile> files, const ClickColumns& columns,
              const LogOptions& options)
      : files_(files), columns_(columns), options_(options) {}

  // Also refuses a file whose dwell is in another unit than its column says.
  absl::StatusOr<RowCounts> Read(const std::function<std::unique_ptr<ClickSink>()>& make_sink);

  // Whether the last read gave some click twice, so that what the sinks made of it is void.
  bool must_read_again() const { return reads_ == 1 && has_repeats_; }

 private:
  class Sink;

  std::span<const LogFile> files_;
  const ClickColumns& columns_;
  const LogOptions& options_;
  RepeatedClicks repeats_;
  int reads_ = 0;
  bool has_repeats_ = false;
  int64_t first_rows_ = 0;
};

}  // namespace adrank
