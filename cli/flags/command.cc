#include "cli/flags/command.h"

#include <absl/strings/cord.h>
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "core/base/spelling.h"
#include "core/base/text.h"
#include "core/base/written_number.h"

namespace adrank {
namespace {

enum ExitCode : uint8_t { kSuccess, kRefused, kWrongCommandLine, kSystemFailure, kCallFailure };

constexpr const char* kCallFailureMark = "adrank/call";

ExitCode ExitCodeOf(const absl::Status& status) {
  if (status.ok()) return kSuccess;
  if (status.GetPayload(kCallFailureMark)) return kCallFailure;
  const bool refused =
      absl::IsInvalidArgument(status) || absl::IsDataLoss(status) || absl::IsInternal(status);
  return refused ? kRefused : kSystemFailure;
}

// A file that we open would otherwise take the number of a closed stream, and get its text.
void FillClosedStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

// Names the first word that was not understood, and what it may have been meant for.
std::string DescribeMistake(const CLI::App* app, const CLI::Error& error) {
  std::string command = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    command += " " + app->get_name();
  }
  std::string problem = error.what();
  if (const std::vector<std::string> unknown = app->remaining(); !unknown.empty()) {
    const std::string word = unknown.front().substr(0, unknown.front().find('='));
    const bool is_option = word.starts_with('-');
    std::vector<std::string> names;
    if (is_option) {
      for (const CLI::Option* option : app->get_options()) names.push_back(option->get_name());
    } else {
      for (const CLI::App* subcommand : app->get_subcommands(nullptr))
        names.push_back(subcommand->get_name());
    }
    if (!names.empty()) {
      problem = fmt::format("there is no {} {}", is_option ? "option" : "command", Quoted(word));
      if (const auto meant = LikelyMeant(word, names))
        problem += fmt::format("; did you mean {}?", *meant);
    }
  }
  return fmt::format("{0}: {1}\nRun `{0} --help` for the choices.\n", command, problem);
}

absl::StatusOr<double> ParseShare(std::string_view text) {
  const double share = ParseWrittenNumber(text, '.').value_or(-1);
  if (share >= 0 && share < 1) return share;
  return Invalid("{} is not a share such as 5% or 0.05", Quoted(text));
}

}  // namespace

Option Option::Required() { return Option(option_->required()); }
Option Option::Needs(const std::string& other) { return Option(option_->needs(other)); }
Option Option::Excludes(const std::string& other) { return Option(option_->excludes(other)); }
Option Option::Commas() { return Option(option_->delimiter(',')); }
Option Option::OnGiven(const std::function<void()>& action) {
  return Option(option_->each([action](const std::string&) { action(); }));
}

Option Option::Shown(const std::string& name) { return Option(option_->type_name(name)); }

Option Option::Among(const std::vector<std::string>& words) {
  return Option(option_->type_name("WORD")->check(CLI::IsMember(words)));
}

Option Option::Range(double low, double high) {
  // CLI11's own lets NaN through.
  return Option(option_->check([=](const std::string& text) {
    const std::optional<double> value = ParseNumber(text);
    return value >= low && value <= high
               ? ""
               : fmt::format("{} is not a number from {} to {}", Quoted(text), low, high);
  }));
}

Command Command::Subcommand(const std::string& name, const std::string& description) {
  app_->require_subcommand(1);
  CLI::App* subcommand = app_->add_subcommand(name, description);
  subcommand->require_subcommand(0, 0);
  return {subcommand, status_};
}

void Command::Group(const std::string& title) { app_->option_defaults()->group(title); }

template <typename Value>
Option Command::Add(const std::string& name, Value& value, const std::string& help) {
  CLI::Option* option = app_->add_option(name, value, help);
  return Option(value == Value() ? option : option->capture_default_str());
}

template Option Command::Add(const std::string&, std::string&, const std::string&);
template Option Command::Add(const std::string&, int&, const std::string&);
template Option Command::Add(const std::string&, int64_t&, const std::string&);
template Option Command::Add(const std::string&, uint64_t&, const std::string&);
template Option Command::Add(const std::string&, double&, const std::string&);
template Option Command::Add(const std::string&, std::vector<std::string>&, const std::string&);
template Option Command::Add(const std::string&, std::vector<int64_t>&, const std::string&);
template Option Command::Add(const std::string&, std::vector<double>&, const std::string&);

Option Command::Flag(const std::string& name, bool& value, const std::string& help) {
  return Option(app_->add_flag(name, value, help));
}

Option Command::Flag(const std::string& name, const std::function<void()>& given,
                     const std::string& help) {
  return Option(app_->add_flag_callback(name, given, help));
}

Option Command::Share(const std::string& name, std::optional<double>& share,
                      const std::string& help) {
  const auto parse = [&share](std::string_view text) {
    ADRANK_ASSIGN_OR_RETURN(share, ParseShare(text));
    return absl::OkStatus();
  };
  return Custom(name, parse, help).Shown("SHARE");
}

Option Command::Shares(const std::string& name, std::vector<double>& shares,
                       const std::string& help) {
  const auto to_fraction = [](const std::string& text) {
    const absl::StatusOr<double> share = ParseShare(text);
    if (!share.ok()) throw CLI::ValidationError(MessageOf(share.status()));
    return fmt::format("{}", *share);
  };
  return Option(app_->add_option(name, shares, help)->capture_default_str()->transform(to_fraction))
      .Commas()
      .Shown("SHARES");
}

Option Command::Custom(const std::string& name,
                       const std::function<absl::Status(const std::string&)>& parse,
                       const std::string& help) {
  return Option(app_->add_option_function<std::string>(
      name,
      [=](const std::string& text) {
        if (const absl::Status status = parse(text); !status.ok())
          throw CLI::ValidationError(name, MessageOf(status));
      },
      help));
}

void Command::Run(std::function<absl::Status()> action) {
  app_->callback([status = status_, action = std::move(action)] { *status = action(); });
}

absl::Status CallFailure(absl::StatusCode code, const std::string& message) {
  absl::Status status(code, message);
  status.SetPayload(kCallFailureMark, absl::Cord());
  return status;
}

int RunProgram(const std::string& name, const std::string& description, int argc, char** argv,
               const std::function<void(Command)>& declare) {
  FillClosedStreams();
  absl::Status status;
  try {
    CLI::App app(description, name);
    app.set_version_flag("--version", ADRANK_VERSION);
    app.failure_message(DescribeMistake);
    declare({&app, &status});
    // CLI11 takes the arguments last first. "help fit" becomes "fit --help".
    std::vector<std::string> arguments(std::reverse_iterator(argv + argc),
                                       std::reverse_iterator(argv + 1));
    if (!arguments.empty() && arguments.back() == "help") {
      arguments.pop_back();
      arguments.insert(arguments.begin(), "--help");
    }
    try {
      app.parse(arguments);
    } catch (const CLI::ParseError& error) {
      if (argc == 1) std::fputs(app.help().c_str(), stderr);
      return app.exit(error) == 0 ? kSuccess : kWrongCommandLine;
    }
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError(
        "there is not enough memory for this input. Raise the memory limit, or give it less at a "
        "time");
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  if (status.ok() && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0))
    status = absl::UnavailableError("cannot write to standard output");
  if (!status.ok())
    std::fputs(fmt::format("{}{}: {}\n", isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "", name,
                           MessageOf(status))
                   .c_str(),
               stderr);
  return ExitCodeOf(status);
}

}  // namespace adrank
