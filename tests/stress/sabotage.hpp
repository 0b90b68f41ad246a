// Makes chosen calls of a driver fail, and counts the handles that it has given out.
#pragma once

#include <lanewise/lanewise.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace lanewise::tests {

enum class Failure : std::uint8_t { once, out_of_memory, device_lost };

using Tally = std::map<std::string, int>;

class Sabotage {
 public:
  static Sabotage& get();

  /// Starts the counts afresh. From now, call number `call` of `function` fails.
  void arm(const std::string& function = "", int call = 0, Failure failure = Failure::once);
  /// Only a lost device goes on failing.
  void disarm();
  /// Counts a call, and says how it must fail, if at all.
  std::optional<Failure> strikes(const std::string& function);
  bool has_struck();
  Tally calls();

  void count_handle(const std::string& kind, int change);
  Tally handles();

 private:
  std::mutex mutex_;
  std::string function_;
  int call_ = 0;
  Failure failure_ = Failure::once;
  bool struck_ = false;
  Tally calls_, handles_;
};

/// Replaces an entry of a driver's table by `around(real, arguments...)`, a lambda of its own.
template <class Around, class Result, class... Arguments>
void intercept(Result (*const& entry)(Arguments...), Around around) {
  static const auto real = entry;
  static const Around saved = around;
  const_cast<Result (*&)(Arguments...)>(entry) = [](Arguments... arguments) -> Result {
    return saved(real, arguments...);
  };
}

/// A backend whose driver now obeys `Sabotage`.
struct SabotagedBackend {
  Device (*open_anew)();
  std::vector<Failure> failures;
};

SabotagedBackend sabotage_cpu();
SabotagedBackend sabotage_cuda();
SabotagedBackend sabotage_webgpu();

}  // namespace lanewise::tests
