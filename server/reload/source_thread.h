// The thread that follows one FileSource. Each source has its own, so that a hung mount or a long
// load holds up no other file.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "server/reload/file_source.h"

namespace adrank {

// Thread-safe. Only LoadFirst and the destructor wait for a file.
class SourceThread {
 public:
  // A reload gives an empty Found.
  using Answer = std::shared_future<absl::StatusOr<Found>>;

  explicit SourceThread(FileSource source);

  // Loads on the calling thread. Call it once, before Start.
  absl::Status LoadFirst();

  // Looks at the files from now on, with `interval` between looks.
  void Start(std::chrono::duration<double> interval);

  // Asks for a forced reload, or a check. Requests that wait for the thread are merged into one.
  Answer Request(bool validate_only);

  SourceStatus status() const;

  // How long the present look at the files has taken, or 0 between looks.
  std::chrono::steady_clock::duration BusyFor() const;

  const std::string& name() const { return name_; }
  const std::string& path() const { return source_.path(); }

 private:
  struct Waiting {
    std::promise<absl::StatusOr<Found>> promise;
    Answer answer = promise.get_future().share();
  };

  void Follow(const std::stop_token& stop, std::chrono::duration<double> interval);
  absl::StatusOr<Found> Look(bool force, bool validate_only);

  FileSource source_;
  const std::string name_;

  mutable std::mutex mutex_;
  SourceStatus status_;
  std::optional<std::chrono::steady_clock::time_point> busy_since_;
  std::optional<Waiting> reload_;
  std::optional<Waiting> check_;
  std::condition_variable_any wake_;
  std::jthread thread_;
};

}  // namespace adrank
