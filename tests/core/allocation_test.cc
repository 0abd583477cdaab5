// A program of its own, because it replaces operator new.
#include <cstdlib>
#include <new>

#include "bench/workload.h"
#include "core/service/ranker.h"
#include "tests/support/snapshots.h"

namespace {
int64_t allocations = 0;
}  // namespace

[[gnu::noinline]] void* operator new(size_t size, const std::nothrow_t&) noexcept {
  ++allocations;
  return std::malloc(size);
}
void* operator new(size_t size) { return operator new(size, std::nothrow); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { operator delete(memory); }

namespace adrank {
namespace {

TEST(Ranker, AllocatesNothingOnceWarm) {
  for (const bool full : {false, true}) {
    const Workload workload = {.ads = 1000,
                               .apps = 5,
                               .new_ads = 3,
                               .string_ids = full,
                               .in_context = true,
                               .mixed_demand = full};
    const Snapshot snapshot = MakeSnapshot(
        workload.Model(),
        R"({"policies": {"a policy with a long name": {"hide_price_micros": 1000000}}})",
        ValueOf(TokenCodec::FromKeys(std::string(32, 'k'))));
    std::mt19937_64 random(1);
    std::vector<v1::RankRequest> requests;
    for (int i = 0; i < 200; ++i) {
      v1::RankRequest& request = requests.emplace_back(workload.Rank(random));
      request.set_rule(static_cast<v1::RankRule>(1 + i % 4));
      request.set_policy("a policy with a long name");
      request.set_slot_count(3 - i % 3);
      request.set_bids_micros(0, -1);
      request.set_winner_tokens(full);
      // The first request is the largest in every way, as the warm-up has to be.
      if (i % 5 == 0) request.set_app_id("an app that the model does not know");
    }
    Ranker ranker;
    v1::RankResponse response;
    const auto count_allocations = [&](std::span<const v1::RankRequest> some) {
      const int64_t before = allocations;
      for (const v1::RankRequest& request : some) {
        response.Clear();
        if (!ranker.Rank(snapshot, request, response).ok()) return int64_t{-1};
        ranker.PaidUnderMaxRevenue(request);
      }
      return allocations - before;
    };
    EXPECT_GT(count_allocations(std::span(requests).first(2)), 0);
    EXPECT_EQ(count_allocations(std::span(requests).subspan(2)), 0);
  }
}

}  // namespace
}  // namespace adrank
