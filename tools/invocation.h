// What a call of `sluice` has said, and what follows from several of its options together.
#pragma once

#include <optional>
#include <string>

#include "config/settings.h"
#include "tools/predict.h"

namespace sluice::tools {

struct Invocation {
  bool json = false;
  bool dry_run = false;
  Environment settings;  // those given as options
  std::optional<Mode> mode;
  std::optional<Type> type;
  std::optional<Shape> shape;
  Question question;
  std::optional<std::string> plot;
  std::string original;
  std::string in;
  std::string out;

  // The options, over the environment, over the file.
  [[nodiscard]] LoadedSettings load() const;

  // The mode is never taken from the environment: a file turns lossy only when asked to.
  [[nodiscard]] ArrayOptions array_options() const;

  // Throws after printing a result that is a failure.
  void show(const Result& result) const;

  // `command` is what the options of `run` have left, and `rest` all from the first -- on.
  void start_job(Words command, const Words& rest) const;

  void decompress() const;
  void predict() const;
};

}  // namespace sluice::tools
