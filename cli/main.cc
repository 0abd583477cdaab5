// adrank: fits, inspects and publishes models, and calls a server.
#include "cli/subcommands.h"

int main(int argc, char** argv) {
  using namespace adrank;
  return RunProgram("adrank", "Fits the models that adrank-server serves, and works with them.",
                    argc, argv, [](Command program) {
                      for (const auto add : {AddFit, AddModel, AddCall, AddInvoice, AddLabel,
                                             AddReplay, AddAbTest, AddSimulate, AddSql})
                        add(program);
                    });
}
