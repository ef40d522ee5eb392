#include "lang/tracing.hpp"

#include <atomic>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "core/thread_owned.hpp"
#include "lang/builder.hpp"

namespace restride::lang {
namespace {

std::vector<const Tracing*>& tracings() { return thread_owned<std::vector<const Tracing*>>(); }
thread_local SourceLine noted;

/// The language's own code is no use to name in an error.
bool is_own(std::string_view file) {
  constexpr std::string_view this_file = __FILE__;
  constexpr std::string_view sources = this_file.substr(0, this_file.rfind("lang/"));
  if (!file.starts_with(sources)) return false;
  file.remove_prefix(sources.size());
  return file.starts_with("lang/") || file.starts_with("kernel/") || file == "core/minifloat.hpp" ||
         file == "engines/index/combine.hpp";
}

}  // namespace

Tracing::Tracing(Builder& builder) : builder_(builder) {
  static std::atomic<std::uint64_t> count = 0;
  serial_ = ++count;
  tracings().push_back(this);
  noted = {};
}

Tracing::~Tracing() { std::erase(tracings(), this); }

Builder& Tracing::builder_of(std::uint64_t serial) {
  for (const Tracing* tracing : tracings()) {
    if (tracing->serial_ == serial) return tracing->builder_;
  }
  throw_mistake(ErrorKind::value, serial == 0 ? "a value is used before it is set"
                                              : "a value is used outside the trace that made it");
}

const Builder* Tracing::current() {
  return tracings().empty() ? nullptr : &tracings().back()->builder_;
}

void note_line(SourceLine line) {
  if (line.file != nullptr && (line.file == noted.file || !is_own(line.file))) noted = line;
}

SourceLine current_line() { return noted; }

std::string describe(SourceLine line) {
  return line.file == nullptr ? "" : formatted(", at {}:{}", line.file, line.line);
}

void throw_mistake(ErrorKind kind, std::string_view what) {
  const Builder* const builder = Tracing::current();
  refuse(kind, builder == nullptr ? "kernel" : builder->program().name, "{}{}", what,
         describe(noted));
}

}  // namespace restride::lang
