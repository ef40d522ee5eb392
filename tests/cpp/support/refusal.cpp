#include "support/refusal.hpp"

namespace restride::testing {

::testing::AssertionResult refuses(ErrorKind kind, std::string_view text,
                                   const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).contains(text)) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "the call was accepted";
}

}  // namespace restride::testing
