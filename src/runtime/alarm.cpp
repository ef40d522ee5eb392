#include "runtime/alarm.hpp"

#include <map>
#include <mutex>

#include "core/fail.hpp"

namespace restride {
namespace {

/// Mapping a word is slow, so each is used again and again.
struct Spares {
  std::mutex mutex;
  std::map<Backend*, std::list<MappedWord>> words;
};

Spares& spares() {
  static auto* const instance = new Spares;  // Never destroyed: a call may run at exit.
  return *instance;
}

}  // namespace

Alarm::Alarm(std::string_view op, Device device, Stream stream) : stream_(stream) {
  if (device.kind == DeviceKind::cpu) return;
  backend_ = &backend_of(device);
  if (backend_->is_capturing(stream)) {
    refuse(ErrorKind::value, op,
           "bounds=\"raise\" waits for the device, which a graph capture does not allow; pass "
           "bounds=\"skip\" or bounds=\"wrap\"");
  }
  const std::scoped_lock lock(spares().mutex);
  std::list<MappedWord>& words = spares().words[backend_];
  if (words.empty()) words.push_back(backend_->map_words(1));
  borrowed_.splice(borrowed_.end(), words, words.begin());
  word_ = borrowed_.front();
  *word_.on_host = 0;
}

Alarm::~Alarm() {
  if (backend_ == nullptr) return;
  try {
    // After a call that failed midway, a kernel may yet set the word, and so alarm its next user.
    if (!waited_) backend_->synchronize(stream_);
  } catch (const std::exception&) {
    return;
  }
  const std::scoped_lock lock(spares().mutex);
  std::list<MappedWord>& words = spares().words[backend_];
  words.splice(words.begin(), borrowed_);
}

bool Alarm::rang() const {
  if (backend_ != nullptr) backend_->synchronize(stream_);
  waited_ = true;
  return *word_.on_host != 0;
}

}  // namespace restride
