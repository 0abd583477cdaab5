// Studies of the hide half on simulated logs, whose truth is known.
#include <algorithm>

#include "bench/hide_study.h"
#include "cli/flags/command.h"

namespace adrank {
namespace {

struct Study {
  std::string name;
  absl::Status (*run)(int seeds);
  int seeds;
};

void Declare(Command command) {
  static const std::vector<Study> studies = {{"context", StudyContext, 5},
                                             {"accuracy", StudyAccuracy, 5},
                                             {"promises", StudyPromises, 20},
                                             {"refits", StudyRefits, 3}};
  static std::vector<std::string> wanted;
  static int seeds = 0;
  wanted.reserve(studies.size());
  for (const Study& study : studies) wanted.push_back(study.name);
  command.Add("study", wanted, "Which to run").Among(wanted);
  command.Add("--seeds", seeds, "How many worlds to average over (default: each study's own)")
      .Range(1, 1000);
  command.Run([] {
    for (const Study& study : studies) {
      if (std::ranges::count(wanted, study.name) == 0) continue;
      ADRANK_RETURN_IF_ERROR(study.run(seeds > 0 ? seeds : study.seeds));
      fmt::print("\n");
    }
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  return adrank::RunProgram("hide-studies", "Studies the hide half on simulated logs.", argc, argv,
                            adrank::Declare);
}
