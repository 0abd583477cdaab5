// Which user ids of a feedback log stand for one person, whose hides of an ad count once.
#include <fmt/format.h>

#include "models/hide/feedback_log.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

// The log has 30 hides of one ad by `user_id`, and one each by 10 others.
Feedback ReadWithUser(std::string_view user_id, const LogOptions& options = {}) {
  std::string log = "ad_id,user_id,hidden\n";
  for (int i = 0; i < 30; ++i) log += fmt::format("a,{},1\n", user_id);
  for (int i = 0; i < 10; ++i) log += fmt::format("a,u{0},1\nb,u{0},0\n", i);
  const ScratchFolder folder;
  FeedbackInput input;
  input.paths = {folder.Write("log.csv", log)};
  return ValueOf(ReadFeedback(input, options));
}

TEST(AnonymousUsers, HaveEveryHideCounted) {
  for (const char* user_id : {"", "NA", "0", "0.0", "-1", "00000000-0000-0000-0000-000000000000",
                              "Unknown", "(not set)"}) {
    const Feedback feedback = ReadWithUser(user_id);
    EXPECT_DOUBLE_EQ(TotalsOf(feedback.table).successes, 40) << user_id;
    EXPECT_FALSE(feedback.logs.front().shared_user) << user_id;
  }
}

TEST(AnonymousUsers, AnotherIdWithManyHidesIsReportedUntilItIsCalledAnonymous) {
  const Feedback feedback = ReadWithUser("logged-out");
  EXPECT_DOUBLE_EQ(TotalsOf(feedback.table).successes, 11);
  const SharedUser shared = feedback.logs.front().shared_user.value_or(SharedUser());
  EXPECT_EQ(std::tuple(shared.user_id, shared.hides, shared.all_hides),
            std::tuple("logged-out", 30, 40));
  LogOptions options;
  options.anonymous_users = {"logged-out"};
  EXPECT_DOUBLE_EQ(TotalsOf(ReadWithUser("logged-out", options).table).successes, 40);
}

}  // namespace
}  // namespace adrank
