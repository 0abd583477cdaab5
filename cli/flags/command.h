// The little that a subcommand needs in order to declare its options. It keeps CLI11, which is slow
// to compile, in one file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace adrank {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option Required();
  Option Range(double low, double high);
  Option Needs(const std::string& other);
  Option Excludes(const std::string& other);
  // Lets a list be given with commas.
  Option Commas();
  Option Among(const std::vector<std::string>& words);
  // What help calls the value, such as FILE.
  Option Shown(const std::string& name);
  // Calls `action` if the option is on the command line.
  Option OnGiven(const std::function<void()>& action);

 private:
  CLI::Option* option_;
};

class Command {
 public:
  Command(CLI::App* app, absl::Status* status) : app_(app), status_(status) {}

  Command Subcommand(const std::string& name, const std::string& description);

  // The heading in help of the options added from here on.
  void Group(const std::string& title);

  // For std::string, int, int64_t, uint64_t and double, and vectors of strings, int64_t and double.
  // A name without dashes is positional.
  template <typename Value>
  Option Add(const std::string& name, Value& value, const std::string& help);

  Option Flag(const std::string& name, bool& value, const std::string& help);

  // A flag that calls `given`.
  Option Flag(const std::string& name, const std::function<void()>& given, const std::string& help);

  // Reads 5% or 0.05 into `share`, which must be from 0 to under 1.
  Option Share(const std::string& name, std::optional<double>& share, const std::string& help);

  // The same for a list, which may be given with commas.
  Option Shares(const std::string& name, std::vector<double>& shares, const std::string& help);

  // An option that `parse` reads, or refuses with the reason.
  Option Custom(const std::string& name,
                const std::function<absl::Status(const std::string&)>& parse,
                const std::string& help);

  // Help shows the word whose value is `value`'s as the default.
  template <typename Value>
  Option Choice(const std::string& name, Value& value,
                const std::vector<std::pair<std::string, Value>>& choices, std::string help) {
    std::vector<std::string> words;
    for (const auto& [word, choice] : choices) {
      words.push_back(word);
      if (choice == value) help += " (default: " + word + ")";
    }
    return Custom(
               name,
               [&value, choices](const std::string& given) {
                 for (const auto& [word, choice] : choices) {
                   if (word == given) value = choice;
                 }
                 return absl::OkStatus();
               },
               help)
        .Among(words);
  }

  // What the command does once its options are read.
  void Run(std::function<absl::Status()> action);

 private:
  CLI::App* app_;
  absl::Status* status_;
};

// The failure of a call to a server, which has an exit code of its own.
absl::Status CallFailure(absl::StatusCode code, const std::string& message);

// Lets `declare` add options or subcommands, and runs what the arguments ask for. It prints any
// error, and returns the exit code: 0 for success, 1 for input that was refused, 2 for a wrong
// command line, 3 where a file or memory could not be had, and 4 for a CallFailure.
int RunProgram(const std::string& name, const std::string& description, int argc, char** argv,
               const std::function<void(Command)>& declare);

}  // namespace adrank
