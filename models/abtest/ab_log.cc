#include "models/abtest/ab_log.h"

#include <deque>

#include "core/base/hash.h"
#include "models/stats/binomial_table.h"

namespace adrank {
namespace {

constexpr size_t kMaxBuckets = 1000;

struct AbColumns {
  Schema schema = {.what = "A/B log"};
  int bucket = schema.Require("bucket");
  int user = schema.Add("user_id");
  int impressions = schema.Add("impressions");
  int clicks = schema.Add("clicks");
  int clicked = schema.Add("clicked");
  int hides = schema.Add("hides");
  int hidden = schema.Add("hidden");
  int revenue = schema.Add("revenue_micros");
  int date = schema.Add("date");
};

struct AbRow {
  std::string bucket;
  std::string user_id;
  int64_t impressions;
  std::array<std::optional<double>, kAbMetrics> values;
};

// A row's clicks or hides. They may exceed its impressions, as on a day with only late clicks.
std::optional<double> ReadEvents(const AbColumns& columns, int count, int flag, int64_t impressions,
                                 Row& row) {
  if (row.Has(count)) {
    const int64_t events = row.Count(count);
    if (events > 1 && !row.Has(columns.impressions))
      row.Fail(count, "is above 1, so the log needs a column impressions");
    return events;
  }
  if (!row.Has(flag)) return std::nullopt;
  if (impressions != 1)
    row.Fail(flag, "is for rows of one impression; call a count " + columns.schema.columns[count]);
  return row.Flag(flag) ? 1 : 0;
}

AbRow ParseRow(const AbColumns& columns, Row& row) {
  row.ApplyWindow(columns.date);
  AbRow parsed = {std::string(row.Id(columns.bucket)),
                  std::string(row.UserId(columns.user)),
                  row.Has(columns.impressions) ? row.Count(columns.impressions) : 1,
                  {}};
  auto& [clicks, hides, revenue] = parsed.values;
  clicks = ReadEvents(columns, columns.clicks, columns.clicked, parsed.impressions, row);
  hides = ReadEvents(columns, columns.hides, columns.hidden, parsed.impressions, row);
  // An impression without a click has no revenue, and a join leaves that empty.
  if (row.Has(columns.revenue)) revenue = row.Number(columns.revenue, true).value_or(0);
  if (revenue.value_or(0) < 0) row.Fail(columns.revenue, "is negative");
  return parsed;
}

class AbCounter {
 public:
  absl::Status Add(std::span<AbRow> rows) {
    for (const AbRow& row : rows) {
      AbLog::Bucket& bucket = log_.buckets[row.bucket];
      ++bucket.rows;
      bucket.impressions += row.impressions;
      log_.has_sums |= row.impressions > 1;
      User* user = row.user_id.empty() ? nullptr : &UserIn(bucket, row.user_id);
      const auto impressions = static_cast<double>(row.impressions);
      for (size_t metric = 0; metric < kAbMetrics; ++metric) {
        const std::optional<double> value = row.values[metric];
        if (!value) continue;
        bucket.by_row[metric].Add(*value, impressions);
        if (user != nullptr) {
          user->totals[metric].Add({impressions, *value});
        } else {
          bucket.by_user[metric].Add(*value, impressions);
        }
      }
      if (log_.buckets.size() > kMaxBuckets)
        return Invalid("there are more than {} buckets, which is the limit", kMaxBuckets);
    }
    return absl::OkStatus();
  }

  AbLog Finish() {
    for (const User& user : users_) {
      for (size_t metric = 0; metric < kAbMetrics; ++metric) {
        const auto [impressions, value] = user.totals[metric];
        if (impressions > 0 || value > 0) user.bucket->by_user[metric].Add(value, impressions);
      }
    }
    log_.users = std::ssize(first_of_);
    return std::move(log_);
  }

 private:
  // One user in one bucket.
  struct User {
    AbLog::Bucket* bucket;
    User* in_next_bucket = nullptr;
    std::array<Totals, kAbMetrics> totals = {};
  };

  User& UserIn(AbLog::Bucket& bucket, const std::string& user_id) {
    User** link = &first_of_[user_id];
    int others = 0;
    for (; *link != nullptr && (*link)->bucket != &bucket; link = &(*link)->in_next_bucket)
      ++others;
    if (*link == nullptr) {
      *link = &users_.emplace_back(User{&bucket});
      ++bucket.users;
      if (others == 1) ++log_.users_in_several_buckets;
    }
    return **link;
  }

  AbLog log_;
  std::deque<User> users_;  // In the order of the log, so that the sums are the same in every run.
  StringMap<User*> first_of_;
};

}  // namespace

absl::StatusOr<AbLog> ReadAbLog(std::span<const std::string> paths, const LogOptions& options) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(paths));
  const AbColumns columns;
  AbCounter counter;
  ADRANK_ASSIGN_OR_RETURN(const RowCounts rows,
                          ReadLog(files, columns.schema, options,
                                  InOrder<AbRow>(std::bind_front(ParseRow, std::cref(columns)),
                                                 std::bind_front(&AbCounter::Add, &counter))));
  AbLog log = counter.Finish();
  log.rows = rows;
  return log;
}

}  // namespace adrank
